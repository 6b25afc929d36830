import { beforeEach, describe, expect, it, type TestContext } from 'vitest';
import { evict, occupantsOf } from '../lab/actors/draining.js';
import { type NodegroupOptions, startNodegroup } from '../lab/actors/nodegroup.js';
import { nodegroupUpdate } from '../lab/aws/events.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { editRecord, reaches, recordOf, setPolicy, startAfresh, useCloud } from '../product/cluster.js';
import { leftoversIn } from '../product/leftovers.js';

const cloud = useCloud();
const SEEDS = (process.env.UPGRADE_SEEDS ?? '1,2,3').split(',').map(Number);

beforeEach(() => startAfresh(cloud().lab));

/** A node group with, in turn on its nodes, an app with no budget, one under minAvailable 1 and one under maxUnavailable 0. */
async function setUp({ onTestFinished }: TestContext, options: NodegroupOptions) {
  const { lab } = cloud();
  const scene = await lab.scene();
  const group = await startNodegroup(cloud(), scene, { limitMs: 60_000, bootMs: 200, pauseMs: 50, ...options });
  const old = [...group.nodes];
  let isSweeping = true;
  let sweeps: Promise<unknown> = Promise.resolve();
  onTestFinished(async () => {
    isSweeping = false;
    await Promise.all([group.stop(), sweeps]);
    await lab.api.request('DELETE', `${pathOf('Node')}?labelSelector=${scene.poolSelector}`);
  });
  const budgets = [undefined, { minAvailable: 1 }, { maxUnavailable: 0 }];
  const apps = await Promise.all(
    old.map(async (node, index) => {
      await scene.deployment(`app-${index}`, { on: node, cpu: '500m' });
      const limits = budgets[index % 3];
      if (limits) await scene.budget(`app-${index}`, limits);
      return `app-${index}`;
    }),
  );
  const guards = async () =>
    (await scene.list('PodDisruptionBudget')).filter(({ metadata }) => metadata.labels?.['presurge/guard']);
  /** Sweeps as often, against the shortened times, as the schedule would. */
  const keepSweeping = () => {
    const pause = () => new Promise((resolve) => setTimeout(resolve, 1_000));
    sweeps = until(
      async () => !isSweeping || void (await cloud().stack.sweep().then(pause)),
      'the test to end',
      600_000,
    );
  };
  const expectTidy = async () => {
    await until(async () => (await leftoversIn(lab, scene.namespace)).length === 0, 'every guard and surge to be gone');
    const isMarked = ({ metadata, spec }: any) => metadata.annotations?.['presurge/workflow'] || spec.taints;
    await until(async () => !(await scene.list('Node')).some(isMarked), "presurge's marks to be off the nodes");
  };
  return { scene, group, old, apps, guards, keepSweeping, expectTidy };
}

function expectNoLoss(observer: any, apps: string[]) {
  const lowest = apps.map((app) => [app, observer.workload(app).lowestServing]);
  expect(lowest).toEqual(apps.map((app) => [app, observer.workload(app).initialServing]));
}

