import { describe, expect, it } from 'vitest';
import { controllerReference } from '../lab/actors/actor.js';
import { until } from '../lab/until.js';
import { editRecord, QUICK_TO_STOP, recordOf, Stage, useLab } from '../product/cluster.js';

const lab = useLab();
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

/** A claim that is bound to a volume of its own. */
async function claim({ scene, lab }: Stage, accessMode: string, claimName = 'data') {
  const name = `${scene.namespace}-${claimName}`;
  const [accessModes, storage] = [[accessMode], { storage: '1Gi' }];
  await scene.create('PersistentVolume', {
    metadata: { name },
    spec: { accessModes, capacity: storage, csi: { driver: 'ebs.csi.aws.com', volumeHandle: name } },
  });
  await scene.create('PersistentVolumeClaim', {
    metadata: { name: claimName },
    spec: { accessModes, volumeName: name, resources: { requests: storage } },
  });
  await until(
    async () => (await lab.api.get(scene.path('PersistentVolumeClaim', claimName))).status.phase === 'Bound',
    'the claim to be bound',
  );
  return { volume: name, podSpec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] } };
}

describe.concurrent('a workload that must not overlap gets no extra pod, and leaves one pod at a time', () => {
  const zeroSurge = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
  const both = (stage: Stage) => ({ on: stage.a, replicas: 2 });
  const cases: [string, (stage: Stage) => Promise<unknown>][] = [
    ['recreate-strategy', (stage) => stage.scene.deployment('db', { ...both(stage), strategy: 'Recreate' })],
    ['zero-surge', (stage) => stage.scene.deployment('db', { ...both(stage), strategy: zeroSurge })],
    [
      'opted-out',
      (stage) => stage.scene.deployment('db', { ...both(stage), annotations: { 'presurge/method': 'evict' } }),
    ],
    ['stateful-set', (stage) => stage.scene.statefulSet('db', both(stage))],
    [
      'single-attach-volume',
      async (stage) =>
        stage.scene.deployment('db', { ...both(stage), podSpec: (await claim(stage, 'ReadWriteOnce')).podSpec }),
    ],
    [
      'unknown-controller',
      ({ scene, a }) =>
        scene.place({ app: 'db' }, [a, a], () =>
          scene.create('ReplicationController', {
            metadata: { name: 'db' },
            spec: { replicas: 2, template: scene.template('db') },
          }),
        ),
    ],
  ];

  it.for(
    cases.flatMap(([reason, create]) =>
      ['--timeout=5m', '--deadline=120s'].map((flag) => [reason, flag, create] as const),
    ),
  )('%s, with %s (field reports 12 and 20)', async ([reason, flag, create]) => {
    const stage = await Stage.set(lab());
    await create(stage);
    // Defaults for the whole cluster permit no overlap that a workload forbids.
    const { code, rows } = await stage.drain(flag, stage.config({ workloads: { method: 'replicas', maxSurge: 2 } }));
    expect([code, rows.db.method, rows.db.why.code, rows.db.lowestServing]).toEqual([0, 'evict', reason, 1]);
    expect(stage.observer.workload('db')).toMatchObject({ peakPods: 2, lowestServing: 1 });
    expect(stage.oldPods('db').map(({ leftBy }) => leftBy)).toEqual(['eviction', 'eviction']);
    expect(stage.newPods('db').filter(({ terminatingAt }) => terminatingAt)).toEqual([]);
  });

  it('or as many as its maxUnavailable says', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('db', {
      on: stage.a,
      replicas: 4,
      strategy: 'Recreate',
      startMs: 1_500,
      annotations: { 'presurge/max-unavailable': '2' },
    });
    expect((await stage.drain()).code).toBe(0);
    expect(stage.observer.workload('db').lowestServing).toBe(2);
  });

  it('stays while it has nowhere to go', async () => {
    const stage = await Stage.set(lab(), { b: { cpu: '50m' } });
    await stage.scene.statefulSet('db', { on: stage.a });
    const { code, workflow } = await stage.drain(stage.config({ workloads: { surgeTimeout: '2s' } }));
    expect([code, workflow.reason.code]).toEqual([3, 'no-capacity']);
    await stage.expectUnharmed('db');
  });

  it('stays under a budget that allows nothing', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.statefulSet('db', { on: stage.a });
    await stage.scene.budget('db', { maxUnavailable: 0 });
    const { code, workflow } = await stage.drain();
    expect([code, workflow.reason.code]).toEqual([3, 'budget-unsatisfiable']);
    await stage.expectUnharmed('db');
  });

  it('stays above minPods', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.statefulSet('db', { on: [stage.a, stage.b], annotations: { 'presurge/min-pods': '2' } });
    expect((await stage.drain()).workflow.reason.code).toBe('below-minimum');
    await stage.expectUnharmed('db');
  });

  it("is tried all the same when an unknown operator's budget refuses, since the refusal may be its cue", async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    const podSet = await lab().api.create(scene.path('ConfigMap'), { metadata: { name: 'kafka' } });
    await scene.pod('kafka', { on: a, ownerReferences: [controllerReference(podSet)] });
    await scene.budget('kafka', { minAvailable: 1 });
    const drain = stage.drain();
    await until(
      () =>
        lab()
          .requests('presurge')
          .some(({ namespace, code }) => namespace === scene.namespace && code === 429),
      'a refused eviction',
    );
    await lab().api.delete(scene.path('Pod', 'kafka'));
    expect((await drain).code).toBe(0);
  });
});

