/** Run as a program by `template.ts`: writes the template for the given props to the given file. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { App, Stack } from 'aws-cdk-lib/core';
import { Presurge } from '../../../infra/presurge.js';
import { TOPIC_ARN, WEBHOOK_SECRET_ARN } from './account.js';

const [json, file] = process.argv.slice(2);
const { topic, webhook, operator, ...props } = JSON.parse(json);
const outdir = mkdtempSync(join(tmpdir(), 'presurge-synth-'));
try {
  const app = new App({ outdir, analyticsReporting: false });
  const stack = new Stack(app, 'presurge');
  const presurge = new Presurge(stack, 'Presurge', {
    ...props,
    notificationTopic: topic ? Topic.fromTopicArn(stack, 'Topic', TOPIC_ARN) : undefined,
    webhookSecret: webhook ? Secret.fromSecretCompleteArn(stack, 'Webhook', WEBHOOK_SECRET_ARN) : undefined,
  });
  if (operator) presurge.grantOperate(new Role(stack, 'Operator', { assumedBy: new AccountRootPrincipal() }));
  writeFileSync(file, JSON.stringify(app.synth().getStackByName(stack.stackName).template));
} finally {
  rmSync(outdir, { recursive: true, force: true });
}
