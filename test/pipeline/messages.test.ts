import { describe, expect, it, onTestFinished } from 'vitest';
import { messageFor } from '../../shared/workflows/message.js';
import { newWorkflow } from '../../shared/workflows/request.js';
import { healthEvent, nodegroupUpdate, spotWarning } from '../lab/aws/events.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { apiOutage, idOf, reaches, recordOf, Stage, useCloud } from '../product/cluster.js';

const cloud = useCloud({ visibilityFactor: 0.05 });

const asBatch = (...bodies: unknown[]) => ({
  Records: bodies.map((body, index) => ({
    messageId: `m${index}`,
    body: typeof body === 'string' ? body : JSON.stringify(body),
  })),
});
const deadLetters = async () => (await cloud().stack.queue('deadLetter').messages()).map(({ body }) => body);
const withStack = (...args: string[]) =>
  presurge(cloud().lab, [...args, '--stack', cloud().stack.name], { env: cloud().aws.env });
const stepMessage = (stage: Stage, fields: object) => ({
  ...{ version: 1, kind: 'workflow', id: idOf(stage.a), node: { name: stage.a.name, uid: stage.a.uid } },
  ...{ step: 'cordon', sequence: 1, faults: 0, hooks: [], ...fields },
});
const oneReplica = () => Stage.withWeb(cloud().lab);

describe('a message that cannot be handled', () => {
  it('ends in the dead-letter queue, and its batch goes on', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    const [broken, later] = ['{"detail-type": ', '{"version":2,"kind":"workflow"}'];
    expect(await stack.invoke('intake', asBatch(broken, spotWarning(stage.a.instanceId)))).toEqual({
      batchItemFailures: [],
    });
    expect(await stack.invoke('step', asBatch(later))).toEqual({ batchItemFailures: [] });
    await reaches(lab, stage.a, 'done');
    expect(await deadLetters()).toEqual(expect.arrayContaining([broken, later]));
    const { json } = await withStack('status', '-o', 'json');
    expect(json.deadLetters.map(({ reason }: any) => reason).join()).toMatch(/from a later presurge/);
  });

  it('is the only one of its batch to come back when it cannot even be parked', async () => {
    const { aws, stack } = cloud();
    const mend = aws.down('sqs:SendMessage');
    const result = await stack
      .invoke('intake', asBatch({ 'detail-type': 'Other', source: 'aws.s3' }, 'not json'))
      .finally(mend);
    expect(result).toEqual({ batchItemFailures: [{ itemIdentifier: 'm1' }] });
  });
});

describe('the chain of step messages', () => {
  it('does not fork when every message comes twice, and drops one that is stale', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    stack.intercept('steps', () => 'double');
    await stack.send(spotWarning(stage.a.instanceId));
    await reaches(lab, stage.a, 'done');
    await stack.idle();
    stack.intercept('steps');
    await stage.expectMoved('web');
    const before = await recordOf(lab, stage.a);
    await stack.invoke('step', asBatch(stepMessage(stage, { sequence: 0 })));
    expect([await recordOf(lab, stage.a), await stack.queue('steps').depth()]).toEqual([before, 0]);
  });

  it('is started again by the sweep when its message is lost', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stack.idle();
    stack.intercept('steps', () => 'drop');
    await stack.send(spotWarning(stage.a.instanceId));
    await until(() => recordOf(lab, stage.a), 'the record');
    await stack.idle();
    stack.intercept('steps');
    await stack.sweep();
    await reaches(lab, stage.a, 'done');
    await stage.expectMoved('web');
  });
});

describe('a stuck workflow', () => {
  it('is parked with its reason, and a replay deletes the letter once its successor is queued', async () => {
    const { aws, lab, stack } = cloud();
    const stage = await oneReplica();
    const release = stage.hold('web');
    await stack.send(healthEvent([stage.a.instanceId], { startsAt: Date.now() + 3_600_000 }));
    const lift = await stage.giveUpOn('web', 'replacement-not-ready');
    const { id } = await reaches(lab, stage.a, 'stuck');
    const isParked = async () => (await deadLetters()).some((body) => body.includes(id));
    await until(isParked, 'the dead letter');
    const { code, json } = await withStack('status', '-o', 'json');
    expect([code, json.deadLetters.find(({ workflow }: any) => workflow === id).reason]).toEqual([
      3,
      expect.stringMatching(/^replacement-not-ready: /),
    ]);
    await Promise.all([lift(), release()]);

    expect((await withStack('replay', '--all', '--dry-run')).stdout).toContain(`replay ${id}`);
    const mend = aws.deny('sqs:SendMessage');
    expect((await withStack('replay', id).finally(mend)).code).toBe(1);
    expect(await isParked()).toBe(true);

    expect((await withStack('replay', '--all', '--yes')).code).toBe(0);
    expect(await isParked()).toBe(false);
    await stage.expectMoved('web');
  });
});

