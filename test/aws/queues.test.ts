import { expect, it } from 'vitest';
import { Queues } from '../../shared/aws/queues.js';
import { loopbackAws } from './loopback.js';

async function setUp() {
  const aws = await loopbackAws();
  return { aws, queue: await aws.sqs.createQueue('steps'), queues: new Queues() };
}
const numbered = (count) => Array.from({ length: count }, (_, index) => ({ body: `m${index}` }));
const batchSizes = (aws) => aws.callsTo('sqs:SendMessageBatch').map(({ input }) => input.Entries.length);

it('sends in batches of ten and of one mebibyte, and not at all for no messages', async () => {
  const { aws, queue, queues } = await setUp();
  await queues.send(queue.url, []);
  await queues.send(queue.url, numbered(23));
  await queues.send(queue.url, Array(2).fill({ body: 'x'.repeat(600_000) }));
  expect(batchSizes(aws).sort((a, b) => b - a)).toEqual([10, 10, 3, 1, 1]);
  expect(await queues.depth(queue.url)).toBe(25);
});

it('fits delays to what SQS takes, and counts delayed messages', async () => {
  const { aws, queue, queues } = await setUp();
  await queues.send(
    queue.url,
    [-1, 1.2, 5000].map((delaySeconds) => ({ body: 'a', delaySeconds })),
  );
  expect(aws.calls[0].input.Entries.map((entry) => entry.DelaySeconds)).toEqual([0, 2, 900]);
  expect(await queues.depth(queue.url)).toBe(3);
});

it('rides out throttling, and sends only the failed entries again', async () => {
  const { aws, queue, queues } = await setUp();
  aws.throttle('sqs', 1);
  aws.sqs.failEntries = 2;
  await queues.send(queue.url, numbered(5));
  expect(batchSizes(aws)).toEqual([5, 5, 2]);
  expect((await queue.messages()).map(({ body }) => body).sort()).toEqual(['m0', 'm1', 'm2', 'm3', 'm4']);
});

it('throws when entries keep failing or are refused, having sent the rest', async () => {
  const { aws, queue, queues } = await setUp();
  await expect(queues.send(queue.url, [{ body: '\0' }, ...numbered(12)])).rejects.toThrow(/refused 1 .*Invalid char/);
  expect(await queue.depth()).toBe(12);
  aws.sqs.failEntries = 100;
  await expect(queues.send(queue.url, numbered(2))).rejects.toThrow(/refused 2 .*InternalError/);
  await expect(queues.depth(`${queue.url}-gone`)).rejects.toThrow(/steps-gone.*Check the name/);
});

it('peeks at every message with its reason, then removes one and releases the rest', async () => {
  const { queue, queues } = await setUp();
  const before = Date.now();
  await queues.send(queue.url, [
    { body: 'stuck', reason: 'no\0room 🙂' },
    { body: 'bare', reason: '' },
    ...numbered(21),
  ]);
  const parked = await queues.peek(queue.url, 100);
  const stuck = parked.find(({ body }) => body === 'stuck');
  expect(parked).toHaveLength(23);
  expect(stuck.reason).toBe('no room 🙂');
  expect(stuck.sentAt).toBeGreaterThanOrEqual(before);

  await queues.remove(queue.url, stuck.handle);
  await queues.release(
    queue.url,
    parked.map(({ handle }) => handle),
  );
  expect(await queues.depth(queue.url)).toBe(22);
  expect(await queues.peek(queue.url, 12)).toHaveLength(12);
});

it("lists a message that comes twice once, by its later handle, with EventBridge's reason", async () => {
  const { aws, queue, queues } = await setUp();
  await queue.call('SendMessage', {
    MessageBody: 'a',
    MessageAttributes: { ERROR_MESSAGE: { DataType: 'String', StringValue: 'denied' } },
  });
  const handles = [];
  const receiveWithoutHiding = async (input) => {
    const output = await queue.call('ReceiveMessage', { ...input, VisibilityTimeout: 0 });
    handles.push(output.Messages[0].ReceiptHandle);
    return output;
  };
  aws.serve({ 'sqs:ReceiveMessage': { run: receiveWithoutHiding } });
  expect(await queues.peek(queue.url, 10)).toMatchObject([{ body: 'a', reason: 'denied', handle: handles[1] }]);
});
