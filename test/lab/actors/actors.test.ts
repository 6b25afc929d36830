import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Lab, startLab } from '../lab.js';
import { until } from '../until.js';
import { startClusterAutoscaler, TO_BE_DELETED } from './cluster-autoscaler.js';
import { startCountWriter } from './count-writer.js';
import { setDemand } from './demand.js';
import { autoscale } from './hpa.js';
import { DISRUPTED, DO_NOT_DISRUPT, startKarpenter } from './karpenter.js';
import { PAUSED_REPLICAS, startKeda } from './keda.js';
import { defineRollouts, startRollouts } from './rollouts/index.js';

let lab: Lab;
beforeAll(async () => {
  lab = await startLab({ startMs: 20 });
  await defineRollouts(lab);
});
afterAll(() => lab.stop());

async function web(replicas = 2) {
  const scene = await lab.scene();
  const node = await scene.node('a');
  await scene.deployment('web', { replicas });
  const scale = (count) => lab.api.patch(`${scene.path('Deployment', 'web')}/scale`, { spec: { replicas: count } });
  const reaches = (count) =>
    until(async () => (await scene.get('Deployment', 'web')).spec.replicas === count, `${count} replicas`);
  return { scene, node, scale, reaches };
}

async function taintsOf(scene, { name }) {
  return ((await scene.get('Node', name)).spec.taints ?? []).map(({ key }) => key);
}

describe.concurrent('autoscalers', () => {
  test('an HPA scales a Rollout', async ({ onTestFinished }) => {
    const scene = await lab.scene();
    await scene.node('a');
    const rollouts = await startRollouts(lab, scene);
    onTestFinished(() => rollouts.stop());
    const rollout = await rollouts.rollout('web', { replicas: 2, state: 'promoted' });
    await autoscale(lab, scene, 'web', { kind: 'Rollout', demand: 3 });
    await until(async () => (await rollout.pods(rollout.stableHash)).length === 3, 'a third pod');
  });

  test.for([
    { where: 'at its minimum', min: 2, max: 6, demand: 1 },
    { where: 'above its minimum', min: 1, max: 6, demand: 2 },
    { where: 'at its maximum', min: 1, max: 2, demand: 9 },
  ])('an HPA $where undoes an outsider', async (options) => {
    const { scene, scale, reaches } = await web();
    await autoscale(lab, scene, 'web', options);
    await scale(3);
    await reaches(2);
  });

  test('KEDA follows demand, rewrites its HPA, and drops it when paused', async ({ onTestFinished }) => {
    const { scene, reaches } = await web();
    const keda = await startKeda(lab, scene);
    onTestFinished(() => keda.stop());
    const { hpaName } = (await keda.scaledObject('web', { min: 2 })).status;
    await setDemand(lab, scene, 'web', 3);
    await reaches(3);
    await scene.patch('HorizontalPodAutoscaler', hpaName, { spec: { maxReplicas: 50 } });
    await until(
      async () => (await scene.get('HorizontalPodAutoscaler', hpaName)).spec.maxReplicas === 100,
      'a rewrite',
    );
    await lab.api.patch(keda.path('web'), { spec: { minReplicaCount: 4 } });
    await reaches(4);
    await lab.api.patch(keda.path('web'), { metadata: { annotations: { [PAUSED_REPLICAS]: '1' } } });
    await reaches(1);
    expect(await scene.list('HorizontalPodAutoscaler')).toEqual([]);
  });

  test.for([
    ['knative', 'autoscaler Update', 'Revision'],
    ['argocd', 'argocd-controller Update', undefined],
    ['flux', 'kustomize-controller Apply', undefined],
    ['operator', 'shop-operator Update', 'Shop'],
    ['unmarked', 'nightly-script Update', undefined],
  ] as const)('a %s writer owns the count and resets it', async ([style, manager, owner], { onTestFinished }) => {
    const { scene, scale, reaches } = await web();
    const writer = await startCountWriter(lab, scene, 'web', { style, delayMs: 50 });
    onTestFinished(() => writer.stop());
    const { managedFields, ownerReferences } = (await scene.get('Deployment', 'web')).metadata;
    const owners = managedFields.filter(({ fieldsV1 }) => fieldsV1['f:spec']?.['f:replicas']);
    expect(owners.map((entry) => `${entry.manager} ${entry.operation}`)).toEqual([manager]);
    expect(ownerReferences?.[0].kind).toBe(owner);
    await scale(3);
    await reaches(2);
    expect(writer.resets).toBe(1);
  });
});

