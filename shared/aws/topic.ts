import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { regionOf } from './arn.js';
import { clientConfig, type Patience } from './client-config.js';
import { calling } from './fault.js';

export async function publish(topicArn: string, subject: string, text: string, patience: Patience): Promise<void> {
  const sns = new SNSClient(clientConfig(regionOf(topicArn), patience));
  await calling('sns:Publish', topicArn, () =>
    sns.send(new PublishCommand({ TopicArn: topicArn, Subject: subject, Message: text })),
  ).finally(() => sns.destroy());
}