describe.concurrent('overlap is allowed', () => {
  it('for a volume that many nodes can mount', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, podSpec: (await claim(stage, 'ReadWriteMany')).podSpec });
    expect((await stage.drain()).rows.web.method).toBe('replicas');
    await stage.expectMoved('web');
  });

  it('for a StatefulSet that opts in, which keeps its extra member until the moved one serves again', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.statefulSet('db', {
      on: stage.a,
      replicas: 2,
      startMs: 800,
      annotations: { 'presurge/method': 'replicas' },
    });
    await stage.scene.budget('db', { minAvailable: 2 });
    const { code, rows } = await stage.drain();
    expect([code, rows.db.method]).toEqual([0, 'replicas']);
    await stage.expectMoved('db');
  });

  it("where an override lifts a generated Deployment's maxSurge: 0", async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', {
      on: stage.a,
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } },
    });
    expect((await stage.drain(stage.config({ overrides: [{ selector: 'app=web', maxSurge: 1 }] }))).code).toBe(0);
    await stage.expectMoved('web');
  });
});

describe.concurrent('a pinned pod', () => {
  const cases: [string, string, (stage: Stage) => Promise<unknown>][] = [
    [
      'safe-to-evict: "false"',
      'do-not-evict',
      ({ scene, a }) =>
        scene.deployment('app', { on: a, ...QUICK_TO_STOP, podAnnotations: { [SAFE_TO_EVICT]: 'false' } }),
    ],
    [
      'do-not-disrupt',
      'do-not-evict',
      ({ scene, a }) =>
        scene.deployment('app', { on: a, ...QUICK_TO_STOP, podAnnotations: { [DO_NOT_DISRUPT]: 'true' } }),
    ],
    ['no controller', 'no-controller', ({ scene, a }) => scene.pod('app', { on: a })],
  ];

  it.for(cases)('with %s sticks planned work until it is forced', async ([, reason, create]) => {
    const stage = await Stage.set(lab());
    await create(stage);
    const { code, workflow } = await stage.drain();
    expect([code, workflow.reason.code]).toEqual([3, reason]);
    expect(stage.observer.workload('app')).toMatchObject({ lowestServing: 1, podsCreated: 0 });
    expect((await stage.drain('--force')).code).toBe(0);
    expect(stage.oldPods('app').map(({ leftBy }) => leftBy)).toEqual(['eviction']);
  });

  it.for([
    ...cases,
    ['a running Job', '', ({ scene, a }: Stage) => scene.job('app', { on: a })] as (typeof cases)[number],
  ])('with %s stays until its cut-off under a deadline', async ([kind, reason, create]) => {
    const stage = await Stage.set(lab());
    await create(stage);
    const { code, workflow } = await stage.drain('--deadline=20s');
    expect([kind, code]).toEqual([kind, 0]);
    const [{ terminatingAt, leftBy }] = stage.oldPods('app');
    expect(leftBy).toBe('eviction');
    expect(terminatingAt).toBeGreaterThanOrEqual(Date.parse(workflow.deadline) - 12_000);
    if (reason === 'do-not-evict') await stage.expectMoved('app');
  });

  it('is free once its do-not-disrupt duration has passed, and with a value that Karpenter ignores', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('timed', { on: a, podAnnotations: { [DO_NOT_DISRUPT]: '6s' } });
    await scene.deployment('invalid', { on: a, podAnnotations: { [DO_NOT_DISRUPT]: 'yes' } });
    await scene.pod('consenting', { on: a, podAnnotations: { [SAFE_TO_EVICT]: 'true' } });
    const [{ status }] = await scene.pods('timed');
    expect((await stage.drain()).code).toBe(0);
    await stage.expectMoved('timed', 'invalid');
    expect(stage.oldPods('timed')[0].terminatingAt).toBeGreaterThanOrEqual(Date.parse(status.startTime) + 6_000);
  });
});

