import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Lab, type Scene, startLab } from '../lab/lab.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { apart, SCRATCH } from './shapes.js';

// presurge is not installed here, and its user may only read.
let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
  const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }];
  await lab.api.create('/apis/rbac.authorization.k8s.io/v1/clusterroles', { metadata: { name: 'reader' }, rules });
  await lab.kubectl(['create', 'clusterrolebinding', 'reader', '--clusterrole=reader', '--group=presurge']);
});
afterAll(() => lab?.stop());

const run = (...args: string[]) => presurge(lab, args, { user: 'presurge' });

async function audit(scene: Scene, ...flags: string[]) {
  const { code, json } = await run('audit', '-l', scene.poolSelector, '-o', 'json', ...flags);
  const findings = json.groups.flatMap(({ code, severity, remedy, findings }: any) =>
    findings.map((each: any) => ({ ...each, remedy, brief: `${severity} ${code} ${each.subject.split('/')[1]}` })),
  );
  return { code, findings, briefs: findings.map(({ brief }: any) => brief) };
}

async function twoNodes() {
  const scene = await lab.scene();
  const [a, b] = await Promise.all([scene.node('a'), scene.node('b')]);
  return { scene, a, b };
}

describe.concurrent('audit', () => {
  it('reports all findings by code, each with a remedy', async () => {
    const { scene, a, b } = await twoNodes();
    const guarded = (name: string, options: object) =>
      scene.deployment(name, { on: a, ...options }).then(() => scene.budget(name, { maxUnavailable: 0 }));
    const annotations = { 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': 'ip' };
    await Promise.all([
      guarded('fine', {}),
      guarded('twice', { podAnnotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
      scene.budget('second', { app: 'twice', minAvailable: 1 }),
      scene.pod('bare', { on: b }).then(() => scene.budget('bare', { maxUnavailable: 1 })),
      scene
        .deployment('pair', { on: [a, b], podSpec: apart('pair') })
        .then(() => scene.budget('pair', { minAvailable: 2 })),
      guarded('small', { annotations: { 'presurge/min-pods': '2', 'presurge/setle': '5s' } }),
      guarded('front', {}),
      scene.service('front', { type: 'LoadBalancer', annotations }),
      guarded('huge', { cpu: 5 }),
      guarded('custom', { podSpec: { schedulerName: 'volcano' } }),
      guarded('raised', {}),
    ]);
    await lab.api.patch(scene.path('Deployment', 'raised'), { spec: { replicas: 2 } }, { fieldManager: 'presurge' });
    await until(async () => (await scene.get('PodDisruptionBudget', 'raised')).status.currentHealthy === 2, 'two pods');
    const { code, briefs, findings } = await audit(scene);
    expect(code).toBe(3);
    expect(briefs).toEqual(
      expect.arrayContaining([
        'blocker budgets-overlap twice',
        'blocker do-not-evict twice',
        'blocker no-controller bare',
        'blocker no-capacity huge',
        'blocker cannot-tell custom',
        'warning anti-affinity-full pair',
        'warning below-minimum small',
        'warning bad-annotation small',
        'warning no-readiness-gate front',
        'warning baseline-lost raised',
      ]),
    );
    expect(briefs.filter((brief: string) => /fine|blocker .* pair/.test(brief))).toEqual([]);
    expect(findings.filter(({ remedy }: any) => !remedy || remedy.includes('replay'))).toEqual([]);
    expect(findings.find(({ brief }: any) => brief.includes('affinity')).message).toContain('rollouts deadlock');
  });

  it('names a budget that cannot be computed', async () => {
    const { scene, a } = await twoNodes();
    await scene.job('batch', { on: a });
    await scene.budget('batch', { maxUnavailable: 1 });
    expect((await audit(scene)).briefs).toEqual(['blocker budget-uncomputable batch']);
  });

  it('only warns of what a new node would cure', async () => {
    const { scene, a, b } = await twoNodes();
    await scene.deployment('web', { on: [a, b], cpu: 3 });
    await scene.budget('web', { minAvailable: 2 });
    const { code, briefs, findings } = await audit(scene);
    expect([code, briefs, findings[0].nodes]).toEqual([0, ['warning no-capacity web'], [a.name, b.name]]);
    expect((await audit(scene, '--strict')).code).toBe(3);
  });

  it('prints commands that clear their findings', async ({ expect }) => {
    const { scene, a } = await twoNodes();
    await scene.deployment('web', { on: a, podSpec: SCRATCH, annotations: { 'presurge/min-pods': '2' } });
    await scene.deployment('db', { on: a, strategy: 'Recreate' });
    await scene.budget('db', { maxUnavailable: 1 });
    const { briefs, findings } = await audit(scene);
    expect(briefs.map((brief: string) => brief.slice('warning '.length))).toEqual([
      'below-minimum web',
      'local-storage web',
      'recreate-strategy db',
      'unguarded web',
    ]);
    for (const { change } of findings) {
      const words = change.split(' ').map((word: string) => word.replaceAll("'", ''));
      expect(await lab.kubectl(words.slice(1))).toMatchObject({ code: 0 });
    }
    await until(async () => {
      const { status } = await scene.get('Deployment', 'web');
      return status.updatedReplicas === 2 && status.replicas === 2 && status.readyReplicas === 2;
    }, 'the rollout');
    await expect.poll(async () => (await audit(scene)).briefs, { timeout: 30_000 }).toEqual(['warning unguarded db']);
  });
});

describe.concurrent('nodes', () => {
  it('shows a node that holds only DaemonSet pods as empty, and what keeps the others', async () => {
    const { scene, a } = await twoNodes();
    const c = await scene.node('c', {
      annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' },
    });
    await scene.daemonSet('agent', { cpu: '2520m' });
    await scene.deployment('web', { on: a, podSpec: SCRATCH });
    await scene.budget('web', { minAvailable: 1 });
    await scene.deployment('busy', { on: c, cpu: 1 });
    const { json } = await run('nodes', '-l', scene.poolSelector, '-o', 'json');
    expect(json.nodes.map(({ state, keptBy }: any) => [state, ...keptBy.map(({ code }: any) => code)])).toEqual([
      ['underused', 'local-storage', 'pinned-by-budget'],
      ['empty'],
      ['in-use', 'well-used', 'scale-down-disabled'],
    ]);
    expect((await run('nodes', '-l', scene.poolSelector)).stdout).toMatch(/-b +○ empty +63%\/0% +0%\/0% +0\n/);
  });
});

it('has written nothing, and needed no namespace of its own', async () => {
  const { scene, a } = await twoNodes();
  await scene.deployment('web', { on: a });
  expect((await run('plan', a.name)).code).toBe(0);
  expect((await run('reclaim', '--dry-run')).code).toBe(0);
  expect(new Set(lab.requests('presurge').map(({ verb }) => verb))).toEqual(new Set(['get', 'list']));
  expect(await lab.api.find(pathOf('Namespace', undefined, 'presurge-system'))).toBeUndefined();
  expect((await presurge(lab, ['audit'], { user: 'nobody' })).code).toBe(1);
});

it('fails an invalid policy, and names its line', async () => {
  const { scene } = await twoNodes();
  await lab
    .scene('presurge-system')
    .then((home) =>
      home.create('ConfigMap', { metadata: { name: 'presurge-policy' }, data: { 'policy.yaml': 'mode: loud' } }),
    );
  const { code, briefs, findings } = await audit(scene);
  expect([code, briefs]).toEqual([3, ['blocker policy-invalid presurge-policy']]);
  expect(findings[0].message).toMatch(/line 1/i);
});
