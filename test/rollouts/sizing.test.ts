import { expect, test } from 'vitest';
import { knobsOf, sizesAt } from '../../shared/rollouts/sizing.js';
import {
  ABORTED,
  basic,
  blueGreen,
  canaryAfter,
  DYNAMIC,
  INCONCLUSIVE,
  PROMOTED,
  pinned,
  routed,
  SETS,
} from './builders.js';

function sizes(rollout, knobs = knobsOf(rollout)) {
  const byUid = sizesAt(rollout, SETS, knobs);
  return [byUid.get('newest') ?? 0, byUid.get('stable') ?? 0];
}

function countForOneMoreCanary(rollout) {
  let { replicas } = rollout.spec;
  while (sizes(rollout, { replicas })[0] <= sizes(rollout)[0]) replicas++;
  return replicas;
}

test.each([
  [1, 10, [1, 1], [1, 2], 15, 11],
  [1, 50, [1, 1], [1, 1], 3, 3],
  [2, 50, [1, 1], [2, 2], 3, 3],
  [4, 20, [1, 4], [1, 4], 7, 6],
  [4, 25, [1, 3], [1, 4], 6, 5],
  [5, 20, [1, 4], [1, 5], 7, 6],
  [10, 5, [1, 10], [1, 11], 30, 21],
  [10, 10, [1, 9], [1, 10], 15, 11],
  [10, 20, [2, 8], [2, 9], 12, 11],
])('splits %i replicas at weight %i', (replicas, weight, now, oneUp, basicCount, routedCount) => {
  expect(sizes(basic(replicas, weight))).toEqual(now);
  expect(sizes(basic(replicas, weight), { replicas: replicas + 1 })).toEqual(oneUp);
  expect(countForOneMoreCanary(basic(replicas, weight))).toBe(basicCount);
  expect(countForOneMoreCanary(routed(replicas, weight))).toBe(routedCount);
});

test('one more replica adds no pod to 490 of the 1980 small basic canaries', () => {
  const total = (replicas, weight) => sizes(basic(replicas, weight)).reduce((a, b) => a + b);
  let unchanged = 0;
  for (let replicas = 1; replicas <= 20; replicas++) {
    for (let weight = 1; weight <= 99; weight++) {
      if (total(replicas + 1, weight) === total(replicas, weight)) unchanged++;
    }
  }
  expect(unchanged).toBe(490);
});

const ROUTER = { trafficRouting: {} };
const MIN_3 = { minPodsPerReplicaSet: 3 };
const scaleThen = (...steps) => canaryAfter(10, [{ setCanaryScale: { weight: 40 } }, ...steps], ROUTER);

test.each([
  ['an absent count', basic(undefined, 5, {}, PROMOTED), [1, 0]],
  ['zero replicas', basic(0, 50), [0, 0]],
  ['a basic canary that may not surge', basic(10, 5, { maxSurge: 0 }), [1, 9]],
  ['a basic canary, which ignores the minimum', basic(10, 10, MIN_3), [1, 9]],
  ['a pause before any weight', canaryAfter(4, []), [0, 4]],
  ['finished steps', basic(4, 25, {}, { currentStepIndex: 2 }), [4, 0]],
  ['a full promotion', pinned(4, 1, {}, { promoteFull: true }), [4, 4]],
  ['a routed canary', routed(10, 5), [1, 10]],
  ['a finer weight scale', routed(10, 150, { trafficRouting: { maxTrafficWeight: 1000 } }), [2, 10]],
  ['a minimum', routed(10, 5, MIN_3), [3, 10]],
  ['a minimum above the count', routed(2, 5, MIN_3), [2, 2]],
  ['a minimum at weight zero', routed(10, 0, MIN_3), [0, 10]],
  ['a dynamic stable', routed(10, 85, DYNAMIC), [9, 2]],
  ['a dynamic stable with a minimum', routed(10, 85, { ...DYNAMIC, ...MIN_3 }), [9, 3]],
  ['traffic yet to shift', routed(10, 80, DYNAMIC, { canary: { weights: { stable: { weight: 50 } } } }), [8, 5]],
  ['a pinned canary', pinned(10, 1, MIN_3), [1, 10]],
  ['a pinned canary with a dynamic stable', pinned(10, 1, { ...DYNAMIC, ...MIN_3 }), [3, 10]],
  ['a scale by weight', scaleThen({ setWeight: 10 }), [4, 10]],
  ['a scale handed back', scaleThen({ setWeight: 10 }, { setCanaryScale: { matchTrafficWeight: true } }), [1, 10]],
  ['an abort', pinned(10, 2, {}, ABORTED), [0, 10]],
  ['an abort that keeps the canary', pinned(10, 2, { abortScaleDownDelaySeconds: 0 }, ABORTED), [2, 10]],
  ['spec.paused, as they are', basic(2, 50, {}, {}, { paused: true }), [7, 7]],
  ['an inconclusive analysis, as they are', routed(2, 50, {}, INCONCLUSIVE), [7, 7]],
  ['a paused blue-green', blueGreen(3, {}, {}, { paused: true }), [3, 3]],
  ['a fixed preview', blueGreen(3, { previewReplicaCount: 1 }), [1, 3]],
  [
    'a preview about to be promoted',
    blueGreen(
      3,
      { previewReplicaCount: 1 },
      { blueGreen: { activeSelector: 'stable', scaleUpPreviewCheckPoint: true } },
    ),
    [3, 3],
  ],
  ['an aborted preview', blueGreen(3, {}, ABORTED), [0, 3]],
  ['an aborted preview that is kept', blueGreen(3, { abortScaleDownDelaySeconds: 0 }, ABORTED), [3, 3]],
])('sizes the sets for %s', (_, rollout, expected) => {
  expect(sizes(rollout)).toEqual(expected);
});

test('sizes a set without seeing the others, and an old one at zero', () => {
  const sizesOfSome = sizesAt(basic(10, 20), SETS.slice(1), { replicas: 10 });
  expect(Object.fromEntries(sizesOfSome)).toEqual({ stable: 8, old: 0 });
});
