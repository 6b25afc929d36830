import * as events from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Duration, Stack } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import type { SignalName } from '../shared/contract/stack.js';
import { eventPatterns } from './patterns.js';
import { KEY_ACTIONS } from './permissions.js';
import type { Queues } from './queues.js';
import type { Settings } from './settings.js';

export type Rules = Partial<Record<SignalName, events.Rule>> & { sweep: events.Rule };

export function createRules(scope: Construct, settings: Settings, queues: Queues, sweep: lambda.IFunction): Rules {
  const patterns = eventPatterns(settings, Stack.of(scope).region);
  // The stock SQS target admits any account's rules to a queue with a customer key, unless a feature flag is set.
  const target: events.IRuleTarget = {
    bind: () => ({ arn: queues.events.queueArn, deadLetterConfig: { arn: queues.undelivered.queueArn } }),
  };
  const rules: Partial<Record<SignalName, events.Rule>> = {};
  for (const signal of settings.signals) {
    rules[signal] = new events.Rule(scope, `${signal}-rule`, {
      description: `presurge: ${signal} events for cluster ${settings.cluster}`,
      eventPattern: patterns[signal],
      targets: [target],
    });
  }
  admit(Object.values(rules), queues);
  return { ...rules, sweep: scheduleSweep(scope, settings.cluster, sweep) };
}

function admit(rules: events.Rule[], queues: Queues): void {
  if (rules.length === 0) return;
  const principals = [new iam.ServicePrincipal('events.amazonaws.com')];
  for (const queue of [queues.events, queues.undelivered]) {
    const conditions = { ArnEquals: { 'aws:SourceArn': rules.map((rule) => rule.ruleArn) } };
    queue.addToResourcePolicy(
      new iam.PolicyStatement({ principals, actions: ['sqs:SendMessage'], resources: [queue.queueArn], conditions }),
    );
  }
  // The key exists before the rules do, so it can only name their account.
  const conditions = { StringEquals: { 'aws:SourceAccount': queues.events.stack.account } };
  queues.events.encryptionMasterKey?.addToResourcePolicy(
    new iam.PolicyStatement({ principals, actions: KEY_ACTIONS, resources: ['*'], conditions }),
  );
}

/** A missed tick is not worth keeping: another follows, and an alarm covers a run of them. */
function scheduleSweep(scope: Construct, cluster: string, sweep: lambda.IFunction): events.Rule {
  return new events.Rule(scope, 'sweep-rule', {
    description: `presurge: sweep cluster ${cluster}`,
    schedule: events.Schedule.rate(Duration.minutes(1)),
    targets: [new LambdaFunction(sweep, { retryAttempts: 0 })],
  });
}
