import { afterEach, expect, it } from 'vitest';
import { apart, SCRATCH } from '../inspection/shapes.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { endCommands } from '../product/cli.js';
import { reaches, recordOf, Stage, setPolicy, useLab } from '../product/cluster.js';

const lab = useLab();

// The policy and the cap are the whole cluster's, so each test has it to itself.
afterEach(async () => {
  endCommands();
  for (const { metadata } of await lab().api.list(pathOf('Node')))
    await lab().api.delete(pathOf('Node', undefined, metadata.name));
  await lab().kubectl(['-n', 'presurge-system', 'delete', 'lease', '--all']);
});

/** `a` holds one pod that its budget pins, and `b` is well used. */
async function pinned(policy: object = {}, web: object = {}) {
  await setPolicy(lab(), policy);
  const stage = await Stage.set(lab());
  await Promise.all([
    stage.scene.deployment('web', { on: stage.a, ...web }).then(() => stage.scene.budget('web', { minAvailable: 1 })),
    stage.scene.deployment('busy', { on: stage.b, cpu: '2500m' }),
  ]);
  await stage.observe();
  return stage;
}

async function listed(stage: Stage) {
  const { chosen, kept } = (await stage.run('reclaim', '--dry-run', '-o', 'json')).json;
  const short = (name: string) => name.slice(stage.scene.namespace.length + 1);
  return Object.fromEntries([
    ...chosen.map(({ name }: any) => [short(name), 'chosen']),
    ...kept.map(({ name, keptBy }: any) => [short(name), keptBy[0].code]),
  ]);
}

const isCordoned = async ({ scene, a }: Stage) => (await scene.get('Node', a.name)).spec.unschedulable === true;

it('asks first, then frees a node that a one-replica budget pins, and says that no sweep runs', async () => {
  const stage = await pinned();
  const unasked = await stage.run('reclaim');
  expect([unasked.code, unasked.stdout.includes(stage.a.name), await recordOf(lab(), stage.a)]).toEqual([
    2,
    true,
    undefined,
  ]);
  const { code, json, stderr } = await stage.run('reclaim', '--yes', '-o', 'json');
  expect([code, json.workflows.map(({ state }: any) => state)]).toEqual([0, ['done']]);
  expect(stderr).toContain('stays cordoned');
  await stage.expectMoved('web');
  expect(await isCordoned(stage)).toBe(true);
  await stage.scene.node('c');
  expect(await listed(stage)).toEqual({ c: 'reclaim-cap' });
});

it('takes only nodes that may go and whose pods all move with no gap', async () => {
  const roomy = { reclaim: { maxNodes: 20 }, nodes: { maxUnavailable: 20 } };
  const scope = {
    nodes: { matchExpressions: [{ key: 'other', operator: 'DoesNotExist' }] },
    observeNodes: { matchLabels: { trial: 'yes' } },
  };
  const stage = await pinned({ ...roomy, scope });
  const { scene, b } = stage;
  const holding = async (name: string, options: object) =>
    scene.deployment(name, { on: await scene.node(name), ...options });
  await Promise.all([
    scene.node('disabled', { annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' } }),
    scene.node('karpenter', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
    scene.node('other', { labels: { other: 'yes' } }),
    scene.node('trial', { labels: { trial: 'yes' } }),
    holding('scratch', { podSpec: SCRATCH }),
    holding('freed', {
      podSpec: SCRATCH,
      podAnnotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes': 'cache' },
    }),
    holding('recreate', { strategy: 'Recreate' }),
    holding('timed', { podAnnotations: { 'karpenter.sh/do-not-disrupt': '5m' } }),
    holding('custom', { podSpec: { schedulerName: 'volcano' } }),
    holding('zonal', { podSpec: apart('zonal', 'topology.kubernetes.io/zone') }),
  ]);
  expect(await listed(stage)).toEqual({
    ...{ a: 'chosen', freed: 'chosen', disabled: 'scale-down-disabled', karpenter: 'scale-down-disabled' },
    ...{ other: 'out-of-scope', trial: 'observed', scratch: 'local-storage', recreate: 'recreate-strategy' },
    ...{ timed: 'do-not-evict', custom: 'cannot-tell', zonal: 'old-pod-in-the-way' },
  });
  expect(await recordOf(lab(), b)).toBeUndefined();
});

it('counts chosen nodes as gone, and keeps to the caps and to a pause', async () => {
  const stage = await pinned({ reclaim: { maxNodes: 5 }, nodes: { maxUnavailable: 5 } }, { cpu: 1 });
  await stage.scene.deployment('api', { on: await stage.scene.node('c'), cpu: '1200m' });
  expect(await listed(stage)).toEqual({ a: 'chosen', c: 'room-contested' });
  await setPolicy(lab(), { reclaim: { maxNodes: 5 }, nodes: { maxUnavailable: 1 } });
  expect(await listed(stage)).toEqual({ a: 'chosen', c: 'node-cap' });
  await stage.run('pause');
  expect(await listed(stage)).toEqual({ a: 'paused', c: 'paused' });
  await stage.run('resume');
});

it('uncordons a node whose reclaim is stuck, and then leaves it alone', async () => {
  const stage = await pinned({ workloads: { surgeTimeout: '2s' } });
  lab().kubelets.breakImage(stage.scene.image('web'));
  expect((await stage.run('reclaim', '--yes')).code).toBe(3);
  expect(await isCordoned(stage)).toBe(false);
  await stage.expectUnharmed('web');
  expect(await listed(stage)).toEqual({ a: 'cooling-down' });
});

it.for([true, false])('with --wait, sees whether the autoscaler removes the node: %s', async (isRemoved) => {
  const stage = await pinned({ reclaim: { removalTimeout: isRemoved ? '5m' : '1s' } });
  const running = stage.run('reclaim', '--yes', '--wait');
  await running.shows('for the autoscaler');
  if (isRemoved) await lab().api.delete(pathOf('Node', undefined, stage.a.name));
  expect((await running).code).toBe(isRemoved ? 0 : 3);
  if (!isRemoved) expect(await isCordoned(stage)).toBe(false);
});

it('as a switch, lets a slow drain finish, uncordons a node that nobody removes and does not take it again', async () => {
  const stage = await pinned({}, { startMs: 5_000 });
  const since = lab().requests('presurge').length;
  const requests = (resource: string) =>
    lab()
      .requests('presurge')
      .slice(since)
      .filter((each) => each.resource === resource);
  const sweeps = () => requests('poddisruptionbudgets').length;
  const watching = stage.run('watch');
  await until(() => sweeps() > 0, 'a sweep with reclaim off');
  expect(requests('pods')).toEqual([]);
  await setPolicy(lab(), { reclaim: { enabled: true, removalTimeout: '1s' } });
  const { request } = await reaches(lab(), stage.a, 'done', 'released');
  await stage.expectMoved('web');
  expect(await isCordoned(stage)).toBe(false);
  const looks = requests('resourcequotas').length;
  await setPolicy(lab(), { reclaim: { enabled: true, removalTimeout: '2s' } });
  await until(() => requests('resourcequotas').length > looks, 'another look');
  const seen = sweeps();
  await until(() => sweeps() > seen + 1, 'the sweep after it');
  expect((await recordOf(lab(), stage.a)).request.revision).toBe(request.revision);
  watching.child.kill('SIGINT');
  expect((await watching).code).toBe(0);
});
