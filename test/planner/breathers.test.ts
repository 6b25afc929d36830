import { expect, test } from 'vitest';
import { Pass } from '../../shared/planner/pass.js';
import { isBreather } from '../../shared/planner/upgrade.js';
import { DEFAULT_POLICY } from '../../shared/policy/defaults.js';

const MINUTE = 60_000;

// Times are minutes from the start of the update. Guards hold for twelve, and stand aside for one.
test.each([
  [{}, 11.9, false],
  [{}, 12, true],
  [{}, 13, false],
  [{}, 25.5, true],
  [{ untouchedAt: 5 }, 12.5, false],
  [{ untouchedAt: 5 }, 17.5, true],
  [{ openSince: 3 }, 12.5, false],
  [{ openSince: 12 }, 12.5, true],
])('with %j known of a node, at %d guards stand aside: %s', (known, now, expected) => {
  const upgrade = Object.fromEntries(Object.entries(known).map(([key, minutes]) => [key, minutes * MINUTE]));
  const departure = { intent: { upgrade: { at: 0 } }, status: { upgrade }, policy: DEFAULT_POLICY };
  expect(isBreather(new Pass({ now: now * MINUTE } as any), departure as any)).toBe(expected);
});
