import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Duration } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import { METRIC, type MetricName } from '../shared/contract/stack.js';
import type { Functions } from './functions.js';
import { clusterMetric } from './metrics.js';
import type { Queues } from './queues.js';

interface Subjects {
  cluster: string;
  queues: Queues;
  functions: Functions;
  alarms: cloudwatch.IAlarm[];
}

export function createDashboard(scope: Construct, subjects: Subjects): cloudwatch.Dashboard {
  const { cluster, alarms } = subjects;
  const title = new cloudwatch.TextWidget({ markdown: `# presurge: \`${cluster}\``, width: 24, height: 1 });
  const states = alarms.length > 0 ? [[new cloudwatch.AlarmStatusWidget({ alarms, width: 24, height: 3 })]] : [];
  return new cloudwatch.Dashboard(scope, 'Dashboard', {
    defaultInterval: Duration.days(1),
    widgets: [[title], ...states, workflowRow(subjects), queueRow(subjects), functionRow(subjects)],
  });
}

function workflowRow({ cluster }: Subjects): cloudwatch.IWidget[] {
  const metrics = (...names: MetricName[]): cloudwatch.IMetric[] => names.map((name) => clusterMetric(cluster, name));
  return [
    graph('Workflows', metrics(METRIC.started, METRIC.done)),
    graph('Pods moved', metrics(METRIC.podsMoved)),
    graph('Trouble', metrics(METRIC.stuck, METRIC.missedDeadlines, METRIC.invalidPolicy)),
  ];
}

function queueRow({ cluster, queues }: Subjects): cloudwatch.IWidget[] {
  return [
    graph('Oldest message, seconds', [
      queues.events.metricApproximateAgeOfOldestMessage({ label: 'events' }),
      queues.steps.metricApproximateAgeOfOldestMessage({ label: 'steps' }),
    ]),
    graph('Parked messages', [
      queues.deadLetter.metricApproximateNumberOfMessagesVisible({ label: 'dead letters' }),
      queues.undelivered.metricApproximateNumberOfMessagesVisible({ label: 'undelivered events' }),
    ]),
    graph('Sweeps', [clusterMetric(cluster, METRIC.sweeps)]),
  ];
}

function functionRow({ functions }: Subjects): cloudwatch.IWidget[] {
  const each = (metric: (handler: lambda.IFunction) => cloudwatch.Metric): cloudwatch.IMetric[] =>
    Object.entries(functions).map(([label, { handler }]) => metric(handler).with({ label }));
  const errors = each((handler) => handler.metricErrors());
  const throttles = each((handler) => handler.metricThrottles());
  const durations = each((handler) => handler.metricDuration({ statistic: cloudwatch.Stats.MAXIMUM }));
  return [graph('Function errors', errors), graph('Throttles', throttles), graph('Longest invocation', durations)];
}

function graph(title: string, left: cloudwatch.IMetric[]): cloudwatch.IWidget {
  return new cloudwatch.GraphWidget({ title, left, width: 8, leftYAxis: { min: 0 } });
}