describe.concurrent('a running Job', () => {
  it('is left to finish', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.job('report', { on: stage.a });
    await stage.observe();
    const drain = stage.run('drain', stage.a.name);
    await drain.shows('is still running');
    await lab().kubelets.complete((await stage.scene.pods('report'))[0]);
    expect((await drain).code).toBe(0);
    expect(stage.oldPods('report')[0].leftBy).toBeUndefined();
  });

  it('gets its time from the drain, however long the node has been cordoned', async () => {
    const stage = await Stage.set(lab());
    await stage.drain();
    await editRecord(lab(), stage.a, ({ status }) => {
      status.startedAt -= 3_600_000;
    });
    await stage.scene.job('report', { podSpec: { nodeName: stage.a.name } });
    const drain = stage.run('drain', stage.a.name);
    await drain.shows('is still running');
    await lab().kubelets.complete((await stage.scene.pods('report'))[0]);
    expect((await drain).code).toBe(0);
  });

  it('is evicted at the limit', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.job('report', { on: stage.a });
    const { code, workflow } = await stage.drain(stage.config({ workloads: { jobTimeout: '2s' } }));
    expect(code).toBe(0);
    expect(stage.oldPods('report')[0].terminatingAt).toBeGreaterThanOrEqual(Date.parse(workflow.startedAt) + 2_000);
  });
});

describe.concurrent('the volumes of evicted pods (field report 30)', () => {
  it.for(['detach', 'never detach'])('hold the drain, up to a limit, when they %s', async (fate) => {
    const stage = await Stage.set(lab());
    const { volume, podSpec } = await claim(stage, 'ReadWriteOnce');
    await stage.scene.statefulSet('db', { on: stage.a, podSpec });
    const attachments = '/apis/storage.k8s.io/v1/volumeattachments';
    const spec = { attacher: 'ebs.csi.aws.com', nodeName: stage.a.name, source: { persistentVolumeName: volume } };
    await lab().api.create(attachments, { metadata: { name: volume }, spec });
    const drain = stage.run(
      'drain',
      stage.a.name,
      stage.config({ drain: { volumeDetachTimeout: fate === 'detach' ? '5m' : '10s' } }),
    );
    await drain.shows(`Still attached: ${volume}`);
    if (fate === 'detach') await lab().api.delete(`${attachments}/${volume}`);
    expect((await drain).code).toBe(0);
  });
});

it('a volume is waited for although its claim is younger than the process that drives the drain', async () => {
  const stage = await Stage.set(lab());
  const first = await claim(stage, 'ReadWriteMany');
  await stage.scene.deployment('web', { on: stage.a, podSpec: first.podSpec });
  const release = stage.hold('web');
  const holder = stage.drain();
  await stage.awaits('web', 'replacement-not-ready');
  const second = await stage.scene.node('c');
  const { volume, podSpec } = await claim(stage, 'ReadWriteOnce', 'later');
  await stage.scene.statefulSet('db', { on: second, podSpec });
  expect((await stage.run('drain', second.name)).code).toBe(0);
  expect((await recordOf(lab(), second)).status.volumes).toEqual([volume]);
  release();
  await holder;
});

describe.concurrent('a workload that cannot surge', () => {
  const strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };

  it('keeps its last pod while a rollout is stuck, and moves it once that has ended', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('web', { on: [a, a], strategy });
    await scene.cordon(a);
    const release = stage.hold('web');
    await scene.patch('Deployment', 'web', { spec: { template: { metadata: { annotations: { release: '2' } } } } });
    await until(async () => (await stage.nodesOf('web')).join() === [a.name, stage.b.name].join(), 'half a rollout');
    const drain = stage.drain();
    await stage.awaits('web', 'awaiting-siblings').finally(release);
    expect((await drain).code).toBe(0);
    expect(stage.observer.workload('web').lowestServing).toBe(1);
  });

  it("takes no room that another workload's surge has made in their budget", async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    const podLabels = { chart: 'shop' };
    await scene.statefulSet('db', { on: a, podLabels });
    await scene.deployment('web', { on: [a, b], podLabels });
    await scene.budget('shop', { selector: { matchLabels: podLabels }, minAvailable: 3 });
    const { code, rows } = await stage.drain(stage.config({ workloads: { settle: '1s' } }));
    expect([code, rows.db.reason.code]).toEqual([3, 'budget-unsatisfiable']);
    await stage.expectUnharmed('db');
    await stage.expectMoved('web');
  });
});
