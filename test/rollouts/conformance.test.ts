// With PRESURGE_LAB_ROLLOUTS_CONTROLLER and PRESURGE_LAB_ROLLOUTS_CRDS set, this runs against Argo's own controller.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { findRaise } from '../../shared/rollouts/raise.js';
import { knobsOf, sizesAt } from '../../shared/rollouts/sizing.js';
import { roleOf } from '../../shared/rollouts/state.js';
import { type RolloutOptions, startRollouts } from '../lab/actors/rollouts/index.js';
import { type Lab, startLab } from '../lab/lab.js';
import { podPath } from '../lab/pods.js';
import { until } from '../lab/until.js';

let lab: Lab;
beforeAll(async () => {
  lab = await startLab({ startMs: 20 });
});
afterAll(() => lab.stop());

async function build(options: RolloutOptions, onTestFinished) {
  const scene = await lab.scene();
  const [a, b] = await Promise.all([scene.node('a'), scene.node('b')]);
  const rollouts = await startRollouts(lab, scene);
  onTestFinished(() => rollouts.stop());
  const placed = options.canaryOn ? { canaryOn: a, stableOn: b } : {};
  return { scene, a, b, web: await rollouts.rollout('web', { ...options, ...placed }) };
}

async function turn(web, { replicas, minPods }: any) {
  const hasMinimum = (await web.get()).spec.strategy.canary?.trafficRouting;
  await web.patch({ replicas, strategy: hasMinimum && { canary: { minPodsPerReplicaSet: minPods ?? null } } });
  await web.settled();
  return new Map<string, number>((await web.replicaSets()).map((set) => [set.metadata.uid, set.spec.replicas]));
}

const routed = (options: RolloutOptions): RolloutOptions => ({ strategy: 'routed', replicas: 4, ...options });
const blueGreen = (options: RolloutOptions): RolloutOptions => ({ strategy: 'blue-green', replicas: 2, ...options });
const DYNAMIC = { dynamicStableScale: true };
const KEPT = { abortScaleDownDelaySeconds: 0 };
const PIN = [{ setCanaryScale: { replicas: 1 } }];

/** Each state, the roles of its ReplicaSets, and those of them that a raise can grow. */
const STATES: [string, RolloutOptions, string, string][] = [
  ['a promoted basic canary', { replicas: 2, state: 'promoted' }, 'stable', 'stable'],
  ['one replica at half', { replicas: 1, weight: 50 }, 'canary stable', 'canary stable'],
  ['four replicas at 20%', { replicas: 4, weight: 20 }, 'canary stable', 'canary stable'],
  ['ten replicas at 5%', { replicas: 10, weight: 5 }, 'canary stable', 'stable'],
  ['no surge', { replicas: 3, weight: 40, settings: { maxSurge: 0 } }, 'canary stable', 'canary stable'],
  ['a workloadRef', { replicas: 2, weight: 50, workloadRef: true }, 'canary stable', 'canary stable'],
  ['an aborted basic canary', { replicas: 2, state: 'aborted' }, 'aborted stable', 'stable'],
  ['a paused canary', { replicas: 2, paused: true }, 'canary stable', ''],
  ['a paused, promoted canary', { replicas: 2, state: 'promoted', paused: true }, 'stable', ''],
  ['an inconclusive analysis', routed({ state: 'inconclusive' }), 'canary stable', ''],
  ['a promoted routed canary', routed({ state: 'promoted' }), 'stable', 'stable'],
  ['ten routed replicas at 5%', routed({ replicas: 10, weight: 5 }), 'canary stable', 'canary stable'],
  [
    'a minimum above the count',
    routed({ replicas: 1, settings: { minPodsPerReplicaSet: 2, maxSurge: 0 } }),
    'canary stable',
    'canary stable',
  ],
  ['a dynamic stable', routed({ weight: 80, settings: DYNAMIC }), 'canary stable', 'canary stable'],
  ['a pinned canary', routed({ steps: PIN }), 'canary stable', 'stable'],
  [
    'a pinned canary with a dynamic stable',
    routed({ steps: PIN, settings: DYNAMIC }),
    'canary stable',
    'canary stable',
  ],
  [
    'a canary scaled above its traffic',
    routed({ steps: [{ setCanaryScale: { weight: 50 } }, { setWeight: 10 }], settings: DYNAMIC }),
    'canary stable',
    'canary stable',
  ],
  ['an aborted routed canary', routed({ state: 'aborted' }), 'aborted stable', 'stable'],
  [
    'an abort that keeps the canary',
    routed({ state: 'aborted', steps: PIN, settings: KEPT }),
    'aborted stable',
    'stable',
  ],
  ['an abort with a dynamic stable', routed({ state: 'aborted', settings: DYNAMIC }), 'aborted stable', ''],
  ['a promoted blue-green', blueGreen({ state: 'promoted' }), 'active', 'active'],
  ['a preview', blueGreen({}), 'active preview', 'active preview'],
  ['a paused preview', blueGreen({ paused: true }), 'active preview', 'active preview'],
  ['a fixed preview', blueGreen({ settings: { previewReplicaCount: 1 } }), 'active preview', 'active'],
  ['an aborted preview', blueGreen({ state: 'aborted' }), 'aborted active', 'active'],
  ['an aborted preview that is kept', blueGreen({ state: 'aborted', settings: KEPT }), 'aborted active', 'active'],
];

