import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startClusterAutoscaler } from '../lab/actors/cluster-autoscaler.js';
import { startKarpenter } from '../lab/actors/karpenter.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge, type Running } from '../product/cli.js';
import { idOf, reaches, recordOf, Stage, setPolicy, useLab } from '../product/cluster.js';

const lab = useLab();
let watch: Running;

beforeAll(async () => {
  await setPolicy(lab(), { signals: { karpenterDrift: true }, nodes: { maxUnavailable: 5 } });
  watch = presurge(lab(), ['watch'], { user: 'presurge' });
  await watch.shows('Watching');
});

afterAll(async () => {
  watch.child.kill('SIGINT');
  expect((await watch).code).toBe(0);
});

async function pinned(stage: Stage, on = stage.a) {
  await stage.scene.deployment('web', { on });
  await stage.scene.budget('web', { minAvailable: 1 });
  await stage.observe();
  return stage;
}

const evictionsBy = (user: 'presurge' | 'operator', { scene }: Stage) =>
  lab()
    .requests(user)
    .filter(
      ({ namespace, subresource, verb, resource }) =>
        namespace === scene.namespace && (subresource === 'eviction' || (verb === 'delete' && resource === 'pods')),
    );

describe.concurrent('with presurge watch running', () => {
  it.for([{ minAvailable: 1 }, { maxUnavailable: 0 }])(
    'a plain kubectl drain succeeds under %j, with no downtime',
    async (limits) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('web', { on: stage.a });
      await stage.scene.budget('web', limits);
      await stage.observe();
      expect((await lab().kubectl(['drain', stage.a.name, '--timeout=90s'])).code).toBe(0);
      await reaches(lab(), stage.a, 'done', 'assisted');
      await stage.expectMoved('web');
      expect(evictionsBy('presurge', stage)).toEqual([]);
    },
  );

  it('a bare cordon evicts nothing, surges only what a budget blocks, and is undone when lifted', async () => {
    const stage = await pinned(await Stage.set(lab()));
    await stage.scene.deployment('free', { on: stage.a });
    await stage.scene.cordon(stage.a);
    await stage.awaits('web', 'awaiting-drainer');
    expect(await stage.nodesOf('free')).toEqual([stage.a.name]);
    await stage.scene.uncordon(stage.a);
    await reaches(lab(), stage.a, 'done', 'released');
    await stage.expectUnharmed('web');
    expect(evictionsBy('presurge', stage)).toEqual([]);
    expect((await stage.scene.get('Node', stage.a.name)).metadata.annotations).toBeUndefined();
  });

  it('a handed-over pod does not outlive a rollout', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, applyAs: 'helm', spec: { revisionHistoryLimit: 0 } });
    await stage.scene.budget('web', { minAvailable: 1 });
    await stage.observe();
    await stage.scene.cordon(stage.a);
    await stage.awaits('web', 'awaiting-drainer');
    await stage.scene.patch('Deployment', 'web', {
      spec: { template: { metadata: { annotations: { revision: '2' } } } },
    });
    await reaches(lab(), stage.a, 'done', 'assisted');
    await stage.grows('web', 1);
    await stage.expectMoved('web');
    expect(evictionsBy('presurge', stage)).toEqual([]);
  });

  it('cluster-autoscaler gets its node, although a budget closed after it chose', async ({ onTestFinished }) => {
    const stage = await pinned(await Stage.set(lab()));
    const autoscaler = await startClusterAutoscaler(lab(), stage.scene, { limitMs: 90_000 });
    onTestFinished(autoscaler.stop);
    expect(await autoscaler.scaleDown(stage.a)).toBe('removed');
    await reaches(lab(), stage.a, 'done');
    await stage.expectMoved('web');
  });

  it('Karpenter gets an expired node', async ({ onTestFinished }) => {
    const stage = await Stage.set(lab());
    const karpenter = await startKarpenter(lab(), stage.scene);
    onTestFinished(() => karpenter.stop());
    const node = await karpenter.node('old');
    await pinned(stage, node);
    karpenter.expire(node);
    await until(() => karpenter.removed.includes(node.name), 'Karpenter to remove the node');
    await reaches(lab(), node, 'done');
    await stage.expectUnharmed('web');
    expect(evictionsBy('presurge', stage)).toEqual([]);
  });

  it('Karpenter gets the drifted node that a one-replica budget would pin for ever, and no other', async ({
    onTestFinished,
  }) => {
    const stage = await Stage.set(lab());
    const karpenter = await startKarpenter(lab(), stage.scene);
    onTestFinished(() => karpenter.stop());
    const [node, kept] = await Promise.all([
      karpenter.node('old'),
      karpenter.node('kept', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
    ]);
    await stage.scene.deployment('db', { on: kept });
    await stage.scene.budget('db', { minAvailable: 1 });
    await pinned(stage, node);
    await karpenter.drift(kept);
    await karpenter.drift(node);
    await until(() => karpenter.removed.includes(node.name), 'Karpenter to remove the node');
    expect((await reaches(lab(), node, 'done')).request.notices[0].trigger).toBe('drift');
    await stage.expectUnharmed('web', 'db');
    expect(await recordOf(lab(), kept)).toBeUndefined();
  });

  it('a drift that is reverted gives the node back', async ({ onTestFinished }) => {
    const stage = await Stage.set(lab());
    const karpenter = await startKarpenter(lab(), stage.scene);
    onTestFinished(() => karpenter.stop());
    const node = await karpenter.node('old');
    await pinned(stage, node);
    stage.hold('web');
    await karpenter.drift(node);
    await stage.grows('web', 2);
    await karpenter.backOut(node);
    await reaches(lab(), node, 'done', 'released');
    await stage.expectUnharmed('web');
    expect((await stage.scene.get('Node', node.name)).spec.unschedulable).toBeUndefined();
  });
});

describe('an assist that nobody follows up', () => {
  it('is taken back at its limit, and does not start again for the same cordon', async () => {
    await setPolicy(lab(), {});
    const stage = await pinned(await Stage.set(lab()));
    await stage.scene.cordon(stage.a);
    await stage.awaits('web', 'awaiting-drainer');
    await setPolicy(lab(), { signals: { assistTimeout: '1s' } });
    const { request } = await reaches(lab(), stage.a, 'done', 'assist-expired');
    await stage.scene.cordon(stage.b);
    await reaches(lab(), stage.b, 'done');
    expect((await recordOf(lab(), stage.a)).request).toEqual(request);
    const { metadata } = await lab().api.get(pathOf('ConfigMap', 'presurge-system', idOf(stage.a)));
    expect(metadata.labels).not.toHaveProperty('presurge/expires');
    await stage.expectUnharmed('web');
    expect((await stage.scene.get('Node', stage.a.name)).spec.unschedulable).toBe(true);
  });
});
