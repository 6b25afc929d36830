import { describe, expect, it } from 'vitest';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { recordOf, Stage, useLab } from '../product/cluster.js';

const lab = useLab();
const METHODS = ['replicas', 'handover'];

/** Drains, and runs out the surge timeout as soon as `web` shows the reason. */
async function drainUntil(stage: Stage, reason: string, method = 'auto') {
  const drain = stage.drain(stage.config({ workloads: { method } }));
  // The timeout also limits the fallback eviction's wait for its budget to catch up.
  const lift = await stage.giveUpOn('web', reason, 'Deployment', reason === 'old-pod-in-the-way' ? '6s' : '1s');
  return drain.finally(lift);
}

const ownApp = { matchLabels: { app: 'web' } };
const apart = {
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { labelSelector: ownApp, topologyKey: 'kubernetes.io/hostname' },
      ],
    },
  },
};

describe.concurrent('planned work whose replacement does not come is undone and stuck', () => {
  it.for(METHODS)('for lack of room (%s), and a replay ends it once a node has joined', async (method) => {
    const stage = await Stage.set(lab(), { b: { cpu: '50m' } });
    await stage.scene.deployment('web', { on: stage.a });
    const { code, workflow } = await drainUntil(stage, 'no-capacity', method);
    expect([code, workflow.state, workflow.reason.code, workflow.next]).toEqual([
      3,
      'stuck',
      'no-capacity',
      `presurge replay ${workflow.id}`,
    ]);
    expect(workflow.reason.message).toContain('Insufficient cpu');
    await stage.expectUnharmed('web');
    expect(await stage.nodesOf('web')).toEqual([stage.a.name]);
    expect((await stage.scene.get('Node', stage.a.name)).spec.unschedulable).toBe(true);
    await stage.scene.node('c');
    expect((await stage.run('replay', workflow.id)).code).toBe(0);
    await stage.expectMoved('web');
  });

  it.for(METHODS)(
    'for an image that no longer pulls (%s), even where the budget would allow an eviction',
    async (method) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('web', { on: [stage.a, stage.b] });
      await stage.scene.budget('web', { maxUnavailable: 1 });
      stage.hold('web');
      const { code, workflow } = await drainUntil(stage, 'replacement-not-ready', method);
      expect([code, workflow.reason.code, workflow.reason.message]).toEqual([
        3,
        'replacement-not-ready',
        expect.stringContaining('ImagePullBackOff'),
      ]);
      await stage.expectUnharmed('web');
    },
  );

  it('at half of --timeout, if that comes sooner', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, startMs: 3_600_000 });
    const { code, workflow } = await stage.drain('--timeout=12s');
    expect([code, workflow.reason.code]).toEqual([3, 'replacement-not-ready']);
    await stage.expectUnharmed('web');
  });

  it('for a pod that tolerates the cordon, without a loop (field report 28)', async () => {
    const stage = await Stage.set(lab(), { b: { cpu: '50m' } });
    await stage.scene.deployment('web', { on: stage.a, podSpec: { tolerations: [{ operator: 'Exists' }] } });
    const { code, workflow } = await stage.drain();
    expect([code, workflow.reason.code]).toEqual([3, 'tolerates-cordon']);
    await stage.expectUnharmed('web');
    expect(stage.observer.workload('web').podsCreated).toBe(1);
  });
});

describe.concurrent('a controller removes pods from the most crowded node, and takes no notice of minReadySeconds', () => {
  it.for(METHODS)('so an abort waits until the replacement serves (%s)', async (method) => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    await scene.deployment('web', { on: [a, b, b], minReadySeconds: 8 });
    await Promise.all([scene.cordon(b), scene.node('c')]);
    await until(async () => (await scene.get('Deployment', 'web')).status.availableReplicas === 3, 'web to serve');
    const drain = stage.drain(stage.config({ workloads: { method } }));
    await stage.awaits('web', 'settling');
    expect((await stage.run('abort', a.name)).code).toBe(0);
    await drain;
    await stage.expectUnharmed('web');
  });
});

it.concurrent('a rollout that begins in mid-surge ends before the count is lowered', async () => {
  const stage = await Stage.set(lab());
  const { scene, a, b } = stage;
  const strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  await scene.deployment('web', { on: [a, b, b], strategy });
  const release = stage.hold('web');
  const drain = stage.drain();
  await stage.grows('web', 4);
  await scene.patch('Deployment', 'web', { spec: { template: { metadata: { annotations: { release: '2' } } } } });
  await until(async () => (await recordOf(lab(), a)).status.moves[0]?.method === 'handover', 'the other method');
  expect((await scene.get('Deployment', 'web')).spec.replicas).toBe(4);
  release();
  expect((await drain).code).toBe(0);
  await stage.grows('web', 3);
  await stage.expectMoved('web');
});

