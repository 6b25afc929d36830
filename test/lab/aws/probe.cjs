// A handler for testing the stand-in itself: each message or payload says how it is to misbehave.
const { setTimeout: sleep } = require('node:timers/promises');

async function obey({ crash, fail, sleepMs, publish }) {
  if (sleepMs) await sleep(sleepMs);
  if (crash) process.exit(3);
  if (fail) throw new Error('told to fail');
  if (publish) {
    const { SNSClient, PublishCommand } = require('@aws-sdk/client-sns');
    await new SNSClient().send(new PublishCommand({ TopicArn: publish, Message: 'hello' }));
  }
}

exports.handler = async (event, context) => {
  if (!event.Records) {
    await obey(event);
    console.error('not JSON');
    return { env: process.env, remainingMs: context.getRemainingTimeInMillis() };
  }
  const batchItemFailures = [];
  for (const { body, messageId, attributes } of event.Records) {
    const order = JSON.parse(body);
    const receives = Number(attributes.ApproximateReceiveCount);
    console.log(JSON.stringify({ got: order.name, receives }));
    if (order.once && receives > 1) continue;
    await obey(order).catch(() => batchItemFailures.push({ itemIdentifier: messageId }));
  }
  return { batchItemFailures };
};
