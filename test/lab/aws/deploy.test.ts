import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { ENV } from '../../../shared/contract/stack.js';
import { until } from '../until.js';
import { arn, REGION, TOPIC_ARN } from './account.js';
import { startAws } from './aws.js';
import { deploy } from './deploy.js';
import { allows } from './iam.js';
import { ROOT, synthesize } from './template.js';

const PROBE = fileURLToPath(new URL('probe.cjs', import.meta.url));
const bundles = { intake: PROBE, step: PROBE, sweep: PROBE };
let synthesized;

beforeAll(async () => {
  synthesized = await synthesize({ autoScalingGroups: ['workers'], topic: true, webhook: true });
});

/** `edits` changes the properties of every resource of a type. */
async function deployed(options = {}, edits = {}) {
  const template = structuredClone(synthesized);
  for (const { Type, Properties } of Object.values<any>(template.Resources))
    Object.assign(Properties ?? {}, edits[Type]);
  const aws = await startAws();
  const stack = await deploy({ aws, template, bundles, visibilityFactor: 0, ...options });
  onTestFinished(async () => {
    await stack.stop();
    await aws.stop();
  });
  const received = (name) => stack.logs.filter(({ got }) => got === name).map(({ receives }) => receives);
  return { aws, stack, received };
}

function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).startsWith('Z');
  } catch {
    return false;
  }
}

