import { expect, test } from 'vitest';
import { raiseThatCloses } from '../../shared/budgets/arithmetic.js';

test.each([
  [{ maxUnavailable: 1 }, 3, 1, 1],
  [{ maxUnavailable: 3 }, 10, 3, 3],
  [{ maxUnavailable: 3 }, 10, 2, undefined],
  [{ maxUnavailable: '25%' }, 4, 1, undefined],
  [{ maxUnavailable: '25%' }, 4, 4, 2],
  [{ minAvailable: '80%' }, 10, 3, 2],
  [{ minAvailable: 2 }, 3, 3, undefined],
])('%j over %i pods is closed, within %i, by a raise of %s', (spec, count, limit, raise) => {
  expect(raiseThatCloses({ spec } as any, count, 0, limit)).toBe(raise);
});
