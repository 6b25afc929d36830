import { describe, expect, it } from 'vitest';
import { until } from '../lab/until.js';
import { QUICK_TO_STOP, Stage, useLab } from '../product/cluster.js';

const lab = useLab();

describe.concurrent('every form of budget', () => {
  it.for([
    [{ minAvailable: 2 }, 'replicas'],
    [{ minAvailable: '80%' }, 'handover'],
    [{ minAvailable: '100%' }, 'handover'],
    [{ maxUnavailable: 0 }, 'handover'],
    [{ maxUnavailable: 1 }, 'handover'],
    [{ maxUnavailable: '10%' }, 'handover'],
  ] as const)('%j is met by %s, through evictions and with no edit', async ([limits, method]) => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, replicas: 2 });
    const before = await stage.scene.budget('web', limits);
    const { code, rows } = await stage.drain();
    expect([code, rows.web.method]).toEqual([0, method]);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(3);
    expect(stage.oldPods('web').map(({ leftBy }) => leftBy)).toEqual(['eviction', 'eviction']);
    expect((await stage.scene.get('PodDisruptionBudget', 'web')).metadata.generation).toBe(before.metadata.generation);
  });

  it('a handover never writes the Deployment, and starts one pod for each that moves', async () => {
    const stage = await Stage.set(lab());
    const before = await stage.scene.deployment('web', { on: stage.a, replicas: 4 });
    await stage.scene.budget('web', { maxUnavailable: 1 });
    const { code, rows } = await stage.drain('--deadline=120s');
    expect([code, rows.web.why.code]).toEqual([0, 'budget-form']);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').podsCreated).toBe(4);
    expect((await stage.scene.get('Deployment', 'web')).metadata.generation).toBe(before.metadata.generation);
  });

  it('a handed-over pod keeps its labels, so its Service and budget still have it (field report 23)', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('web', { on: a, annotations: { 'presurge/method': 'handover' } });
    const [before] = await scene.pods('web');
    await scene.service('web', { selector: before.metadata.labels });
    await scene.budget('web', { minAvailable: 1 });
    const release = stage.hold('web');
    const drain = stage.drain();
    await stage.grows('web', 2);
    const { metadata } = await scene.get('Pod', before.metadata.name);
    expect([metadata.ownerReferences[0].kind, metadata.labels]).toEqual(['Deployment', before.metadata.labels]);
    const isRouted = async () =>
      (await scene.list('EndpointSlice')).some(({ endpoints }) =>
        endpoints?.some((each: any) => each.targetRef.uid === metadata.uid && each.conditions.ready),
      );
    await until(isRouted, 'the Service to route to the old pod');
    release();
    expect((await drain).rows.web.why.code).toBe('method-chosen');
    await stage.expectMoved('web');
  });

  it.for([{ maxUnavailable: 1 }, { minAvailable: 3 }])('%j over three workloads', async (limits) => {
    const stage = await Stage.set(lab());
    const apps = ['cart', 'search', 'web'];
    await Promise.all(apps.map((app) => stage.scene.deployment(app, { on: stage.a, podLabels: { tier: 'shop' } })));
    await stage.scene.budget('shop', { selector: { matchLabels: { tier: 'shop' } }, ...limits });
    expect((await stage.drain()).code).toBe(0);
    await stage.expectMoved(...apps);
  });

  it('a raised count goes as high as a percentage needs, if maxSurge allows (field report 3)', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.replicaSet('web', { on: [stage.a, stage.b] });
    await stage.scene.budget('web', { minAvailable: '80%' });
    const refused = await stage.drain();
    expect([refused.code, refused.rows.web.reason.code]).toEqual([3, 'budget-unsatisfiable']);
    expect(stage.observer.workload('web').podsCreated).toBe(0);
    expect((await stage.drain(stage.config({ overrides: [{ selector: 'app=web', maxSurge: 3 }] }))).code).toBe(0);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(5);
  });

  it('a crash-looping pod that its budget holds is replaced first', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a });
    await lab().kubelets.setReady((await stage.scene.pods('web'))[0], false);
    await stage.scene.budget('web', { maxUnavailable: 1 });
    expect((await stage.drain()).code).toBe(0);
    expect(await stage.nodesOf('web')).toEqual([stage.b.name]);
    await stage.expectClean();
  });
});