describe('with --stack', () => {
  it('emit goes through the events queue and follows the workflow', async () => {
    const { stack } = cloud();
    const stage = await oneReplica();
    const { code, json } = await withStack(
      'emit',
      stage.file('event.json', JSON.stringify(spotWarning(stage.a.instanceId))),
      '-o',
      'json',
    );
    expect([code, json.workflows[0].state]).toEqual([0, 'done']);
    expect(stack.logs.some((line: any) => line.workflow === idOf(stage.a) && line.stage === 'evict')).toBe(true);
    await stage.expectMoved('web');
  });

  it.for([
    ['about another cluster', { cluster: 'other' }, 0, 'Nothing to do: it is about the cluster other.'],
    ['that EKS will not describe', {}, 1, 'eks:DescribeUpdate failed'],
  ] as const)('emit does not wait for an update %s', async ([, options, expected, text]) => {
    const stage = await Stage.set(cloud().lab);
    const file = stage.file('event.json', JSON.stringify(nodegroupUpdate('unknown', 'update-1', options)));
    const { code, stdout, stderr } = await withStack('emit', file);
    expect([code, stdout + stderr]).toEqual([expected, expect.stringContaining(text)]);
  });

  it('replay --all feeds an event that EventBridge could not deliver back in', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stack.queue('undelivered').send(spotWarning(stage.a.instanceId));
    expect((await withStack('replay', '--all', '--yes')).code).toBe(0);
    await reaches(lab, stage.a, 'done');
    expect(await stack.queue('undelivered').depth()).toBe(0);
  });

  it("replay --all deletes a workflow's letter only where its record is sure to be gone", async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    const letter = JSON.stringify(messageFor(newWorkflow(await stage.scene.get('Node', stage.a.name), 0), 1));
    await stack.queue('deadLetter').send(letter);
    await lab.api.request('DELETE', pathOf('ConfigMap', 'presurge-system', 'presurge-state'));
    expect(await withStack('replay', '--all', '--yes')).toMatchObject({ code: 3 });
    expect(await deadLetters()).toContain(letter);
    await stack.sweep();
    expect(await withStack('replay', '--all', '--yes')).toMatchObject({ code: 0 });
    expect(await deadLetters()).not.toContain(letter);
  });

  it('status still lists the dead letters when there is no cluster to reach', async () => {
    const { aws, stack } = cloud();
    await stack.queue('deadLetter').send('unreadable');
    const { code, stdout } = await presurge(undefined, ['status', '--stack', stack.name], { env: aws.env });
    expect([code, stdout]).toEqual([2, expect.stringMatching(/\d dead letter/)]);
  });
});

describe('while the sweep is fresh', () => {
  it('the command line only writes the record, and the stack does the work', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stack.sweep();
    const drain = presurge(lab, ['drain', stage.a.name]);
    await drain.shows('manual notice');
    await stack.sweep();
    expect((await drain).code).toBe(0);
    await stage.expectMoved('web');
    const writes = lab
      .requests('operator')
      .filter(({ verb, resource }) => verb === 'patch' && resource !== 'configmaps');
    expect(writes).toEqual([]);
  });
});

describe('an API outage (field report 38)', () => {
  it('is never taken for "no such node", and parks a message only past the cap on faults and its deadline', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stack.idle();
    const resume = stack.pause('steps');
    onTestFinished(resume);
    const { over } = await apiOutage(lab, 9_000);
    const event = spotWarning(stage.a.instanceId);
    const spent = [
      stepMessage(stage, { faults: 7, id: 'wf-00000000aa' }),
      stepMessage(stage, { faults: 7, id: 'wf-00000000bb', deadline: Date.now() + 100_000 }),
    ];
    const [taken] = await Promise.all([
      stack.invoke('intake', asBatch(event)),
      stack.invoke('step', asBatch(...spent)),
    ]);
    expect(taken).toEqual({ batchItemFailures: [{ itemIdentifier: 'm0' }] });
    expect((await deadLetters()).join()).toMatch(/wf-00000000aa/);
    expect((await deadLetters()).join()).not.toMatch(/wf-00000000bb/);
    expect((await stack.queue('steps').messages()).map(({ body }) => JSON.parse(body))).toMatchObject([
      { id: 'wf-00000000bb', faults: 8 },
    ]);
    resume();
    await stack.send(event);
    await over;
    await reaches(lab, stage.a, 'done');
    expect(await stage.nodesOf('web')).toEqual([stage.b.name]);
  });
});