test.concurrent.for(STATES)('the controller settles on the forecast sizes: %s', async (state, { onTestFinished }) => {
  const [, options, roles, growable] = state;
  const { web } = await build(options, onTestFinished);
  const rollout = await web.get();
  const sets = await web.replicaSets();
  const baseline = knobsOf(rollout);
  const before = await turn(web, baseline);
  expect(before).toEqual(sizesAt(rollout, sets, baseline));
  expect(sets.map((set) => roleOf(rollout, set)).sort()).toEqual(roles.split(' '));

  const grown: string[] = [];
  for (const set of sets) {
    const { uid } = set.metadata;
    const raise = findRaise(rollout, [set], baseline, new Map([[uid, 1]]));
    if ('obstacle' in raise) continue;
    const after = await turn(web, raise.knobs);
    expect(after).toEqual(sizesAt(rollout, sets, raise.knobs));
    expect(after.get(uid)).toBeGreaterThan(before.get(uid) as number);
    grown.push(roleOf(rollout, set));
  }
  expect(grown.sort().join(' ')).toBe(growable);

  for (const knobs of [{ replicas: baseline.replicas + 2, minPods: 3 }, baseline]) {
    expect(await turn(web, knobs)).toEqual(sizesAt(rollout, sets, knobs));
  }
});

test.concurrent('pods get their node and role, Services their hash, and a lost canary counts', async (context) => {
  const { scene, a, b, web } = await build(
    routed({ replicas: 2, canaryOn: 'a', startMs: 1000 }),
    context.onTestFinished,
  );
  const describe = async (hash) => (await web.pods(hash)).map((pod) => [pod.spec.nodeName, pod.metadata.labels.role]);
  expect(await describe(web.canaryHash)).toEqual([[a.name, 'canary']]);
  expect(await describe(web.stableHash)).toEqual(Array(2).fill([b.name, 'stable']));
  const aims = (await scene.list('Service')).map(({ spec }) => spec.selector['rollouts-pod-template-hash']);
  expect(aims).toEqual([web.canaryHash, web.stableHash]);
  expect(web.routeDrops).toBe(0);
  await lab.api.delete(podPath((await web.pods(web.canaryHash))[0]));
  await until(() => web.routeDrops === 1, 'the loss to be counted');
});

test.concurrent.for([
  routed({ replicas: 2, settings: { scaleDownDelaySeconds: 1 } }),
  blueGreen({ settings: { previewReplicaCount: 1, scaleDownDelaySeconds: 1 } }),
])('a promoted $strategy update takes over, and /scale then sizes it', async (options, { onTestFinished }) => {
  const { scene, web } = await build(options, onTestFinished);
  await web.promote();
  expect((await web.settled('Healthy')).status.stableRS).toBe(web.canaryHash);
  await lab.api.patch(`${scene.path('Rollout', 'web')}/scale`, { spec: { replicas: 3 } });
  await web.settled();
  expect((await web.pods(web.canaryHash)).map((pod) => pod.metadata.labels.role)).toEqual(Array(3).fill('stable'));
  expect(await web.pods(web.stableHash)).toEqual([]);
});