describe.concurrent('when the old pod stops serving in mid-surge', () => {
  it.for(METHODS)('it goes, and its replacement is kept (%s)', async (method) => {
    const stage = await Stage.withWeb(lab());
    const [old] = await stage.scene.pods('web');
    stage.hold('web');
    const drain = stage.drain(stage.config({ workloads: { method } }));
    await stage.awaits('web', 'replacement-not-ready');
    await lab().kubelets.setReady(old, false);
    expect((await drain).code).toBe(0);
    const [replacement] = stage.newPods('web');
    expect([replacement.terminatingAt, await stage.nodesOf('web')]).toEqual([undefined, [stage.b.name]]);
  });
});

describe.concurrent('when the old pod is itself the obstacle', () => {
  const history = async (stage: Stage) => (await stage.run('status', stage.a.name)).stdout;

  it.for(METHODS)(
    'by anti-affinity (%s), the surge is undone and one pod is evicted within the budget',
    async (method) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('web', { on: [stage.a, stage.b], podSpec: apart });
      await stage.scene.budget('web', { maxUnavailable: 1 });
      expect((await drainUntil(stage, 'old-pod-in-the-way', method)).code).toBe(0);
      expect(await history(stage)).toContain("didn't match pod anti-affinity rules");
      expect(stage.oldPods('web').map(({ leftBy }) => leftBy)).toEqual(['eviction']);
      await stage.grows('web', 2);
      expect(stage.observer.workload('web').lowestServing).toBe(1);
      await stage.expectClean();
    },
  );

  it('by topology spread, likewise (field report 13)', async () => {
    const stage = await Stage.set(lab(), { b: { zone: 'eu-west-1b' } });
    const c = await stage.scene.node('c', { zone: 'eu-west-1c' });
    const topologySpreadConstraints = [
      {
        maxSkew: 1,
        topologyKey: 'topology.kubernetes.io/zone',
        whenUnsatisfiable: 'DoNotSchedule',
        labelSelector: ownApp,
      },
    ];
    await stage.scene.deployment('web', {
      on: [stage.a, stage.b, stage.b, c, c],
      podSpec: { topologySpreadConstraints },
    });
    expect((await drainUntil(stage, 'old-pod-in-the-way')).code).toBe(0);
    expect(await history(stage)).toContain('topology spread');
    await stage.grows('web', 5);
    await stage.expectClean();
  });

  it('by quota, likewise', async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    await scene.deployment('web', { on: [a, b] });
    await scene.create('ResourceQuota', { metadata: { name: 'pods' }, spec: { hard: { pods: '2' } } });
    await until(
      async () => (await scene.get('ResourceQuota', 'pods')).status.used?.pods === '2',
      'the quota to be counted',
    );
    expect((await drainUntil(stage, 'old-pod-in-the-way')).code).toBe(0);
    expect(await history(stage)).toContain('exceeded quota');
    expect(stage.observer.workload('web').lowestServing).toBe(1);
    await stage.expectClean();
  });

  it.for([
    ['no other pod serves', 1, undefined],
    ['the budget allows nothing', 2, 2],
  ] as const)('nothing is evicted if %s', async ([, replicas, minAvailable]) => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    const zonal = JSON.parse(JSON.stringify(apart).replace('kubernetes.io/hostname', 'topology.kubernetes.io/zone'));
    await scene.deployment('web', { on: [a, b], replicas, podSpec: replicas === 1 ? zonal : apart });
    if (minAvailable) await scene.budget('web', { minAvailable });
    const { code, workflow } = await drainUntil(stage, 'old-pod-in-the-way');
    expect([code, workflow.reason.code]).toEqual([3, 'old-pod-in-the-way']);
    await stage.expectUnharmed('web');
  });

  it('under a deadline it is evicted at the cut-off', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: [stage.a, stage.b], podSpec: apart });
    const { code, workflow } = await stage.drain('--deadline=20s');
    expect(code).toBe(0);
    expect(stage.oldPods('web')[0].terminatingAt).toBeGreaterThanOrEqual(Date.parse(workflow.deadline) - 12_000);
    await stage.grows('web', 2);
    await stage.expectClean();
  });
});

