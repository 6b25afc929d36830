import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as sns from 'aws-cdk-lib/aws-sns';
import { Duration, Stack } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import { METRIC } from '../shared/contract/stack.js';
import { clusterMetric } from './metrics.js';
import type { Queues } from './queues.js';

export type AlarmName =
  'StuckWorkflows' | 'DeadLetters' | 'QueueAge' | 'MissedDeadline' | 'InvalidPolicy' | 'SilentSweep';

type Condition = Pick<cloudwatch.AlarmProps, 'metric'> & Partial<cloudwatch.AlarmProps> & { advice: string };

/** A step message may be delayed this long on purpose, and the delay may count toward its age. */
const LONGEST_DELAY_SECONDS = 900;

export function createAlarms(scope: Construct, cluster: string, queues: Queues): Record<AlarmName, cloudwatch.Alarm> {
  const alarm = (name: AlarmName, { advice, ...condition }: Condition): cloudwatch.Alarm =>
    new cloudwatch.Alarm(scope, name, {
      alarmDescription: `presurge, cluster ${cluster}: ${advice} Runbook: "${name}" in presurge's docs/monitoring.md.`,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
      ...condition,
    });
  return {
    StuckWorkflows: alarm('StuckWorkflows', {
      metric: clusterMetric(cluster, METRIC.stuck),
      advice: 'a drain cannot go on. "presurge status" gives the reason and the remedy.',
    }),
    DeadLetters: alarm('DeadLetters', {
      metric: deadLetters(queues),
      advice: 'messages are parked. Fix the cause, then run "presurge replay --all --stack NAME".',
    }),
    QueueAge: alarm('QueueAge', {
      metric: queueLag(queues),
      threshold: 60,
      evaluationPeriods: 2,
      advice: 'messages wait too long to meet a spot notice. Run "presurge doctor".',
    }),
    MissedDeadline: alarm('MissedDeadline', {
      metric: clusterMetric(cluster, METRIC.missedDeadlines),
      advice: 'a node was not drained by its deadline. "presurge report ID" shows what held it up.',
    }),
    InvalidPolicy: alarm('InvalidPolicy', {
      metric: clusterMetric(cluster, METRIC.invalidPolicy),
      advice: 'the policy is invalid, so planned work is refused. "presurge doctor" names the line.',
    }),
    SilentSweep: alarm('SilentSweep', {
      metric: clusterMetric(cluster, METRIC.sweeps),
      comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
      treatMissingData: cloudwatch.TreatMissingData.BREACHING,
      advice: 'no sweep has finished for five minutes, so the cluster may be unprotected. Run "presurge doctor".',
    }),
  };
}

export function announceAlarms(scope: Construct, alarms: cloudwatch.Alarm[], topic: sns.ITopic): void {
  // A topic with any policy of its own, even just TLS-only, no longer admits CloudWatch by default.
  topic.addToResourcePolicy(
    new iam.PolicyStatement({
      principals: [new iam.ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
  );
  for (const alarm of alarms) {
    alarm.addAlarmAction(new SnsAction(topic));
    alarm.addOkAction(new SnsAction(topic));
  }
}

export function deadLetters(queues: Queues, options?: cloudwatch.MathExpressionOptions): cloudwatch.MathExpression {
  return new cloudwatch.MathExpression({
    label: 'Parked messages',
    expression: 'SUM([parked, undelivered])',
    usingMetrics: {
      parked: queues.deadLetter.metricApproximateNumberOfMessagesVisible(),
      undelivered: queues.undelivered.metricApproximateNumberOfMessagesVisible(),
    },
    ...options,
  });
}

function queueLag(queues: Queues): cloudwatch.MathExpression {
  return new cloudwatch.MathExpression({
    label: 'Seconds overdue',
    expression: `MAX([events, steps - ${LONGEST_DELAY_SECONDS}])`,
    usingMetrics: {
      events: queues.events.metricApproximateAgeOfOldestMessage(),
      steps: queues.steps.metricApproximateAgeOfOldestMessage(),
    },
    period: Duration.minutes(1),
  });
}