describe.concurrent('a budget that no surge can meet', () => {
  it('is named when it holds an unready pod that cannot surge', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.statefulSet('db', { on: stage.a });
    await lab().kubelets.setReady((await stage.scene.pods('db'))[0], false);
    await stage.scene.budget('db', { maxUnavailable: 1 });
    const drain = stage.drain();
    await stage.giveUpOn('db', 'awaiting-budget', 'StatefulSet');
    expect((await drain).workflow.reason.message).toContain('budget db');
  });

  it('is explained when it takes a running pod for one that was evicted', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.statefulSet('db', { on: [stage.a, stage.b] });
    await stage.scene.budget('db', { maxUnavailable: 1 });
    const status = { disruptedPods: { 'db-1': new Date().toISOString() }, currentHealthy: 1, disruptionsAllowed: 0 };
    await lab().api.patch(`${stage.scene.path('PodDisruptionBudget', 'db')}/status`, { status });
    const drain = stage.drain();
    await stage.giveUpOn('db', 'awaiting-budget', 'StatefulSet');
    expect((await drain).workflow.reason.message).toContain('not counting db-1 for up to two minutes');
  });

  async function overlapping() {
    const stage = await Stage.set(lab());
    await Promise.all(['web', 'other'].map((app) => stage.scene.deployment(app, { on: stage.a, ...QUICK_TO_STOP })));
    await Promise.all(
      ['first', 'second'].map((name) => stage.scene.budget(name, { app: 'web', maxUnavailable: '100%' })),
    );
    return stage;
  }

  async function uncomputable() {
    const stage = await Stage.set(lab());
    await Promise.all(['web', 'other'].map((app) => stage.scene.deployment(app, { on: stage.a, ...QUICK_TO_STOP })));
    await stage.scene.job('migrate', { on: stage.b, podLabels: { app: 'web' } });
    await stage.scene.budget('first', { app: 'web', maxUnavailable: 1 });
    return stage;
  }

  it.for([
    ['two over one pod (field report 19)', overlapping, 'budgets-overlap', /first and second/],
    ['one that cannot be computed (field report 21)', uncomputable, 'budget-uncomputable', /first.*scale/],
  ] as const)('%s: planned work names it, tries nothing and moves the rest', async ([, setUp, reason, message]) => {
    const stage = await setUp();
    const { code, workflow } = await stage.drain();
    expect([code, workflow.state, workflow.reason.code]).toEqual([3, 'stuck', reason]);
    expect(workflow.reason.message).toMatch(message);
    await stage.expectMoved('other');
    expect(stage.observer.workload('web').podsCreated).toBe(0);
    const evictions = lab()
      .requests('presurge')
      .filter(({ namespace, subresource }) => namespace === stage.scene.namespace && subresource === 'eviction');
    expect(evictions.map(({ name }) => name?.split('-')[0])).toEqual(['other']);
  });

  it('is waited out while the pods of a deleted workload are yet to be collected', async () => {
    const stage = await Stage.set(lab());
    const { scene } = stage;
    await scene.replicaSet('web', { on: stage.a, replicas: 1 });
    await scene.budget('web', { minAvailable: 1 });
    const [pod] = await scene.pods('web');
    // The garbage collector leaves the pods alone for as long as their owner exists.
    await scene.patch('ReplicaSet', 'web', { metadata: { finalizers: ['lab/keep'] } });
    await lab().api.delete(scene.path('ReplicaSet', 'web'));
    const drain = stage.drain();
    await stage.awaits('web', 'budget-unsatisfiable');
    await lab().api.delete(scene.path('Pod', pod.metadata.name));
    expect((await drain).code).toBe(0);
  });

  it('is waited out if it cannot be computed only for a moment', async () => {
    const stage = await uncomputable();
    const drain = stage.drain();
    await stage.awaits('web', 'budget-uncomputable');
    await lab().api.delete(stage.scene.path('PodDisruptionBudget', 'first'));
    expect((await drain).code).toBe(0);
    await stage.expectMoved('web', 'other');
  });

  it.for([
    ['two over one pod', overlapping],
    ['one that cannot be computed', uncomputable],
  ] as const)('%s: under a deadline the pod is replaced, and deleted at the cut-off', async ([, setUp]) => {
    const stage = await setUp();
    expect((await stage.drain('--deadline=20s')).code).toBe(0);
    await stage.expectMoved('web', 'other');
    expect(stage.oldPods('web').map(({ leftBy }) => leftBy)).toEqual(['deletion']);
  });

  it('is shown with its numbers while the others finish, and a replay after it opens ends the drain (field reports 22 and 31)', async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    await Promise.all([
      scene.deployment('web', { on: a }),
      scene.deployment('other', { on: a }),
      scene.deployment('sick', { on: b, podLabels: { tier: 'shop' } }),
    ]);
    await scene.patch('Pod', (await scene.pods('web'))[0].metadata.name, { metadata: { labels: { tier: 'shop' } } });
    await scene.budget('shop', { selector: { matchLabels: { tier: 'shop' } }, maxUnavailable: 1 });
    const [sick] = await scene.pods('sick');
    await lab().kubelets.setReady(sick, false);
    const drain = stage.drain();
    const lift = await stage.giveUpOn('web', 'awaiting-budget');
    const { code, workflow } = await drain.finally(lift);
    expect([code, workflow.reason.code]).toEqual([3, 'awaiting-budget']);
    expect(workflow.reason.message).toMatch(/web-.* budget shop \(maxUnavailable: 1\) has 1 healthy and requires 1/);
    await stage.expectMoved('other');
    await stage.expectUnharmed('web');
    await lab().kubelets.setReady(sick, true);
    expect((await stage.run('replay', workflow.id)).code).toBe(0);
    await stage.expectMoved('web');
  });
});
