import { describe, expect, it } from 'vitest';
import { until } from '../lab/until.js';
import { Stage, useLab } from '../product/cluster.js';
import { apart } from './shapes.js';

const lab = useLab();

async function plan(stage: Stage, ...flags: string[]) {
  const { code, json } = await stage.run('plan', stage.a.name, '-o', 'json', ...flags);
  const rows = Object.fromEntries(json.workloads.map((row: any) => [row.name, row]));
  const brief = Object.fromEntries(json.workloads.map((row: any) => [row.name, `${row.outcome} ${row.reason.code}`]));
  return { code, json, rows, brief };
}

describe.concurrent('plan', () => {
  it('gives the method and the waves, and fails on a gap only when strict', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await Promise.all([
      scene.deployment('web', { on: a, replicas: 5, strategy: { rollingUpdate: { maxSurge: 2 } } }),
      scene.deployment('api', { on: a }).then(() => scene.budget('api', { maxUnavailable: 0 })),
      scene.deployment('db', { on: a, strategy: 'Recreate' }),
      scene.daemonSet('agent'),
    ]);
    const { code, rows, brief } = await plan(stage);
    expect(brief).toEqual({ web: 'moves count-is-free', api: 'moves budget-form', db: 'gap recreate-strategy' });
    expect([code, rows.web.method, rows.web.waves, rows.api.method]).toEqual([0, 'replicas', 3, 'handover']);
    expect(rows.db.remedy).toContain('RollingUpdate');
    expect((await plan(stage, '--strict')).code).toBe(3);
    expect((await plan(stage, '--deadline=2m')).rows.web.waves).toBe(1);
    expect((await plan(stage, stage.config({ workloads: { method: 'evict' } }))).brief.web).toBe('gap opted-out');
  });

  it('names every blocker, and what --force and a deadline make of it', async () => {
    const stage = await Stage.set(lab());
    const { scene, a } = stage;
    await Promise.all([
      scene.pod('bare', { on: a }),
      scene.deployment('pinned', { on: a, podAnnotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
      scene.deployment('huge', { on: a, cpu: 5 }),
      scene.statefulSet('store', { on: a }).then(() => scene.budget('store', { minAvailable: 1 })),
      scene.job('batch', { on: a }),
    ]);
    const { code, brief } = await plan(stage);
    expect(code).toBe(3);
    expect(brief).toEqual({
      bare: 'blocked no-controller',
      pinned: 'blocked do-not-evict',
      huge: 'blocked no-capacity',
      store: 'blocked budget-unsatisfiable',
      batch: 'gap awaiting-job',
    });
    const forced = (await plan(stage, '--force')).brief;
    expect(forced).toMatchObject({ bare: 'gap not-replaced', pinned: 'moves count-is-free', huge: brief.huge });
    const urgent = await plan(stage, '--deadline=2m');
    expect(urgent.brief).toMatchObject({ pinned: 'moves do-not-evict', huge: 'gap no-capacity' });
    expect(urgent.json.workloads.every((row: any) => row.atCutOff)).toBe(true);
    const noDeleting = stage.config({ drain: { deleteAtCutOff: false } });
    expect((await plan(stage, '--deadline=2m', noDeleting)).brief.store).toBe(brief.store);
  });

  it('forecasts the fallback eviction only where another pod serves', async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    await scene.node('c', { zone: 'eu-west-1b', taints: [{ key: 'gpu', effect: 'NoSchedule' }] });
    await scene.deployment('pair', { on: [a, b], podSpec: apart('pair') });
    await scene.deployment('lone', { on: a, podSpec: apart('lone', 'topology.kubernetes.io/zone') });
    const { brief, rows } = await plan(stage);
    expect(brief).toEqual({ pair: 'gap old-pod-in-the-way', lone: 'blocked old-pod-in-the-way' });
    expect(rows.pair.reason.message).toContain('stays Pending');
  });

  it('never passes what it cannot tell', async () => {
    const stage = await Stage.set(lab(), { a: { cpu: 8 } });
    const { scene, a } = stage;
    await Promise.all([
      scene.deployment('custom', { on: a, podSpec: { schedulerName: 'volcano' } }),
      scene.deployment('one', { on: a, cpu: 3 }),
      scene.deployment('other', { on: a, cpu: 2 }),
    ]);
    const { code, json, brief } = await plan(stage);
    expect([code, json.outcome]).toEqual([3, 'unknown']);
    expect(brief).toEqual({ custom: 'unknown cannot-tell', one: 'unknown room-contested', other: brief.one });
  });

  it('sees that a budget is used up by a sick pod elsewhere', async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    await scene.deployment('web', { on: [a, b] });
    await scene.budget('web', { minAvailable: 2 });
    await lab().kubelets.setReady((await scene.podsOn(b))[0], false);
    await until(async () => (await scene.get('PodDisruptionBudget', 'web')).status.currentHealthy === 1, 'the budget');
    expect((await plan(stage)).brief).toEqual({ web: 'blocked awaiting-budget' });
  });

  it('counts all the named nodes as gone, and says when observe mode would hold the drain', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a });
    expect((await plan(stage, stage.b.name)).brief).toEqual({ web: 'blocked no-capacity' });
    const { code, json, brief } = await plan(stage, stage.config({ mode: 'observe' }));
    expect([code, json.holds[0].code, brief.web]).toEqual([3, 'observed', 'moves count-is-free']);
    expect((await stage.run('plan')).code).toBe(2);
    expect((await stage.run('plan', 'no-such-node')).code).toBe(2);
  });
});
