import { describe, expect, it } from 'vitest';
import { isReady } from '../lab/pods.js';
import { until } from '../lab/until.js';
import { Stage, useLab } from '../product/cluster.js';

const lab = useLab();

describe.concurrent('a Deployment whose count is free', () => {
  it.for([undefined, 1])(
    'moves its only pod with no gap, under minAvailable %s (field report 1)',
    async (minAvailable) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('web', { on: stage.a });
      if (minAvailable) await stage.scene.budget('web', { minAvailable });
      const { code, workflow, rows } = await stage.drain();
      expect([code, workflow.state, workflow.reason.code]).toEqual([0, 'done', 'drained']);
      expect([rows.web.method, rows.web.why.code]).toEqual(['replicas', 'count-is-free']);
      await stage.expectMoved('web');
      expect((await stage.scene.get('Deployment', 'web')).spec.replicas).toBe(1);
      expect((await stage.scene.get('Node', stage.a.name)).spec.unschedulable).toBe(true);
      expect(stage.oldPods('web').map(({ leftBy }) => leftBy)).toEqual(['eviction']);
    },
  );

  it.for(['deployment', 'replicaSet'] as const)(
    'as a %s comes back to its count also after a second move',
    async (kind) => {
      const stage = await Stage.set(lab());
      await stage.scene[kind]('web', { on: stage.a });
      await stage.drain();
      const c = await stage.scene.node('c');
      const { code, json } = await stage.run('drain', stage.b.name, '-o', 'json');
      expect([code, json.workflows[0].workloads[0].method]).toEqual([0, 'replicas']);
      await stage.expectMoved('web');
      expect([await stage.nodesOf('web'), stage.observer.workload('web').peakPods]).toEqual([[c.name], 2]);
    },
  );

  it('surges in waves of its maxSurge in planned work', async () => {
    const stage = await Stage.set(lab());
    const strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 2 } };
    await stage.scene.deployment('web', { on: stage.a, replicas: 5, strategy });
    expect((await stage.drainThroughPeak('web', 7)).code).toBe(0);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(7);
  });

  it('surges every doomed pod at once under a deadline (field report 2)', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, replicas: 4 });
    expect((await stage.drainThroughPeak('web', 8, '--deadline=120s')).code).toBe(0);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(8);
  });

  it('keeps to a maxSurge annotation even under a deadline', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, replicas: 3, annotations: { 'presurge/max-surge': '1' } });
    expect((await stage.drain('--deadline=120s')).code).toBe(0);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(4);
  });

  it('keeps the first replacement when the count comes down, also beside an unready sibling (field report 6)', async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    await scene.deployment('web', { on: [a, b], startMs: 2_500 });
    const [sibling] = await scene.podsOn(b);
    await lab().kubelets.setReady(sibling, false);
    await until(async () => !isReady(await scene.get('Pod', sibling.metadata.name)), 'the sibling to be unready');
    expect((await stage.drain()).code).toBe(0);
    expect(stage.observer.workload('web').lowestServing).toBe(1);
    const [, replacement] = stage.newPods('web').sort((x, y) => x.createdAt - y.createdAt);
    expect(replacement.terminatingAt).toBeUndefined();
    expect(await stage.nodesOf('web')).toEqual([b.name, b.name]);
    await stage.expectClean();
  });

  it('leaves a second node that joins its surge, beside an unready sibling', async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    const c = await scene.node('c');
    await scene.deployment('web', { on: [a, c, b], startMs: 2_500 });
    const [sibling] = await scene.podsOn(b);
    await Promise.all([lab().kubelets.setReady(sibling, false), scene.cordon(c)]);
    await until(async () => !isReady(await scene.get('Pod', sibling.metadata.name)), 'the sibling to be unready');
    const release = stage.hold('web');
    const method = stage.config({ workloads: { method: 'handover' } });
    const first = stage.drain(method);
    await stage.grows('web', 4);
    const second = stage.run('drain', c.name, method, '--timeout=100s');
    await second.shows('1 pod to move').finally(release);
    expect([(await first).code, (await second).code]).toEqual([0, 0]);
    expect(stage.observer.workload('web').lowestServing).toBe(2);
  });

  it('waits out minReadySeconds', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, minReadySeconds: 2 });
    expect((await stage.drain()).code).toBe(0);
    await stage.expectMoved('web');
  });

  it('moves while paused, and stays paused', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, paused: true });
    expect((await stage.drain()).code).toBe(0);
    await stage.expectMoved('web');
    expect((await stage.scene.get('Deployment', 'web')).spec).toMatchObject({ paused: true, replicas: 1 });
  });

  it('moves a bare ReplicaSet', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.replicaSet('web', { on: stage.a, replicas: 2 });
    await stage.scene.budget('web', { maxUnavailable: 1 });
    const { code, rows } = await stage.drain();
    expect([code, rows.web.method]).toEqual([0, 'replicas']);
    await stage.expectMoved('web');
  });

  it('is raised to minPods before a pod leaves', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, annotations: { 'presurge/min-pods': '2' } });
    expect((await stage.drain()).code).toBe(0);
    await stage.expectMoved('web');
    const [{ terminatingAt = 0 }] = stage.oldPods('web');
    expect(
      stage.newPods('web').filter(({ readyAt }) => readyAt !== undefined && readyAt <= terminatingAt),
    ).toHaveLength(2);
  });

  it('is not held up by a slow neighbour', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('quick', { on: stage.a });
    await stage.scene.deployment('slow', { on: stage.a });
    const release = stage.hold('slow');
    const drain = stage.drain();
    await until(async () => (await stage.nodesOf('quick')).join() === stage.b.name, 'the quick one to have moved');
    release();
    expect((await drain).code).toBe(0);
    await stage.expectMoved('quick', 'slow');
  });

  it('gets one surge when two nodes that share it are drained together (field report 39)', async () => {
    const stage = await Stage.set(lab());
    const c = await stage.scene.node('c');
    await stage.scene.deployment('web', { on: [stage.a, c] });
    await stage.scene.budget('web', { minAvailable: 2 });
    expect((await stage.drainThroughPeak('web', 4, c.name, '--deadline=120s')).code).toBe(0);
    await stage.expectMoved('web');
    expect(await stage.nodesOf('web')).toEqual([stage.b.name, stage.b.name]);
    expect(stage.observer.workload('web').peakPods).toBe(4);
    expect(stage.observer.pods('web').filter(({ node }) => node !== stage.b.name && node)).toHaveLength(2);
  });
});

