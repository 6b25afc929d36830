import { describe, expect, it } from 'vitest';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { recordOf, Stage, useLab } from '../product/cluster.js';

const lab = useLab();
const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
const GATE = { readinessGates: [{ conditionType: 'target-health.elbv2.k8s.aws/web' }] };
const IP_TARGETS = {
  type: 'LoadBalancer',
  annotations: { 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': 'ip' },
};
const INSTANCE_TARGETS = { type: 'LoadBalancer', spec: { externalTrafficPolicy: 'Local' } };

/** When the leaving node was first seen with the exclusion label. */
async function watchExclusion(stage: Stage, onFinished: (stop: () => void) => void) {
  const seen: { at?: number } = {};
  const watch = await lab().api.watch(`${pathOf('Node')}?fieldSelector=metadata.name=${stage.a.name}`, ({ object }) => {
    if (object.metadata.labels[EXCLUDED]) seen.at ??= Date.now();
  });
  onFinished(() => void watch.stop());
  return seen;
}

const firstReady = (stage: Stage, app: string) =>
  Math.min(...stage.newPods(app).map(({ readyAt }) => readyAt ?? Infinity));
const evictedAt = (stage: Stage, app: string) =>
  Math.max(...stage.oldPods(app).map(({ terminatingAt }) => terminatingAt ?? Infinity));

describe.concurrent('on one node', () => {
  it.for([
    ['a critical pod', { podSpec: { priorityClassName: 'system-cluster-critical' } }],
    [
      'the load balancer controller (field report 34)',
      { podLabels: { 'app.kubernetes.io/name': 'aws-load-balancer-controller' } },
    ],
  ] as const)('%s leaves after the ordinary pods are gone', async ([, options]) => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('critical', { on: stage.a, ...options });
    await stage.scene.deployment('web', { on: stage.a, startMs: 2_000, stopMs: 1_000 });
    expect((await stage.drain()).code).toBe(0);
    await stage.expectMoved('critical', 'web');
    expect(evictedAt(stage, 'critical')).toBeGreaterThanOrEqual(stage.oldPods('web')[0].goneAt ?? Infinity);
  });

  it('a surge is not given up while its pods only wait for their turn', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('dns', { on: [a, a], podSpec: { priorityClassName: 'system-cluster-critical' } });
    await scene.job('report', { on: a });
    const drain = stage.drain();
    await until(() => stage.observer?.workload('dns').serving === 3, 'the first replacement');
    const lift = await stage.giveUpOn('dns', 'awaiting-replacement');
    const hasExpired = async () =>
      (await recordOf(lab(), a)).status.moves.some(({ until }: any) => until < Date.now() - 500);
    await until(hasExpired, 'the surge timeout to pass');
    await lift();
    await lab().kubelets.complete((await scene.pods('report'))[0]);
    expect((await drain).code).toBe(0);
    await stage.expectMoved('dns');
  });

  it('the drain is not over while a pod is still stopping (field report 25)', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, stopMs: 3_000 });
    expect((await stage.drain()).code).toBe(0);
    expect(await stage.scene.podsOn(stage.a)).toEqual([]);
  });
});

describe.concurrent('behind a load balancer with IP targets', () => {
  it('a readiness gate is waited for, and no settle time is added', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, gateMs: 2_000, podSpec: GATE });
    await stage.scene.service('web', IP_TARGETS);
    expect((await stage.drain(stage.config({ drain: { settleWithoutGate: '1h' } }))).code).toBe(0);
    await stage.expectMoved('web');
  });

  it('a pod with no gate gets the settle time', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a });
    await stage.scene.service('web', IP_TARGETS);
    expect((await stage.drain(stage.config({ drain: { settleWithoutGate: '3s' } }))).code).toBe(0);
    await stage.expectMoved('web');
    expect(evictedAt(stage, 'web') - firstReady(stage, 'web')).toBeGreaterThan(2_000);
  });

  it('a replacement that lacks the gate of the old pod is distrusted (field report 34)', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.replicaSet('web', { on: a, gateMs: 0, podSpec: GATE });
    // As when the controller's webhook is down while the replacement is created.
    await scene.patch('ReplicaSet', 'web', { spec: { template: { spec: { readinessGates: null } } } });
    expect((await stage.drain(stage.config({ drain: { settleWithoutGate: '3s' } }))).code).toBe(0);
    expect(evictedAt(stage, 'web') - firstReady(stage, 'web')).toBeGreaterThan(2_000);
  });
});

describe.concurrent('behind a load balancer with instance targets', () => {
  it.for([1, 2])(
    'with %i pods: replacement serving, label, wait, evict (field report 32)',
    async (replicas, { onTestFinished }) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('ingress', { on: stage.a, replicas, startMs: 1_000 });
      await stage.scene.service('ingress', INSTANCE_TARGETS);
      const excluded = await watchExclusion(stage, onTestFinished);
      expect((await stage.drain(stage.config({ drain: { deregistration: '4s' } }))).code).toBe(0);
      await stage.expectMoved('ingress');
      const servingBy = stage.newPods('ingress').filter(({ readyAt }) => (readyAt ?? Infinity) <= (excluded.at ?? 0));
      expect(servingBy).toHaveLength(replicas);
      expect(evictedAt(stage, 'ingress') - (excluded.at ?? Infinity)).toBeGreaterThan(2_000);
    },
  );

  it("a critical workload's early waves do not wait for pods that wait for its last", async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('ingress', { on: [a, a], podSpec: { priorityClassName: 'system-cluster-critical' } });
    await scene.deployment('web', { on: a });
    await Promise.all(['ingress', 'web'].map((app) => scene.service(app, INSTANCE_TARGETS)));
    expect((await stage.drain('--timeout=60s', stage.config({ drain: { deregistration: '1s' } }))).code).toBe(0);
    await stage.expectMoved('ingress', 'web');
  });

  it('a node with no such traffic is neither labelled nor waited for', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a });
    await stage.scene.service('web');
    expect((await stage.drain(stage.config({ drain: { deregistration: '1h' } }))).code).toBe(0);
    expect((await stage.scene.get('Node', stage.a.name)).metadata.labels).not.toHaveProperty([EXCLUDED]);
  });

  it('a node that must go leaves the load balancer even if its pod cannot be replaced (field report 33)', async ({
    onTestFinished,
  }) => {
    const stage = await Stage.set(lab(), { b: { cpu: '50m' } });
    await stage.scene.deployment('ingress', { on: stage.a });
    await stage.scene.service('ingress', INSTANCE_TARGETS);
    await stage.scene.budget('ingress', { minAvailable: 1 });
    const excluded = await watchExclusion(stage, onTestFinished);
    expect((await stage.drain('--deadline=30s')).code).toBe(0);
    expect(excluded.at).toBeLessThan(evictedAt(stage, 'ingress'));
    await stage.expectClean();
  });

  it('planned work never cuts off a pod that cannot move', async ({ onTestFinished }) => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('ingress', { on: a, annotations: { 'presurge/method': 'handover' } });
    await scene.deployment('pinned', { on: a, podAnnotations: { 'karpenter.sh/do-not-disrupt': 'true' } });
    await Promise.all(['ingress', 'pinned'].map((app) => scene.service(app, INSTANCE_TARGETS)));
    const excluded = await watchExclusion(stage, onTestFinished);
    const { code, rows } = await stage.drain();
    expect([code, rows.ingress.reason.code, excluded.at]).toEqual([3, 'load-balancer-held', undefined]);
    await stage.expectUnharmed('ingress', 'pinned');
  });
});