describe.concurrent('under a deadline (field report 26)', () => {
  it.for(METHODS)(
    'a refused pod gets an orderly shutdown, and the replacement that is starting (%s) is kept',
    async (method) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('web', {
        on: stage.a,
        startMs: 3_600_000,
        podSpec: { terminationGracePeriodSeconds: 60 },
      });
      await stage.scene.budget('web', { minAvailable: 1 });
      const { code, workflow } = await stage.drain('--deadline=24s', stage.config({ workloads: { method } }));
      expect(code).toBe(0);
      const [{ terminatingAt = 0, graceSeconds = 0, leftBy }] = stage.oldPods('web');
      const deadline = Date.parse(workflow.deadline);
      expect(leftBy).toBe('deletion');
      // Half of the notice for the shutdown, and a tenth as the margin.
      expect(terminatingAt).toBeGreaterThanOrEqual(deadline - 14_400);
      expect(graceSeconds).toBeGreaterThan(0);
      expect(graceSeconds).toBeLessThanOrEqual(14);
      const [first] = stage.newPods('web').sort((x, y) => x.createdAt - y.createdAt);
      expect(first.terminatingAt).toBeUndefined();
      expect(await stage.nodesOf('web')).toEqual([stage.b.name]);
      await stage.expectClean();
    },
  );

  it('with no capacity the pod is evicted at the cut-off, and one Pending pod is left to wait for a node', async () => {
    const stage = await Stage.set(lab(), { b: { cpu: '50m' } });
    await stage.scene.deployment('web', { on: stage.a });
    expect((await stage.drain('--deadline=20s')).code).toBe(0);
    expect(stage.oldPods('web')[0].leftBy).toBe('eviction');
    expect(await stage.nodesOf('web')).toEqual([undefined]);
    await stage.expectClean();
  });

  it('the policy can forbid the delete: the pod stays until its machine is really gone', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, startMs: 3_600_000 });
    await stage.scene.budget('web', { maxUnavailable: 0 });
    await stage.observe();
    const drain = stage.run('drain', stage.a.name, '--deadline=8s', stage.config({ drain: { deleteAtCutOff: false } }));
    await drain.shows('had not been told to stop when the deadline came');
    expect(stage.oldPods('web')[0].terminatingAt).toBeUndefined();
    await lab().kubelets.killNode(stage.a);
    expect((await drain).code).toBe(0);
    expect(stage.observer.workload('web').podsCreated).toBe(1);
    expect(await stage.nodesOf('web')).toEqual([stage.b.name]);
  });
});

describe.concurrent('a dead node (field report 27)', () => {
  it('is not waited for, whatever the grace period, and leaves its load balancers', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await scene.deployment('web', { on: a, startMs: 3_600_000, podSpec: { terminationGracePeriodSeconds: 604_800 } });
    await scene.service('web', { type: 'LoadBalancer' });
    await lab().kubelets.killNode(a);
    expect((await stage.drain()).code).toBe(0);
    expect(await stage.nodesOf('web')).not.toContain(a.name);
    expect((await scene.get('Node', a.name)).metadata.labels).toHaveProperty([
      'node.kubernetes.io/exclude-from-external-load-balancers',
    ]);
  });

  it.for(METHODS)('that is deleted in mid-surge (%s) ends the wait, and the replacement is kept', async (method) => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, startMs: 3_600_000 });
    await stage.scene.budget('web', { minAvailable: 1 });
    const drain = stage.drain(stage.config({ workloads: { method } }));
    await until(async () => (await stage.nodesOf('web')).includes(stage.b.name), 'the replacement to be placed');
    await lab().api.delete(pathOf('Node', undefined, stage.a.name));
    const { code, workflow } = await drain;
    expect([code, workflow.reason.code]).toEqual([0, 'machine-gone']);
    expect(await stage.nodesOf('web')).toEqual([stage.b.name]);
    await stage.expectClean();
  });
});

it('a handed-over pod that stops before its controller has noticed is handed back', async (context) => {
  const stage = await Stage.set(lab());
  await stage.scene.deployment('web', { on: stage.a, applyAs: 'gitops', stopMs: 600_000 });
  const thaw = lab().freezeControllers();
  context.onTestFinished(thaw);
  const owners: string[] = [];
  const watch = await lab().api.watch(stage.scene.path('Pod'), ({ object: { metadata } }) => {
    const owner = `${metadata.ownerReferences[0].kind}${metadata.deletionTimestamp ? ', stopping' : ''}`;
    if (owner !== owners.at(-1)) owners.push(owner);
  });
  await stage.drain('--deadline=12s').finally(() => watch.stop());
  expect(owners).toEqual(['ReplicaSet', 'Deployment', 'Deployment, stopping', 'ReplicaSet, stopping']);
  thaw();
  await stage.grows('web', 1);
});
