import { describe, expect, it } from 'vitest';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { idOf, Stage, useLab } from '../product/cluster.js';

const HOME = 'presurge-system';
const lab = useLab();

async function cleanup(...flags: string[]) {
  const { code, json } = await presurge(lab(), ['cleanup', '-o', 'json', ...flags]);
  const found = json.leftovers.map(({ type, state }) => `${type} ${state}`).sort();
  return { code, found, leftovers: json.leftovers };
}

/** Drains `a` up to where `web` is raised and `api` handed over. Their replacements never get Ready. */
async function midSurge() {
  const stage = await Stage.set(lab());
  const { scene, a } = stage;
  await Promise.all(['web', 'api'].map((name) => scene.deployment(name, { on: a, startMs: 600_000 })));
  await scene.budget('api', { maxUnavailable: 0 });
  await stage.observe();
  const drain = stage.run('drain', a.name);
  await until(async () => (await scene.pods('web')).length + (await scene.pods('api')).length === 4, 'both surges');
  const kill = async () => {
    drain.child.kill('SIGKILL');
    await drain;
  };
  return { stage, scene, kill };
}

const countOf = async ({ scene }: Stage) => (await scene.get('Deployment', 'web')).spec.replicas;
const settled = ({ scene }: Stage) =>
  until(async () => (await scene.pods('web')).length + (await scene.pods('api')).length === 2, 'the surges to go');

describe('cleanup, which sees the whole cluster', () => {
  it('leaves an open workflow alone, and undoes all of it once its record is gone', async () => {
    const { stage, scene, kill } = await midSurge();
    expect(await cleanup()).toMatchObject({ code: 0, found: ['node kept', 'pod kept', 'surge kept', 'workflow kept'] });
    expect((await presurge(lab(), ['install', '--remove'])).code).toBe(3);
    expect(await countOf(stage)).toBe(2);

    await kill();
    await lab().kubectl(['-n', HOME, 'delete', `configmap/${idOf(stage.a)}`]);
    const renewTime = new Date(Date.now() - 7_000).toISOString().replace('Z', '000Z');
    await lab().api.patch(pathOf('Lease', HOME, 'presurge'), { spec: { renewTime } });
    expect((await cleanup('--dry-run')).found).toEqual(['node undoable', 'pod undoable', 'surge undoable']);
    expect(await countOf(stage)).toBe(2);

    expect(await cleanup()).toMatchObject({ code: 0, found: ['node undone', 'pod undone', 'surge undone'] });
    expect(Date.now()).toBeGreaterThan(Date.parse(renewTime) + 10_000);
    await settled(stage);
    await stage.expectUnharmed('web', 'api');
    expect((await scene.get('Node', stage.a.name)).spec.unschedulable).toBeUndefined();
  });

  it("keeps a drained node cordoned, and never lifts someone else's cordon or taint", async () => {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    await stage.drain();
    const theirs = { key: 'theirs', effect: 'NoSchedule' };
    await scene.patch('Node', b.name, {
      metadata: {
        annotations: { 'presurge/workflow': 'wf-gone', 'presurge/cordoned': '' },
        labels: { 'node.kubernetes.io/exclude-from-external-load-balancers': 'presurge' },
      },
      spec: { unschedulable: true, taints: [theirs, { key: 'presurge/leaving', effect: 'NoSchedule' }] },
    });
    expect(await cleanup()).toMatchObject({ code: 0, found: ['node kept', 'node undone'] });
    expect((await scene.get('Node', a.name)).spec.unschedulable).toBe(true);
    const { metadata, spec } = await scene.get('Node', b.name);
    expect(spec).toMatchObject({ unschedulable: true, taints: [theirs] });
    expect(JSON.stringify([metadata.labels, metadata.annotations])).not.toContain('presurge');

    const record = pathOf('ConfigMap', HOME, idOf(a));
    const { data } = await lab().api.find(record);
    await lab().api.patch(record, { data: { 'record.json': '{"version":2}' } });
    expect(await cleanup()).toMatchObject({ code: 3, found: ['record manual'] });
    expect((await scene.get('Node', a.name)).spec.unschedulable).toBe(true);
    await lab().api.patch(record, { data });
    await stage.run('abort', idOf(a));
  });

  it('undoes the marks and guesses no count when the namespace went in mid-surge (field report 4)', async () => {
    const { stage, scene, kill } = await midSurge();
    await kill();
    const metadata = { name: 'presurge-guard-1', labels: { 'presurge/guard': 'true' } };
    await scene.create('PodDisruptionBudget', { metadata, spec: { minAvailable: 1 } });
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'other' };
    await scene.create('HorizontalPodAutoscaler', {
      metadata: { name: 'h' },
      spec: { scaleTargetRef, maxReplicas: 9 },
    });
    const kubectl = (...args: string[]) => lab().kubectl(['-n', scene.namespace, ...args]);
    await kubectl('patch', 'hpa/h', '--field-manager=presurge', '-p', '{"spec":{"minReplicas":4}}');
    await lab().kubectl(['delete', 'namespace', HOME, '--wait=false']);

    const { code, found, leftovers } = await cleanup();
    expect([code, found]).toEqual([3, ['count manual', 'count manual', 'guard undone', 'node undone', 'pod undone']]);
    expect(await countOf(stage)).toBe(2);
    expect(await lab().api.find(pathOf('Namespace', undefined, HOME))).toBeUndefined();

    for (const { fix } of leftovers.filter((each) => each.fix))
      await lab().kubectl(fix.replace('N', '1').replaceAll("'", '').split(' ').slice(1));
    expect(await cleanup()).toMatchObject({ code: 0, found: [] });
    expect((await scene.get('HorizontalPodAutoscaler', 'h')).spec.minReplicas).toBe(1);
    await settled(stage);
    await stage.expectUnharmed('web', 'api');

    await kubectl('patch', 'hpa/h', '--field-manager=presurge', '-p', '{"spec":{"minReplicas":4}}');
    expect(await cleanup('--accept-counts')).toMatchObject({ code: 0, found: ['count undone'] });
    expect((await scene.get('HorizontalPodAutoscaler', 'h')).spec.minReplicas).toBe(4);
    await stage.expectClean();
  });
});
