import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseEvent } from '../../../shared/notices/parse.js';
import { startAws } from './aws.js';
import * as events from './events.js';

describe("the lab's SQS", () => {
  let aws;
  beforeAll(async () => {
    aws = await startAws();
  });
  afterAll(() => aws.stop());
  const receive = async (queue, WaitTimeSeconds = 0) =>
    (await queue.call('ReceiveMessage', { WaitTimeSeconds })).Messages ?? [];

  it('holds a delayed message, and gives it to a long poll when it is due', async () => {
    const queue = await aws.sqs.createQueue('delays');
    const sentAt = Date.now();
    await queue.send('a', 1);
    expect(await receive(queue, 20)).toMatchObject([{ Body: 'a' }]);
    expect(Date.now()).toBeGreaterThanOrEqual(sentAt + 1000);
  });

  it('hides a received message for the visibility timeout, and redrives it after the last receive', async () => {
    const parked = await aws.sqs.createQueue('parked');
    const RedrivePolicy = { deadLetterTargetArn: parked.arn, maxReceiveCount: 2 };
    const queue = await aws.sqs.createQueue('retries', { VisibilityTimeout: 1, RedrivePolicy });
    await queue.send('a');
    const start = Date.now();
    expect([...(await receive(queue)), ...(await receive(queue, 20))]).toHaveLength(2);
    expect(Date.now()).toBeGreaterThanOrEqual(start + 1000);
    expect(await receive(queue, 2)).toEqual([]);
    expect([await queue.depth(), await parked.depth()]).toEqual([0, 1]);
  });
});

describe('the event builders', () => {
  const at = Date.UTC(2027, 0, 5);
  const action = { group: 'g', name: 'h', instanceId: 'i-1', token: 't' };
  const hook = { kind: 'terminate-hook', at, hook: { group: 'g', name: 'h', token: 't' }, inService: true };
  it.each([
    [{ kind: 'spot', deadline: at + 30_000 }, events.spotWarning('i-1', { at, secondsLeft: 30 })],
    [{ kind: 'capacity-reservation', deadline: at + 120_000 }, events.reservationWarning('i-1', { at })],
    [{ kind: 'rebalance' }, events.rebalance('i-1')],
    [{ kind: 'instance-down' }, events.stateChange('i-1', 'stopped')],
    [hook, events.hookEvent(action, { at })],
    [hook, events.hookEvent(action, { at, form: 'direct' })],
    [hook, events.hookEvent(action, { at, form: 'sns' })],
    [{ kind: 'launch-hook', inService: true }, events.hookEvent({ ...action, transition: 'launch' })],
    [{ kind: 'maintenance', startsAt: at, closed: true }, events.healthEvent(['i-1'], { startsAt: at, closed: true })],
    [{ kind: 'nodegroup-update', cluster: 'demo', nodegroup: 'a', updateId: 'u' }, events.nodegroupUpdate('a', 'u')],
  ])('make an event that reads as %j', (signal, event) => {
    expect(parseEvent(JSON.stringify(event))).toMatchObject({ signals: [signal] });
  });
});