describe('a managed node group update', () => {
  it.for(SEEDS)(
    'of twelve nodes passes with no capacity lost, and moves no pod onto an old node (seed %i, field report 40)',
    async (seed, context) => {
      const { lab, stack } = cloud();
      await setPolicy(lab, { guards: { capacityWait: '30s' } });
      // Room for three pods a node: most nodes cannot move before EKS has replaced others, and not every spare fits.
      const { scene, group, old, apps, guards, keepSweeping, expectTidy } = await setUp(context, {
        nodes: 12,
        seed,
        maxUnavailable: seed,
        bootMs: 1_000,
        node: { cpu: '1600m' },
      });
      await scene.deployment('web', { on: old.slice(0, 6), cpu: '10m' });
      const observer = await scene.observe();
      const begin = group.delayStart();
      const update = group.update();
      // The second seed has no trail: the sweep has to find the update.
      if (seed === 2) await stack.sweep();
      else await stack.send(nodegroupUpdate(group.name, update.id));
      await until(async () => (await guards()).length === 5, 'the guards');
      keepSweeping();
      begin();
      expect((await group.finished()).status).toBe('Successful');
      await expectTidy();
      await observer.caughtUp();
      expectNoLoss(observer, [...apps, 'web']);
      const names = new Set(old.map(({ name }) => name));
      expect(observer.pods().filter(({ node }) => names.has(node ?? ''))).toHaveLength(18);
      expect((await lab.api.list(scene.path('Deployment'))).map(({ spec }) => spec.replicas)).toEqual([
        ...apps.map(() => 1),
        6,
      ]);
    },
    240_000,
  );

  it('started by presurge upgrade has its guards first, and loses nothing of workloads whose own budgets have room', async (context) => {
    const { lab, aws } = cloud();
    const { scene, group, old, apps, guards, expectTidy } = await setUp(context, { nodes: 3, pauseMs: 4_000 });
    const exposed = { one: { maxUnavailable: 1 }, share: { maxUnavailable: '40%' }, fixed: { minAvailable: 2 } };
    for (const [app, limits] of Object.entries(exposed)) {
      await scene.deployment(app, { on: old, cpu: '10m', annotations: { 'presurge/max-surge': '3' } });
      await scene.budget(app, limits);
    }
    // Only a budget that follows the count can make EKS wait for a spare that is still starting.
    const slow = ['one', 'share'].map((app) => scene.image(app));
    for (const image of slow) lab.kubelets.breakImage(image);
    const observer = await scene.observe();
    const begin = group.delayStart();
    const upgrade = presurge(lab, ['upgrade', group.name, '--cluster', 'demo', '-o', 'json'], { env: aws.env });
    await until(() => aws.eks.nodegroup(group.name).updates.length, 'the update to be started');
    expect(await guards()).toHaveLength(1);
    const isClosed = async (app: string) => (await scene.get('PodDisruptionBudget', app)).status.desiredHealthy >= 3;
    await until(async () => (await isClosed('one')) && isClosed('share'), 'the budgets to close');
    await until(() => observer.workload('fixed').serving > 3, 'the spare');
    begin();
    const isEvicted = ({ node, terminatingAt }: any) => terminatingAt && old.some(({ name }) => name === node);
    await until(() => observer.pods('fixed').some(isEvicted), 'the first eviction');
    for (const image of slow) lab.kubelets.fixImage(image);
    const { code, json } = await upgrade;
    expect([code, json.update.status]).toEqual([0, 'Successful']);
    await expectTidy();
    expectNoLoss(observer, [...apps, 'one', 'share']);
    const counts = (await scene.list('Deployment')).filter(({ metadata }) => metadata.name in exposed);
    expect(counts.map(({ spec }) => spec.replicas)).toEqual([3, 3, 3]);
  });

  it.for([
    [
      'under MINIMAL, where replacements have no room',
      { strategy: 'MINIMAL' },
      { guards: { capacityWait: '1s' } },
      false,
    ],
    ['whose replacements never start', {}, { guards: { limit: '10s' } }, true],
  ] as const)('%s is not failed by a guard', async ([, options, policy, isHeld], context) => {
    const { lab, stack } = cloud();
    await setPolicy(lab, policy);
    const { scene, group, old, guards, keepSweeping, expectTidy } = await setUp(context, {
      nodes: 1,
      scaleDown: 'emptiest',
      ...options,
    });
    await scene.deployment('exposed', { on: old[0], cpu: '10m' });
    await scene.budget('exposed', { maxUnavailable: 1 });
    if (isHeld) for (const app of ['app-0', 'exposed']) lab.kubelets.breakImage(scene.image(app));
    const begin = group.delayStart();
    await stack.send(nodegroupUpdate(group.name, group.update().id));
    await until(async () => (await guards()).length === 1, 'the guard');
    begin();
    expect((await group.finished()).status).toBe('Successful');
    keepSweeping();
    await expectTidy();
  });

  it.for(['Cancelled', 'Failed'])(
    'that is %s leaves no guard, surge, taint or cordon of ours',
    async (status, context) => {
      const { aws, lab, stack } = cloud();
      const { scene, group, old, apps, keepSweeping, expectTidy } = await setUp(context, { nodes: 3 });
      for (const app of apps) lab.kubelets.breakImage(scene.image(app));
      const observer = await scene.observe();
      group.delayStart();
      await stack.send(nodegroupUpdate(group.name, group.update().id));
      await group.launch('eu-west-1a');
      await until(() => observer.workloads().filter(({ peakPods }) => peakPods > 1).length === 3, 'the surges');
      // As EKS would leave it. It is no reason for an assist.
      const open = (await scene.list('Node'))
        .filter(({ spec }) => !spec.unschedulable)
        .map(({ metadata }) => metadata.name);
      const left = old.findLast(({ name }) => open.includes(name));
      await scene.cordon(left);
      aws.eks.finishUpdate(group.name, status as 'Failed');
      keepSweeping();
      await expectTidy();
      await stack.sweep();
      const cordoned = (await scene.list('Node')).filter(({ spec }) => spec.unschedulable);
      expect(cordoned.map(({ metadata }) => metadata.name)).toEqual([left.name]);
      expect((await recordOf(lab, left)).request.notices.filter(({ withdrawnAt }) => !withdrawnAt)).toEqual([]);
      await reaches(lab, old[0], 'done', 'released');
      expectNoLoss(observer, apps);
    },
  );

  it('leaves EKS nothing to evict once a serving spare is withdrawn, however far the controllers lag', async (context) => {
    const { lab, stack } = cloud();
    const { scene, group, old, apps } = await setUp(context, { nodes: 3, node: { cpu: '1600m' } });
    await presurge(lab, ['pause']);
    context.onTestFinished(async () => void (await presurge(lab, ['resume'])));
    // Its spare fits nowhere, so the others take turns.
    const onlyThere = { nodeSelector: { 'kubernetes.io/hostname': old[0].name } };
    await scene.deployment('big', { on: old[0], cpu: '900m', podSpec: onlyThere });
    await scene.budget('big', { maxUnavailable: 1 });
    const pods = (await Promise.all(old.map(({ name }) => occupantsOf(lab, name))))
      .flat()
      .filter(({ metadata }) => apps.includes(metadata.labels.app));
    const evictable = async () =>
      (await Promise.all(pods.map((pod) => evict(lab, pod, { dryRun: true })))).filter(Boolean).length;
    const observer = await scene.observe();
    group.delayStart();
    const update = group.update();
    await group.launch('eu-west-1a');
    await stack.send(nodegroupUpdate(group.name, update.id));
    const lacksRoom = async () => (await recordOf(lab, old[0]))?.status.moves.some(({ pendingSince }) => pendingSince);
    await until(lacksRoom, 'the big spare to find no room');
    const spared = ['app-1', 'app-2'];
    await until(() => spared.every((app) => observer.workload(app).serving === 2), 'the spares');
    await until(async () => (await evictable()) === 2, 'the budgets to count the spares');
    const thaw = lab.freezeControllers();
    try {
      await setPolicy(lab, { guards: { capacityWait: '40s' } });
      await until(async () => (await evictable()) === 0, 'the budgets to stop offering the spares');
    } finally {
      thaw();
    }
    const isTakenBack = async (app: string) => (await scene.pods(app)).length === 1;
    await until(async () => (await isTakenBack('app-1')) && isTakenBack('app-2'), 'the spares to be gone');
    await observer.caughtUp();
    expectNoLoss(observer, apps);
  });

  it('holds EKS until a replacement has been Ready for minReadySeconds', async (context) => {
    const { stack } = cloud();
    const { scene, group, old, guards, keepSweeping, expectTidy } = await setUp(context, {
      nodes: 1,
      scaleDown: 'emptiest',
    });
    await scene.deployment('warming', { on: old[0], cpu: '10m', spec: { minReadySeconds: 3 } });
    const observer = await scene.observe();
    const begin = group.delayStart();
    await stack.send(nodegroupUpdate(group.name, group.update().id));
    await until(async () => (await guards()).length === 2, 'the guards');
    // The sweep is what guards the new nodes, one of which EKS removes at the end.
    keepSweeping();
    begin();
    expect((await group.finished()).status).toBe('Successful');
    await expectTidy();
    expect(observer.workload('warming').lowestServing).toBe(1);
  });

  it('is not started by presurge upgrade in observe mode', async (context) => {
    const { lab, aws } = cloud();
    await setPolicy(lab, { mode: 'observe' });
    const { group } = await setUp(context, { nodes: 1 });
    const { code, stderr } = await presurge(lab, ['upgrade', group.name, '--cluster', 'demo'], { env: aws.env });
    expect([code, stderr, aws.eks.nodegroup(group.name).updates]).toEqual([2, expect.stringContaining('observe'), []]);
  });

  it('loses its guards to Ctrl-C when no stack follows it, and gets them back from a second run', async (context) => {
    const { lab, aws } = cloud();
    const { group, guards } = await setUp(context, { nodes: 1 });
    group.delayStart();
    for (const sign of [/Setting guards.*the update began/s, /Joining the update.*upgrade notice/s]) {
      const upgrade = presurge(lab, ['upgrade', group.name, '--cluster', 'demo'], { env: aws.env });
      await upgrade.shows(sign);
      await until(async () => (await guards()).length === 1, 'the guard');
      upgrade.child.kill('SIGINT');
      expect([(await upgrade).code, await guards()]).toEqual([130, []]);
    }
  });

  it('closes no old node before a new one is there, and takes the most exposed first', async (context) => {
    const { lab, aws, stack } = cloud();
    const { scene, group, old, guards } = await setUp(context, { nodes: 4 });
    await scene.deployment('web', { on: [old[2], old[2]], cpu: '10m' });
    await scene.budget('web', { maxUnavailable: 1 });
    await presurge(lab, ['drain', old[0].name]);
    group.delayStart();
    await stack.send(nodegroupUpdate(group.name, group.update().id));
    await Promise.all(old.slice(1).map((node) => reaches(lab, node, 'queued', 'awaiting-upgrade')));
    const effects = (await scene.list('Node')).flatMap(({ spec }) => spec.taints ?? []).map(({ effect }) => effect);
    expect(effects).not.toContain('NoSchedule');
    await editRecord(lab, old[1], ({ request }) => {
      request.notices[0].expiresAt = Date.now() + 600_000;
    });
    await stack.sweep();
    expect((await recordOf(lab, old[1])).request.notices[0].expiresAt).toBeGreaterThan(Date.now() + 3_600_000);
    await group.launch('eu-west-1a');
    const records = await Promise.all(old.slice(1).map((node) => reaches(lab, node, 'done')));
    expect(records.sort((a, b) => a.status.startedAt - b.status.startedAt)[0].node.name).toBe(old[2].name);
    aws.eks.finishUpdate(group.name, 'Cancelled');
    await stack.sweep();
    await until(async () => (await guards()).length === 0, 'the guards to go');
  });

  it('is not started by presurge upgrade while the audit finds a blocker', async (context) => {
    const { lab, aws } = cloud();
    const { scene, group, old, guards } = await setUp(context, { nodes: 1 });
    await scene.statefulSet('db', { on: old[0] });
    await scene.budget('db', { maxUnavailable: 0 });
    const { code, stdout } = await presurge(lab, ['upgrade', group.name, '--cluster', 'demo'], { env: aws.env });
    expect([code, stdout]).toEqual([3, expect.stringContaining('budget-unsatisfiable')]);
    expect([aws.eks.nodegroup(group.name).updates, await guards(), await recordOf(lab, old[0])]).toEqual([
      [],
      [],
      undefined,
    ]);
  });

  it('of another cluster is none of our business', async () => {
    const { aws, stack } = cloud();
    const calls = aws.callsTo('eks:DescribeUpdate').length;
    await stack.send(nodegroupUpdate('general', 'update-1', { cluster: 'other' }));
    await until(
      () => stack.logs.some((line: any) => line.message?.includes('about the cluster other')),
      'the event to be dropped',
    );
    expect(aws.callsTo('eks:DescribeUpdate')).toHaveLength(calls);
  });
});
