import { expect, it } from 'vitest';
import { measure } from './availability.js';

const window = { from: 0, to: 10_000 };
const pod = (created, ready, terminating = Infinity, gone = Infinity) => ({
  serving: [{ from: ready, to: terminating }],
  active: { from: created, to: terminating },
  present: { from: created, to: gone },
});

it.for([
  [
    'a surge',
    [pod(0, 0, 4000, 5000), pod(1000, 3000)],
    { lowestServing: 1, peakPods: 2, extraPodSeconds: 3, podSecondsMissing: 0, podsCreated: 1 },
  ],
  [
    'an eviction before the replacement',
    [pod(0, 0, 1000, 3000), pod(2000, 5000)],
    { lowestServing: 0, serving: 1, secondsAtZero: 4, peakPods: 1, peakPodsWithTerminating: 2, extraPodSeconds: 0 },
  ],
  [
    'two of three pods lost for good',
    [pod(0, 0), pod(0, 0, 2000), pod(0, 0, 6000)],
    { initialServing: 3, serving: 1, secondsAtZero: 0, secondsBelowInitial: 8, podSecondsMissing: 12 },
  ],
  ['a dip far shorter than a millisecond', [pod(0, 0, 1000), pod(500, 1000.001)], { lowestServing: 0 }],
  ['a pod that left before it would have served', [pod(0, 0), pod(1000, 9000, 2000)], { lowestServing: 1, serving: 1 }],
  ['a pod that will only serve later', [pod(0, 11_000)], { initialServing: 0, serving: 0, secondsAtZero: 10 }],
])('measures %s', ([, pods, expected]) => {
  expect(measure(pods, window)).toMatchObject(expected);
});
