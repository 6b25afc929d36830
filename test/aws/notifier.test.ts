import { expect, it } from 'vitest';
import { notify } from '../../shared/aws/notifier.js';
import { TOPIC_ARN, WEBHOOK_SECRET_ARN } from '../lab/aws/account.js';
import { loopbackAws } from './loopback.js';

const BOTH = { topicArn: TOPIC_ARN, webhookSecretArn: WEBHOOK_SECRET_ARN };
const DIGEST = { subject: 'One stuck', lines: ['<!channel> a&b', 'two\nlines'] };

it('sends to both channels, where names stay text', async () => {
  const aws = await loopbackAws();
  aws.secrets.set(WEBHOOK_SECRET_ARN, `${aws.webhook.url}\r\n`);
  expect(await notify(BOTH, DIGEST)).toEqual([]);
  expect(aws.published).toEqual([
    { topicArn: TOPIC_ARN, subject: 'One stuck', message: 'One stuck\n<!channel> a&b\ntwo lines' },
  ]);
  expect(aws.webhook.posts).toEqual([{ text: 'One stuck\n&lt;!channel&gt; a&amp;b\ntwo lines', mrkdwn: false }]);
});

it('calls nothing when there is no channel', async () => {
  const aws = await loopbackAws();
  expect([await notify({}, DIGEST), aws.calls]).toEqual([[], []]);
});

it('cuts a long digest and counts the rest', async () => {
  const aws = await loopbackAws();
  expect(await notify(BOTH, { subject: 'a\n'.repeat(200), lines: Array(500).fill('x'.repeat(9000)) })).toEqual([]);
  expect(aws.published[0].message).toMatch(/\n\.\.\. and 460 more$/);
});

it.each([
  ['answered HTTP 500', (aws) => Object.assign(aws.webhook, { answer: 500 })],
  ['did not answer in time', (aws) => Object.assign(aws.webhook, { answer: 'hang' })],
  ['could not be reached', (aws) => aws.secrets.set(WEBHOOK_SECRET_ARN, 'http://[made-up-secret-path')],
  ['does not hold a URL', (aws) => aws.secrets.set(WEBHOOK_SECRET_ARN, JSON.stringify({ url: aws.webhook.url }))],
  ['GetSecretValue failed', (aws) => aws.deny('secretsmanager')],
])('reports "%s" without the address, and still publishes', async (sentence, breakIt) => {
  const aws = await loopbackAws();
  breakIt(aws);
  const failures = await notify(BOTH, DIGEST);
  expect(failures).toEqual([expect.stringContaining(sentence)]);
  expect(failures[0]).not.toMatch(/made-up-secret-path|127\.0\.0\.1/);
  expect(aws.published).toHaveLength(1);
});

it('still posts when SNS is down', async () => {
  const aws = await loopbackAws();
  aws.down('sns');
  expect(await notify(BOTH, DIGEST)).toEqual([expect.stringContaining('sns:Publish failed')]);
  expect(aws.webhook.posts).toHaveLength(1);
});
