import { beforeEach, describe, expect, it } from 'vitest';
import { hookEvent, spotWarning } from '../lab/aws/events.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { endCommands } from '../product/cli.js';
import { editRecord, idOf, reaches, recordOf, Stage, setPolicy, startAfresh, useLab } from '../product/cluster.js';

const lab = useLab();

/** A drain that is waiting for a replacement that does not start yet. */
async function inMidSurge(method = 'replicas') {
  const stage = await Stage.withWeb(lab());
  const release = stage.hold('web');
  const drain = stage.run('drain', stage.a.name, stage.config({ workloads: { method } }));
  await stage.awaits('web', 'replacement-not-ready');
  return { stage, drain, release, id: idOf(stage.a) };
}

async function stuck() {
  const { stage, drain, release, id } = await inMidSurge();
  const lift = await stage.giveUpOn('web', 'replacement-not-ready');
  expect((await drain).code).toBe(3);
  await Promise.all([lift(), release()]);
  return { stage, id };
}

const nodeOf = (stage: Stage) => stage.scene.get('Node', stage.a.name);

describe.concurrent('drain', () => {
  it('in a pipe gives a line for each change on stderr, and the result on stdout', async () => {
    const stage = await Stage.withWeb(lab());
    const { code, stdout, stderr } = await stage.run('drain', `node/${stage.a.name}`, '--reason', 'kernel patch');
    expect(code).toBe(0);
    expect(stderr).toMatch(/manual notice by presurge \(kernel patch\).*cordon.*plan.*surge.*evict.*finish.*done/s);
    expect(stdout).toMatch(/done.*web.*replicas/s);
    expect(stdout + stderr).not.toContain('\u001b');
  });

  it('selects nodes by label, and again finds nothing left to do', async () => {
    const stage = await Stage.withWeb(lab(), { a: { labels: { retire: 'yes' } } });
    await stage.scene.node('c', { labels: { retire: 'yes' } });
    const args = ['drain', '-l', `${stage.scene.poolSelector},retire=yes`, '-o', 'json'];
    expect((await stage.run(...args)).json.workflows.map(({ state }: any) => state)).toEqual(['done', 'done']);
    expect((await stage.run(...args)).code).toBe(0);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(2);
  });

  it('drains a node again that someone has put back into service', async () => {
    const stage = await Stage.withWeb(lab());
    await stage.drain('--force');
    await stage.scene.uncordon(stage.a);
    await stage.scene.pod('bare', { on: stage.a });
    expect((await stage.drain()).workflow.reason.code).toBe('no-controller');
  });

  it('in observe mode records what it would do, changes nothing, and does not claim success', async () => {
    const stage = await Stage.withWeb(lab());
    const before = await nodeOf(stage);
    const { code, workflow, rows } = await stage.drain(stage.config({ mode: 'observe' }));
    expect([code, workflow.reason.code, rows.web.method]).toEqual([3, 'observed', 'replicas']);
    expect([await nodeOf(stage), stage.observer.workload('web').podsCreated]).toEqual([before, 0]);
  });

  it('with an observing policy file does not call off a drain that is under way', async () => {
    const { stage, drain, release, id } = await inMidSurge();
    const config = `--config=${stage.file('observe.yaml', 'mode: observe')}`;
    expect(await stage.run('drain', stage.a.name, config)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(id),
    });
    release();
    expect((await drain).code).toBe(0);
  });

  it('is undone when someone uncordons the node', async () => {
    const { stage, drain } = await inMidSurge();
    await stage.scene.uncordon(stage.a);
    expect(await drain).toMatchObject({ code: 3, stdout: expect.stringContaining('Someone uncordoned the node') });
    await stage.expectUnharmed('web');
    expect((await nodeOf(stage)).metadata.annotations).toBeUndefined();
  });

  it('is undone when someone lifts a cordon that was there first', async () => {
    const stage = await Stage.withWeb(lab());
    await stage.scene.cordon(stage.a);
    stage.hold('web');
    const drain = stage.drain();
    await stage.grows('web', 2);
    await stage.scene.uncordon(stage.a);
    expect((await drain).workflow.state).toBe('aborted');
    expect((await nodeOf(stage)).spec.unschedulable).toBeUndefined();
    await stage.expectUnharmed('web');
  });

  it('with its surge record deleted says that the baseline is lost, and guesses nothing (field report 4)', async () => {
    const { stage, drain, release } = await inMidSurge();
    const { metadata } = await stage.scene.get('Deployment', 'web');
    await lab().api.delete(pathOf('ConfigMap', 'presurge-system', `surge-${metadata.uid}`));
    await drain.shows('It does not guess');
    release();
    expect((await drain).stdout).toContain('kubectl scale');
    expect((await stage.scene.get('Deployment', 'web')).spec.replicas).toBe(2);
    expect(stage.observer.workload('web').lowestServing).toBe(1);
  });
});