describe('the stand-in for the stack', () => {
  it("gives functions the template's environment and timeout, and reuses a warm process", async () => {
    const { aws, stack } = await deployed({ env: { EXTRA: '1' } });
    const { env, remainingMs } = await stack.sweep();
    expect(env).toMatchObject({ [ENV.cluster]: 'demo', [ENV.stepsQueue]: stack.queue('steps').url, EXTRA: '1' });
    expect(remainingMs).toBeGreaterThan(3000);
    expect(aws.scaling.group('workers').hooks.map(({ name }) => name)).toEqual(JSON.parse(env[ENV.hooks]));

    await stack.sweep();
    await stack.setEnv({ EXTRA: '2' });
    expect((await stack.sweep()).env.EXTRA).toBe('2');
    expect(stack.invocations.map(({ cold }) => cold)).toEqual([true, false, true]);
    expect(stack.invocations[0].peakRssMb).toBeGreaterThan(10);
    expect(stack.logs).toEqual(Array(3).fill(expect.objectContaining({ function: 'sweep', raw: true })));
  });

  it('answers DescribeStacks and Invoke', async () => {
    const { aws, stack } = await deployed();
    const config = { endpoint: aws.url, region: REGION, credentials: aws.identities.get('operator') };
    const { Stacks } = await new CloudFormationClient(config).send(
      new DescribeStacksCommand({ StackName: 'presurge' }),
    );
    expect(JSON.parse(Stacks[0].Outputs[0].OutputValue)).toEqual(stack.output);
    const invoke = (Payload) =>
      new LambdaClient(config).send(new InvokeCommand({ FunctionName: stack.output.functions.sweep, Payload }));
    expect(JSON.parse((await invoke('{}')).Payload.transformToString())).toHaveProperty('remainingMs');
    expect((await invoke('{"fail":true}')).FunctionError).toBe('Unhandled');
  });

  it('retries only the failed message of a batch, until the redrive policy parks it', async () => {
    const { stack, received } = await deployed();
    const resume = stack.pause('events');
    await stack.send({ name: 'good' }, { name: 'bad', fail: true });
    resume();
    await stack.idle();
    expect(received('good')).toHaveLength(1);
    expect(received('bad').length).toBeGreaterThan(1);
    expect(await stack.queue('deadLetter').messages()).toMatchObject([{ body: '{"name":"bad","fail":true}' }]);
  });

  it('loses a reported failure when the mapping does not ask for reports', async () => {
    const { stack, received } = await deployed(
      {},
      { 'AWS::Lambda::EventSourceMapping': { FunctionResponseTypes: [] } },
    );
    await stack.send({ name: 'bad', fail: true });
    await stack.idle();
    expect(received('bad')).toEqual([1]);
  });

  it.each([
    ['crashes', { crash: true }, {}, /exited with 3/],
    ['times out', { sleepMs: 60_000 }, { 'AWS::Lambda::Function': { Timeout: 2 } }, /timed out after 2/],
  ])('delivers again to a new process when one %s', async (_, order, edits, error) => {
    const { stack, received } = await deployed({}, edits);
    await stack.queue('steps').send({ name: 'a', once: true, ...order });
    await stack.idle();
    expect(received('a').at(-1)).toBeGreaterThan(1);
    expect(stack.invocations[0]).toMatchObject({ function: 'step', error: expect.stringMatching(error) });
    expect(isRunning(stack.invocations[0].pid)).toBe(false);
  });

  it("hands a frozen process's message to another, and lets it finish once resumed", async () => {
    const { stack, received } = await deployed();
    const stopListening = stack.onLog(() => {
      stopListening();
      stack.workers[0].freeze();
    });
    await stack.queue('steps').send({ name: 'a', once: true, sleepMs: 2000 });
    await until(() => stack.invocations[1]?.end, 'a second invocation');
    expect(stack.invocations[0].end).toBeUndefined();
    stack.workers[0].resume();
    await stack.idle();
    expect(received('a')).toEqual([1, 2]);
    expect(stack.invocations[0].error).toBeUndefined();
  });

  it("keeps to the template's batch size and concurrency", async () => {
    const mapping = { BatchSize: 1, ScalingConfig: { MaximumConcurrency: 2 } };
    const { stack } = await deployed({}, { 'AWS::Lambda::EventSourceMapping': mapping });
    await stack.send(...Array(5).fill({ sleepMs: 200 }));
    await stack.idle();
    expect([stack.invocations.length, stack.workers.length]).toEqual([5, 2]);
  });

  it('drops, doubles, delays and repeats messages', async () => {
    const { stack, received } = await deployed({ concurrency: 1 });
    const mishaps = { lost: 'drop', twice: 'double', late: { delaySeconds: 1 }, again: { repeatAfterSeconds: 1 } };
    stack.intercept('events', (body) => mishaps[JSON.parse(body).name]);
    const sentAt = Date.now();
    await stack.send(...Object.keys(mishaps).map((name) => ({ name })));
    await stack.idle();
    expect(Object.keys(mishaps).map((name) => received(name).length)).toEqual([0, 2, 1, 2]);
    const late = stack.invocations.find(({ event }) => event.Records.some(({ body }) => body.includes('late')));
    expect(late.start).toBeGreaterThanOrEqual(sentAt + 1000);
  });

  it("lists the calls that a function's own role does not allow", async () => {
    const { stack } = await deployed();
    const other = arn('sns', 'other');
    await stack.sweep({ publish: TOPIC_ARN });
    expect(stack.deniedCalls()).toEqual([]);
    await stack.sweep({ publish: other });
    await stack.invoke('intake', { publish: TOPIC_ARN });
    expect(stack.deniedCalls()).toEqual([
      { function: 'intake', action: 'sns:Publish', resource: TOPIC_ARN },
      { function: 'sweep', action: 'sns:Publish', resource: other },
    ]);
  });

  it.each(['SIGINT', 'SIGKILL'] as const)('leaves no process, not even a frozen one, after %s', async (signal) => {
    const script = `
      const { Lambda } = await import('./test/lab/aws/lambda.ts');
      const fn = { name: 'sweep', bundle: ${JSON.stringify(PROBE)}, env: {}, timeoutSeconds: 60 };
      console.log(String((await new Lambda(true).invoke(fn, {})).pid));`;
    const parent = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], { cwd: ROOT });
    onTestFinished(() => void parent.kill('SIGKILL'));
    const pid = Number(await once(parent.stdout, 'data'));
    expect(isRunning(pid)).toBe(true);
    parent.kill(signal);
    await until(() => !isRunning(pid), 'the worker to end');
  });
});

describe('the policy evaluator', () => {
  const call = { action: 'eks:DescribeUpdate', resource: 'arn:aws:eks:r:a:nodegroup/demo/a/1', region: REGION };
  const allow = (more = {}) => ({
    Effect: 'Allow',
    Action: 'eks:Describe*',
    Resource: 'arn:aws:eks:r:a:nodegroup/demo/*',
    ...more,
  });
  it.each([
    [true, [allow()]],
    [true, [allow({ Condition: { StringEquals: { 'aws:RequestedRegion': REGION } } })]],
    [false, [allow({ Condition: { StringEquals: { 'aws:RequestedRegion': 'us-east-1' } } })]],
    [false, [allow({ Condition: { Bool: { 'aws:Unheard': 'true' } } })]],
    [false, [allow({ Action: ['eks:DescribeCluster'] })]],
    [false, [allow({ Resource: 'arn:aws:eks:r:a:nodegroup/demo' })]],
    [false, [allow(), allow({ Effect: 'Deny' })]],
    [false, []],
  ])('says %s to %j', (expected, statements) => {
    expect(allows(statements, call)).toBe(expected);
  });
});
