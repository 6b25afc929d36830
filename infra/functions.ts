import * as lambda from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as sqs from 'aws-cdk-lib/aws-sqs';
import { Duration, Stack } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import { ENV } from '../shared/contract/stack.js';
import { ClusterFunction } from './cluster-function.js';
import type { Network } from './network.js';
import { discoveryStatements, grantSend } from './permissions.js';
import type { PresurgeProps } from './props.js';
import type { Queues } from './queues.js';
import type { Settings } from './settings.js';
import type { FunctionName } from './sizing.js';

export type Functions = Record<FunctionName, ClusterFunction>;

interface Surroundings {
  settings: Settings;
  queues: Queues;
  logGroup: logs.ILogGroup;
  network: Network;
}

export function createFunctions(scope: Construct, { settings, queues, logGroup, network }: Surroundings): Functions {
  const stack = Stack.of(scope);
  const common = { ...network, settings, logGroup, environment: environment(stack, settings, queues) };
  const intake = new ClusterFunction(scope, 'intake', { ...common, statements: discoveryStatements(stack, settings) });
  // The step function feeds its own queue. By default Lambda would end every workflow after 16 steps.
  const step = new ClusterFunction(scope, 'step', { ...common, recursiveLoop: lambda.RecursiveLoop.ALLOW });
  const sweep = new ClusterFunction(scope, 'sweep', {
    ...common,
    statements: discoveryStatements(stack, settings),
    // The next sweep is the retry.
    retryAttempts: 0,
    maxEventAge: Duration.minutes(1),
  });

  consume(intake, queues.events);
  consume(step, queues.steps);
  for (const { role } of [intake, step, sweep]) grantSend(queues.steps, role);
  for (const { role } of [intake, step]) grantSend(queues.deadLetter, role);
  return { intake, step, sweep };
}

/** Only the sweep notifies, so a slow webhook never delays a drain. */
export function connectNotifications({ handler }: ClusterFunction, props: PresurgeProps): void {
  if (props.notificationTopic) {
    handler.addEnvironment(ENV.topic, props.notificationTopic.topicArn);
    props.notificationTopic.grantPublish(handler);
  }
  if (props.webhookSecret) {
    handler.addEnvironment(ENV.webhookSecret, props.webhookSecret.secretArn);
    props.webhookSecret.grantRead(handler);
  }
}

/** No batching window and no concurrency limit: one would delay a notice, the other would keep idle pollers busy. */
function consume({ handler }: ClusterFunction, queue: sqs.IQueue): void {
  handler.addEventSource(new SqsEventSource(queue, { batchSize: 10, reportBatchItemFailures: true }));
}

function environment(stack: Stack, settings: Settings, queues: Queues): Record<string, string> {
  return {
    [ENV.cluster]: settings.cluster,
    [ENV.stepsQueue]: queues.steps.queueUrl,
    [ENV.deadLetterQueue]: queues.deadLetter.queueUrl,
    [ENV.signals]: stack.toJsonString(settings.signals),
    [ENV.hooks]: stack.toJsonString(settings.hooks),
    [ENV.groups]: stack.toJsonString(settings.groups),
  };
}