describe.concurrent('emit', () => {
  it('reads an event as Windows saves it, and follows it to its end', async () => {
    const stage = await Stage.withWeb(lab());
    const text = `\uFEFF${JSON.stringify(spotWarning(stage.a.instanceId), undefined, 2).replaceAll('\n', '\r\n')}`;
    const { code, json } = await stage.run('emit', stage.file('event.json', text), '-o', 'json');
    expect([code, json.workflows[0]]).toMatchObject([0, { state: 'done', trigger: 'spot', node: stage.a.name }]);
    await stage.expectMoved('web');
  });

  it('drains for a hook that it was not told to complete, without calling AWS', async () => {
    const stage = await Stage.withWeb(lab());
    const event = hookEvent({ group: 'workers', name: 'theirs', instanceId: stage.a.instanceId });
    const { code, stderr } = await stage.run('emit', stage.file('event.json', JSON.stringify(event)));
    expect([code, stderr]).toEqual([0, expect.not.stringContaining('warning')]);
    await stage.expectMoved('web');
  });

  it("has nothing to do for another cluster's instance", async () => {
    const stage = await Stage.set(lab());
    const { code, stdout } = await stage.run(
      'emit',
      stage.file('event.json', JSON.stringify(spotWarning('i-0ffffffffffffffff'))),
    );
    expect([code, stdout]).toEqual([0, 'Nothing to do: i-0ffffffffffffffff is not a node of this cluster.\n']);
  });
});