describe.concurrent('a Deployment in mid-rollout', () => {
  it.for([1, 4])('with %i replicas and a bad new image is replaced from its own template', async (replicas) => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('web', { on: a, replicas });
    await scene.cordon(a);
    lab().kubelets.breakImage(`${scene.namespace}/bad`);
    await scene.patch('Deployment', 'web', {
      spec: { template: { spec: { containers: [{ name: 'main', image: `${scene.namespace}/bad` }] } } },
    });
    const sizes = async () =>
      (await scene.list('ReplicaSet'))
        .map(({ status }) => status.replicas)
        .sort()
        .join();
    const stuck = replicas === 1 ? '1,1' : '2,3';
    await until(async () => (await sizes()) === stuck, 'the rollout to stick');
    const { code, rows } = await stage.drain();
    expect([code, rows.web.method, rows.web.why.code]).toEqual([0, 'handover', 'mid-rollout']);
    const { lowestServing, initialServing } = stage.observer.workload('web');
    expect(lowestServing).toBe(initialServing);
    expect(await stage.nodesOf('web')).not.toContain(a.name);
    expect(await sizes()).toBe(stuck);
    await stage.expectClean();
  });
});

describe.concurrent('pods that stay', () => {
  it('are DaemonSet, mirror and finished pods, and emptyDir holds nobody (field reports 24 and 29)', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    const volumes = [
      { name: 'cache', emptyDir: {} },
      { name: 'logs', emptyDir: {} },
      { name: 'shm', emptyDir: { medium: 'Memory' } },
    ];
    const podAnnotations = { 'cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes': 'cache' };
    await scene.daemonSet('csi');
    await scene.pod('static', { on: a, mirror: true });
    await lab().kubelets.complete(await scene.pod('finished', { on: a }));
    await scene.deployment('web', { on: a, podSpec: { volumes }, podAnnotations });
    const { code, rows } = await stage.drain();
    expect([code, Object.keys(rows)]).toEqual([0, ['web']]);
    await stage.expectMoved('web');
    expect((await scene.podsOn(a)).map(({ metadata }) => metadata.labels.app).sort()).toEqual([
      'csi',
      'finished',
      'static',
    ]);
  });

  it('leave an empty node done at once', async () => {
    const { code, workflow } = await (await Stage.set(lab())).drain();
    expect([code, workflow.state, workflow.workloads]).toEqual([0, 'done', []]);
  });
});
