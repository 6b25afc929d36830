import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findRaise } from '../../shared/rollouts/raise.js';
import { ARGO_RELEASES, knobsOf, splitAt } from '../../shared/rollouts/sizing.js';
import { ABORTED, basic, blueGreen, DYNAMIC, INCONCLUSIVE, PROMOTED, pinned, routed, SETS } from './builders.js';

function raise(rollout, extra, baseline = knobsOf(rollout)): any {
  return findRaise(rollout, SETS, baseline, new Map(Object.entries(extra)));
}

const NEWEST = { newest: 1 };
const STABLE = { stable: 1 };
const TIMED = { progressDeadlineAbort: true };

test.each([
  ['nothing', basic(10, 5, {}, {}, { paused: true }), { newest: 0 }, { replicas: 10 }, true],
  ['a promoted Rollout', routed(3, 5, {}, PROMOTED), { newest: 2 }, { replicas: 5 }, true],
  ['a lone routed canary', routed(10, 5), NEWEST, { replicas: 10, minPods: 2 }, true],
  ['the canary of one replica', routed(1, 10), NEWEST, { replicas: 2, minPods: 2 }, false],
  ['a routed stable', routed(10, 5), STABLE, { replicas: 11 }, true],
  ['a routed stable, with a needless canary', routed(10, 10), STABLE, { replicas: 11 }, false],
  ['both routed sets', routed(10, 5), { newest: 1, stable: 3 }, { replicas: 13, minPods: 2 }, true],
  ['a lone dynamic stable', routed(10, 90, DYNAMIC), STABLE, { replicas: 10, minPods: 2 }, true],
  ['a pinned canary with a dynamic stable', pinned(10, 1, DYNAMIC), NEWEST, { replicas: 10, minPods: 2 }, true],
  ['the stable beside a pinned canary', pinned(10, 1), STABLE, { replicas: 11 }, true],
  [
    'a minimum above the count',
    routed(1, 5, { minPodsPerReplicaSet: 3 }, PROMOTED),
    NEWEST,
    { replicas: 2, minPods: 4 },
    true,
  ],
  ['a basic canary', basic(10, 20), NEWEST, { replicas: 12 }, false],
  ['a basic stable where one more adds nothing', basic(4, 20), STABLE, { replicas: 6 }, true],
  ['the stable after an abort', routed(4, 25, {}, ABORTED), STABLE, { replicas: 5 }, true],
  ['an active set beside a preview', blueGreen(2), STABLE, { replicas: 3 }, false],
  ['an active set beside a fixed preview', blueGreen(2, { previewReplicaCount: 1 }), STABLE, { replicas: 3 }, true],
  ['a paused blue-green', blueGreen(2, {}, {}, { paused: true }), NEWEST, { replicas: 3 }, false],
  ['a pause under progressDeadlineAbort', routed(10, 5, {}, {}, TIMED), STABLE, { replicas: 11 }, true],
])('raises for %s', (_, rollout, extra, knobs, exact) => {
  expect(raise(rollout, extra)).toEqual({ knobs, exact });
});

test.each([
  ['spec.paused', basic(4, 25, {}, PROMOTED, { paused: true }), NEWEST],
  ['inconclusive', routed(4, 25, {}, INCONCLUSIVE), STABLE],
  ['pinned at 1', pinned(10, 1), NEWEST],
  ['previewReplicaCount', blueGreen(3, { previewReplicaCount: 1 }), NEWEST],
  ['aborted under dynamicStableScale', routed(4, 25, DYNAMIC, ABORTED), STABLE],
  ['runs the aborted version', routed(4, 25, {}, ABORTED), NEWEST],
  ['old revision', routed(4, 25), { old: 1 }],
  ['progressDeadlineAbort', routed(4, 25, {}, { currentStepIndex: 0 }, TIMED), STABLE],
  ['weight of 5 in 100', basic(10, 5), NEWEST],
  ['weight of 5 in 100', basic(10, 5), { newest: 1, stable: 10 }],
  ['weight of 0 in 100', routed(10, 0), NEWEST],
])('refuses, and says "%s"', (words, rollout, extra) => {
  expect(raise(rollout, extra)).toEqual({ obstacle: expect.stringContaining(words) });
});

test('counts from the baseline when the Rollout is raised already', () => {
  const raised = routed(13, 5, { minPodsPerReplicaSet: 4 });
  expect(raise(raised, NEWEST, { replicas: 10 })).toEqual({ knobs: { replicas: 10, minPods: 2 }, exact: true });
});

const count = fc.integer({ min: 1, max: 16 });
const weight = fc.integer({ min: 1, max: 99 });
const options = fc.record({
  dynamicStableScale: fc.boolean(),
  minPodsPerReplicaSet: fc.option(fc.integer({ min: 1, max: 5 }), { nil: undefined }),
});
const rollouts = fc.oneof(
  fc.tuple(count, weight, fc.record({ maxSurge: fc.constantFrom<any>(0, 1, '25%') })).map((args) => basic(...args)),
  fc.tuple(count, weight, options).map((args) => routed(...args)),
  fc.tuple(count, count, options).map((args) => pinned(...args)),
  count.map((replicas) => blueGreen(replicas)),
);
const extras = fc.record({ newest: fc.nat(3), stable: fc.nat(3) });

function surpluses(rollout, knobs, extra) {
  return ARGO_RELEASES.map((release) => {
    const [before, after] = [knobsOf(rollout), knobs].map((at) => splitAt(rollout, at, release));
    return ['newest', 'stable'].map((side) => after[side] - before[side] - extra[side]);
  });
}

const suffices = (surplus) => surplus.flat().every((pods) => pods >= 0);
const needless = (surplus) => Math.max(...surplus.map(([newest, stable]) => newest + stable));

test('a raise suffices on every release, stays in bounds, and no lower knobs are cheaper', () => {
  let raises = 0;
  const property = fc.property(rollouts, extras, (rollout, extra) => {
    const { knobs, exact } = raise(rollout, extra);
    if (!knobs) return;
    raises++;
    const { replicas, minPods = 0 } = knobsOf(rollout);
    const surplus = surpluses(rollout, knobs, extra);
    expect(suffices(surplus)).toBe(true);
    expect(exact).toBe(needless(surplus) === 0);
    expect(knobs.replicas).toBeGreaterThanOrEqual(replicas);
    expect(knobs.minPods ?? 0).toBeGreaterThanOrEqual(minPods);
    expect(needless(surplus)).toBeLessThanOrEqual(Math.max(2 * (extra.newest + extra.stable), Math.ceil(replicas / 2)));
    for (let count = replicas; count <= knobs.replicas + 1; count++) {
      for (let floor = minPods; floor <= 24; floor++) {
        const other = surpluses(rollout, { replicas: count, minPods: floor }, extra);
        if (suffices(other)) expect(needless(other)).toBeGreaterThanOrEqual(needless(surplus));
      }
    }
  });
  fc.assert(property, { seed: 14, numRuns: 400 });
  expect(raises).toBeGreaterThan(250);
});

test('a routed canary sized by weight can always get one more pod', () => {
  const property = fc.property(count, weight, options, (...args) => {
    expect(raise(routed(...args), NEWEST)).toHaveProperty('knobs');
  });
  fc.assert(property, { seed: 15, numRuns: 300 });
});