describe.concurrent('status, replay and abort', () => {
  it('status says what is waited for, since when and until when, and --watch follows to the end', async () => {
    const { stage, drain, release, id } = await inMidSurge();
    const { code, json } = await stage.run('status', id, '-o', 'json');
    expect([code, json.workflows[0]]).toMatchObject([0, { state: 'running', step: 'await-ready' }]);
    expect(json.workflows[0].workloads).toMatchObject([
      {
        reason: { message: expect.stringContaining('ImagePullBackOff') },
        since: expect.any(String),
        until: expect.any(String),
      },
    ]);
    const watch = stage.run('status', stage.a.name, '--watch');
    await watch.shows('ImagePullBackOff');
    release();
    expect([(await drain).code, await watch]).toMatchObject([
      0,
      { code: 0, stdout: expect.stringContaining('1 pod moved') },
    ]);
  });

  it('status ID --watch claims no success when it is interrupted, or the workflow is aborted', async () => {
    const { stage, drain, id } = await inMidSurge();
    const [interrupted, patient] = [1, 2].map(() => stage.run('status', id, '--watch'));
    await Promise.all([interrupted, patient].map((watch) => watch.shows('ImagePullBackOff')));
    interrupted.child.kill('SIGINT');
    expect((await interrupted).code).toBe(130);
    await Promise.all([stage.run('abort', id), drain]);
    expect((await patient).code).toBe(3);
  });

  it('replay leaves a node alone that someone has put back into service', async () => {
    const { stage, id } = await stuck();
    await stage.scene.uncordon(stage.a);
    const { stderr, json } = await stage.run('replay', id, '-o', 'json');
    expect([stderr, json.workflows[0].reason.code]).toEqual([expect.stringContaining('back into service'), 'released']);
    expect([(await nodeOf(stage)).spec.unschedulable, await stage.nodesOf('web')]).toEqual([undefined, [stage.a.name]]);
  });

  it.for(['replay', 'abort'])('%s finishes an abort whose undo had failed, as an abort', async (command) => {
    const { stage, id } = await stuck();
    await editRecord(lab(), stage.a, ({ request, status }) => {
      Object.assign(request.notices[0], { withdrawnAt: Date.now(), aborted: true });
      request.abortedBy = 'presurge';
      status.verdict = { code: 'undo-failed', message: 'The undo was refused.' };
    });
    expect((await stage.run(command, id, '-o', 'json')).json.workflows[0].state).toBe('aborted');
    expect((await nodeOf(stage)).spec.unschedulable).toBeUndefined();
  });

  it('replay is safe to repeat, and --dry-run changes nothing', async () => {
    const { stage, id } = await stuck();
    const before = await recordOf(lab(), stage.a);
    expect((await stage.run('replay', stage.a.name, '--dry-run')).stdout).toContain(`replay ${id}`);
    expect((await recordOf(lab(), stage.a)).request).toEqual(before.request);
    expect((await stage.run('replay', id, '--reason', 'image fixed')).code).toBe(0);
    expect(await stage.run('replay', id)).toMatchObject({ code: 0, stdout: expect.stringContaining('it is done') });
    expect((await stage.run('status', id)).stdout).toContain('replayed by presurge (image fixed)');
    await stage.expectMoved('web');
  });

  it("replay never drains a new node that took the old one's name", async () => {
    const { stage, id } = await stuck();
    await lab().api.delete(pathOf('Node', undefined, stage.a.name));
    await lab().api.request('DELETE', `${stage.scene.path('Pod')}?gracePeriodSeconds=0`);
    await stage.scene.node('a');
    await stage.scene.deployment('newcomer', { on: stage.a });
    const { code, json } = await stage.run('replay', id, '-o', 'json');
    expect([code, json.workflows[0].reason.code]).toEqual([0, 'machine-gone']);
    expect([(await nodeOf(stage)).spec.unschedulable, await stage.nodesOf('newcomer')]).toEqual([
      undefined,
      [stage.a.name],
    ]);
  });

  it('replay takes a deadline that passed on a living node for planned work', async () => {
    const { stage, id } = await stuck();
    await editRecord(lab(), stage.a, ({ request }) => {
      request.notices = [
        { key: 'spot:1', trigger: 'spot', response: 'drain', at: Date.now() - 600_000, deadline: Date.now() - 480_000 },
      ];
    });
    const { code, json } = await stage.run('replay', id, '-o', 'json');
    expect([code, json.workflows[0].deadline]).toEqual([0, undefined]);
    await stage.expectMoved('web');
  });

  it.for(['replicas', 'handover'])(
    'abort undoes a surge (%s) and the cordon, and records who and why',
    async (method) => {
      const { stage, drain, id } = await inMidSurge(method);
      const { code, json } = await stage.run('abort', id, '--reason', 'wrong node', '-o', 'json');
      expect([code, json.remains, json.workflows[0].reason.message]).toEqual([
        0,
        [],
        'Aborted by presurge (wrong node).',
      ]);
      expect((await drain).code).toBe(3);
      await stage.expectUnharmed('web');
      const { spec, metadata } = await nodeOf(stage);
      expect([spec.unschedulable, metadata.annotations]).toEqual([undefined, undefined]);
    },
  );

  it("abort leaves someone else's cordon, and lists what remains", async () => {
    const stage = await Stage.withWeb(lab());
    await stage.scene.cordon(stage.a);
    await stage.drain();
    const { stdout } = await stage.run('abort', stage.a.name);
    expect(stdout).toMatch(/stays cordoned.*1 pod had already moved/s);
    const [{ unobserved }] = (await stage.run('report', stage.a.name, '-o', 'json')).json.workloads;
    expect(unobserved).not.toContainEqual(expect.objectContaining({ cause: 'between-runs' }));
    expect((await nodeOf(stage)).spec.unschedulable).toBe(true);
  });
});