describe.concurrent('Karpenter', () => {
  async function drifting(onTestFinished, options = {}) {
    const scene = await lab.scene();
    const karpenter = await startKarpenter(lab, scene, { replacement: {}, bootMs: 50, ...options });
    onTestFinished(() => karpenter.stop());
    return { scene, karpenter, node: await karpenter.node('a') };
  }

  test('passes over a drifted node until no budget pins it, then replaces it', async ({ onTestFinished }) => {
    const { scene, karpenter, node } = await drifting(onTestFinished);
    await scene.deployment('web');
    await scene.budget('web', { minAvailable: 1 });
    await karpenter.drift(node);
    await until(() => karpenter.blocked.get(node.name) === 'budget', 'the budget to block');
    expect(await taintsOf(scene, node)).toEqual([]);
    await lab.api.delete(scene.path('PodDisruptionBudget', 'web'));
    await until(() => karpenter.removed.includes(node.name), 'the node to go');
    await until(async () => (await scene.podsOn(karpenter.launched[0])).length === 1, 'the pod to move');
  });

  test('passes over do-not-disrupt, and removes an empty node without a replacement', async ({ onTestFinished }) => {
    const { scene, karpenter, node } = await drifting(onTestFinished);
    await scene.deployment('web', { podAnnotations: { [DO_NOT_DISRUPT]: 'true' } });
    const empty = await karpenter.node('b');
    await karpenter.drift(node);
    await karpenter.drift(empty);
    await until(() => karpenter.removed.includes(empty.name), 'the empty node to go');
    expect([...karpenter.blocked]).toEqual([[node.name, 'do-not-disrupt']]);
    expect(karpenter.launched).toEqual([]);
  });

  test('backs out while the replacement boots', async ({ onTestFinished }) => {
    const { scene, karpenter, node } = await drifting(onTestFinished, { bootMs: 4000 });
    await scene.deployment('web');
    await karpenter.drift(node);
    await until(async () => (await taintsOf(scene, node)).includes(DISRUPTED), 'the taint');
    await karpenter.backOut(node);
    await until(async () => (await taintsOf(scene, node)).length === 0, 'the taint to lift');
    expect(await scene.podsOn(node)).toHaveLength(1);
  });

  test('drains an expired node as soon as its budget allows', async ({ onTestFinished }) => {
    const { scene, karpenter, node } = await drifting(onTestFinished);
    await scene.deployment('web');
    await scene.budget('web', { minAvailable: 1 });
    karpenter.expire(node);
    await until(() => karpenter.launched.length === 1, 'the replacement');
    expect(await scene.podsOn(node)).toHaveLength(1);
    await scene.patch('Deployment', 'web', { spec: { replicas: 2 } });
    await until(() => karpenter.removed.includes(node.name), 'the node to go');
  });
});

describe.concurrent('cluster-autoscaler', () => {
  test('gives up on a pod that a budget holds, and lifts its taint', async () => {
    const { scene, node } = await web(1);
    await scene.budget('web', { minAvailable: 1 });
    const autoscaler = await startClusterAutoscaler(lab, scene, { limitMs: 3000 });
    const result = autoscaler.scaleDown(node);
    await until(async () => (await taintsOf(scene, node)).includes(TO_BE_DELETED), 'the taint');
    expect(await result).toBe('gave-up');
    expect(await taintsOf(scene, node)).toEqual([]);
  });

  test('removes an empty node unasked, and a busy one once it is drained', async ({ onTestFinished }) => {
    const { scene, node } = await web(1);
    const empty = await scene.node('b');
    const autoscaler = await startClusterAutoscaler(lab, scene, { unneededMs: 100 });
    onTestFinished(() => autoscaler.stop());
    await until(() => autoscaler.removed.length > 0, 'the empty node to go');
    expect(autoscaler.removed).toEqual([empty.name]);
    expect(await autoscaler.scaleDown(node)).toBe('removed');
    expect(await scene.list('Node')).toEqual([]);
  });
});
