import { expect, it } from 'vitest';
import { Lifecycle } from '../../shared/aws/lifecycle.js';
import { until } from '../lab/until.js';
import { loopbackAws } from './loopback.js';

async function setUp(heartbeatSeconds = 300) {
  const aws = await loopbackAws();
  aws.scaling.addInstance('workers', 'i-1');
  aws.scaling.addHook('workers', 'drain', 'terminate', heartbeatSeconds);
  const [action] = aws.scaling.begin('i-1');
  return { aws, action, lifecycle: new Lifecycle() };
}

it.each([
  ['its token', (action) => action],
  ['its instance', ({ group, name }) => ({ group, name })],
])('keeps an action alive by %s, completes it, and then finds it gone', async (_, hookOf) => {
  const { aws, action, lifecycle } = await setUp();
  const hook = hookOf(action);
  expect([await lifecycle.heartbeat(hook, 'i-1'), await lifecycle.complete(hook, 'i-1')]).toEqual(['ok', 'ok']);
  expect(action).toMatchObject({ heartbeats: 1, result: 'CONTINUE' });
  expect(aws.scaling.group('workers').instances).toEqual([]);
  expect([await lifecycle.heartbeat(hook, 'i-1'), await lifecycle.complete(hook, 'i-1')]).toEqual(['gone', 'gone']);
});

it('finds an action gone once it has timed out', async () => {
  const { action, lifecycle } = await setUp(0.01);
  await until(() => action.result === 'TIMEOUT', 'the hook to time out');
  expect(await lifecycle.complete(action, 'i-1')).toBe('gone');
});

it('takes neither an outage nor another validation error for gone', async () => {
  const { aws, action, lifecycle } = await setUp();
  await expect(lifecycle.complete({ ...action, group: 'other' }, 'i-1')).rejects.toThrow(/Group other not found/);
  aws.down('autoscaling');
  await expect(lifecycle.complete(action, 'i-1')).rejects.toThrow(/CompleteLifecycleAction failed for i-1/);
});

it("lists a group's hooks through throttling", async () => {
  const { aws, lifecycle } = await setUp();
  aws.scaling.addHook('workers', 'join', 'launch', 7200);
  aws.throttle('autoscaling', 1);
  expect(await lifecycle.hooksOf('workers')).toEqual([
    { name: 'drain', transition: 'terminate-hook', heartbeatSeconds: 300, globalSeconds: 30_000 },
    { name: 'join', transition: 'launch-hook', heartbeatSeconds: 7200, globalSeconds: 172_800 },
  ]);
});

it('finds the waiting instances of the named groups only, over several pages', async () => {
  const { aws, lifecycle } = await setUp();
  aws.scaling.pageSize = 1;
  aws.scaling.addInstance('foreign', 'i-9', { state: 'Terminating:Wait' });
  for (const [index, state] of [
    'Pending:Wait',
    'Warmed:Terminating:Wait',
    'InService',
    'Terminating:Proceed',
  ].entries()) {
    aws.scaling.addInstance('pool', `i-${index + 2}`, { state });
  }
  expect(await lifecycle.waiting([])).toEqual([]);
  expect(await lifecycle.waiting(['workers', 'pool'])).toEqual([
    { group: 'workers', instanceId: 'i-1', transition: 'terminate-hook', warmPool: false },
    { group: 'pool', instanceId: 'i-2', transition: 'launch-hook', warmPool: false },
    { group: 'pool', instanceId: 'i-3', transition: 'terminate-hook', warmPool: true },
  ]);
  expect(aws.calls).toHaveLength(2);
});