describe('with no other process at work', () => {
  // A test that failed may have left its drain running.
  beforeEach(async () => {
    endCommands();
    await startAfresh(lab());
  });

  it('Ctrl-C says how to finish or undo, status calls the workflow stalled, and replay --all ends it', async () => {
    const { stage, drain, release, id } = await inMidSurge();
    drain.child.kill('SIGINT');
    expect(await drain).toMatchObject({
      code: 130,
      stderr: expect.stringMatching(`presurge replay ${id}\\n.*presurge abort ${id}`),
    });
    await editRecord(lab(), stage.a, ({ chain, status, request }) => {
      chain.dueAt = status.seenAt = request.log[0].at = Date.now() - 20_000;
    });
    expect(await stage.run('status', id)).toMatchObject({ code: 3, stdout: expect.stringContaining('stalled') });
    expect(await stage.run('replay', '--all')).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
    release();
    await stage.run('replay', '--all', '--yes');
    await stage.expectMoved('web');
  });

  it('a drain that was killed in mid-surge is finished by running it again', async () => {
    const { stage, drain, release } = await inMidSurge();
    drain.child.kill('SIGKILL');
    await drain;
    release();
    expect((await stage.drain()).code).toBe(0);
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(2);
  });

  it('pause holds a drain until resume', async () => {
    const stage = await Stage.withWeb(lab());
    await stage.run('pause', '--reason', 'freeze');
    const drain = stage.drain();
    await reaches(lab(), stage.a, 'queued', 'paused');
    expect((await stage.run('status')).stdout).toContain('paused by presurge (freeze)');
    expect((await nodeOf(stage)).spec.unschedulable).toBeUndefined();
    await stage.run('resume', '--reason', 'thaw');
    expect((await stage.run('status', '-o', 'json')).json.resumed.by).toBe('presurge (thaw)');
    expect((await drain).code).toBe(0);
    await stage.expectMoved('web');
  });

  it("the cluster's observe mode is a kill switch, also for a drain with its own policy file", async () => {
    const { stage, drain } = await inMidSurge();
    await setPolicy(lab(), { mode: 'observe' });
    expect((await drain).code).toBe(3);
    await stage.expectUnharmed('web');
    await until(async () => !(await nodeOf(stage)).spec.unschedulable, 'the cordon to be lifted');
  });

  it('observe mode holds outside the scope too, for a plan, a drain and a replay', async () => {
    await setPolicy(lab(), {});
    const { stage, id } = await stuck();
    await setPolicy(lab(), { scope: { nodes: 'no=such', observeNodes: stage.scene.poolSelector } });
    expect(await stage.run('replay', id)).toMatchObject({ code: 3, stdout: expect.stringContaining('observe mode') });
    expect((await recordOf(lab(), stage.a)).status.state).toBe('stuck');
    for (const command of ['plan', 'drain'])
      expect((await stage.run(command, stage.b.name, stage.config({}))).code).toBe(3);
    expect((await stage.scene.get('Node', stage.b.name)).spec.unschedulable).toBeUndefined();
  });

  it('an invalid policy refuses planned work by its line, and not a deadline', async () => {
    const stage = await Stage.withWeb(lab());
    await setPolicy(lab(), {});
    await stage.run('drain', stage.b.name).then(() => stage.run('abort', stage.b.name));
    await setPolicy(lab(), 'workloads:\n  maxSurg: 2\n');
    expect(await stage.run('drain', stage.a.name)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/line 2.*maxSurge/is),
    });
    expect(await recordOf(lab(), stage.a)).toBeUndefined();
    expect((await stage.drain('--deadline=120s')).code).toBe(0);
  });
});
