import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { idOf, recordOf, Stage, useLab } from '../product/cluster.js';
import { hostile } from './builders.js';

const lab = useLab();
/** presurge and the observer each see a change a little after it happens, and more so on a busy machine. */
const SLACK_SECONDS = 1.5;

async function report(stage: Stage) {
  const { code, json } = await stage.run('report', stage.a.name, '-o', 'json');
  await stage.observer.caughtUp();
  expect(code).toBe(0);
  return { ...json, rows: Object.fromEntries(json.workloads.map((row: any) => [row.name, row])) };
}

function expectNear(actual: number, expected: number) {
  expect(Math.abs(actual - expected), `${actual} against ${expected}`).toBeLessThan(SLACK_SECONDS);
}

function surging(stage: Stage) {
  const isSurging = async () => (await recordOf(lab(), stage.a))?.status.moves[0]?.receipt.current?.[2] === 2;
  return until(isSurging, 'the surge to be recorded');
}

describe('the report agrees with the observer', () => {
  it('on a clean surge', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: [stage.a, stage.b], startMs: 4_000 });
    await stage.scene.job('export', { on: stage.a });
    await stage.drain('--force');
    const { rows, final } = await report(stage);
    const seen = stage.observer.workload('web');
    expect([final, seen.lowestServing]).toEqual([true, 2]);
    expect(rows.web).toMatchObject({ result: 'held', lowestServing: 2, secondsBelow: 0, secondsUnobserved: 0 });
    expectNear(rows.web.extraPodSeconds, seen.extraPodSeconds);
    expect(rows.web.stepSeconds['await-ready']).toBeGreaterThan(4 - SLACK_SECONDS);
    expect(rows.web.pods.filter(({ old }: any) => old)).toMatchObject([{ name: stage.oldPods('web')[0]?.name }]);
    expect(rows.export).toMatchObject({ result: 'not-replaced', count: 0, extraPodSeconds: 0, secondsBelow: 0 });
  });

  it('on the gaps of Recreate workloads, one that ends and one that outlasts the workflow', async () => {
    const stage = await Stage.set(lab());
    await Promise.all([
      stage.scene.deployment('db', { on: stage.a, strategy: 'Recreate', startMs: 3_500 }),
      stage.scene.deployment('slow', { on: stage.a, strategy: 'Recreate', startMs: 600_000 }),
      stage.scene.deployment('web', { on: stage.a, startMs: 8_000 }),
    ]);
    await stage.drain();
    const { rows, to } = await report(stage);
    expect(rows.db).toMatchObject({ result: 'below', lowestServing: 0, belowAtEnd: false, extraPodSeconds: 0 });
    expectNear(rows.db.secondsBelow, stage.observer.workload('db').secondsBelowInitial);
    expect(rows.slow).toMatchObject({ result: 'below', lowestServing: 0, belowAtEnd: true });
    expectNear(rows.slow.secondsBelow, (Date.parse(to) - Number(stage.oldPods('slow')[0]?.terminatingAt)) / 1000);
    expect(stage.observer.workload('slow').serving).toBe(0);
  });

  it('on a drain killed in mid-surge, and does not pass the outage that it missed', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a });
    const release = stage.hold('web');
    const [old] = await stage.scene.pods('web');
    await stage.observe();
    const killed = stage.run('drain', stage.a.name);
    await surging(stage);
    killed.child.kill('SIGKILL');
    await killed;
    const killedAt = Date.now();
    await lab().kubelets.setReady(old, false);
    await until(() => stage.observer.workload('web').lowestServing === 0, 'the outage');
    await lab().kubelets.setReady(old, true);
    release();
    await until(() => stage.observer.workload('web').serving === 2, 'the replacement to serve');
    expect(await report(stage)).toMatchObject({ state: 'running', final: false });
    const restartedAt = Date.now();
    expect((await stage.drain()).code).toBe(0);
    const { web } = (await report(stage)).rows;
    expect(web).toMatchObject({ result: 'unknown', secondsBelow: 0, unobserved: [{ cause: 'no-process' }] });
    expect(Date.parse(web.unobserved[0].from)).toBeLessThan(killedAt + SLACK_SECONDS * 1000);
    expect(Date.parse(web.unobserved[0].to)).toBeGreaterThan(restartedAt - SLACK_SECONDS * 1000);
    // The one extra pod ran all through the gap.
    expectNear(web.extraPodSeconds + web.secondsUnobserved, stage.observer.workload('web').extraPodSeconds);
  });

  it('on the time between getting stuck and a replay', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, podAnnotations: { 'karpenter.sh/do-not-disrupt': 'true' } });
    const { workflow } = await stage.drain();
    expect(workflow.state).toBe('stuck');
    const [pod] = await stage.scene.pods('web');
    await stage.scene.patch('Pod', pod.metadata.name, {
      metadata: { annotations: { 'karpenter.sh/do-not-disrupt': null } },
    });
    expect((await stage.run('replay', workflow.id)).code).toBe(0);
    const { web } = (await report(stage)).rows;
    expect(web.result).toBe('unknown');
    expect(web.unobserved[0]).toMatchObject({ cause: 'between-runs', from: workflow.endedAt });
  });
});

describe('the command', () => {
  it('keeps a hostile record as text, and refuses what it cannot find or write', async () => {
    const stage = await Stage.set(lab());
    const id = idOf(stage.a);
    const data = { 'record.json': JSON.stringify(hostile()) };
    await lab().api.create(pathOf('ConfigMap', 'presurge-system'), { metadata: { name: id }, data });
    const path = stage.file('report.html', '');
    const [text, json, unwritable, unknown] = await Promise.all([
      stage.run('report', id, '--html', path),
      stage.run('report', id, '-o', 'json'),
      stage.run('report', id, '--html', `${path}/below`),
      stage.run('report', 'no-such-node', '--html', `${path}.2`),
    ]);
    expect([text.code, json.code, unwritable.code, unknown.code]).toEqual([0, 0, 2, 2]);
    expect(text.stdout).toContain('<img src=x');
    expect(json.json.node).toBe(hostile().node.name);
    expect((text.stdout + json.stdout).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(readFileSync(path, 'utf8')).toContain('&#60;img src=x');
    expect([unwritable.stdout, unwritable.stderr]).toEqual(['', expect.stringContaining('Cannot write')]);
    expect([existsSync(`${path}.2`), unknown.stderr]).toEqual([false, expect.stringContaining('no workflow')]);
  });
});
