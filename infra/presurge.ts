import type * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as sqs from 'aws-cdk-lib/aws-sqs';
import { Stack } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { InputError } from '../shared/contract/errors.js';
import { METRIC, type MetricName } from '../shared/contract/stack.js';
import { type AlarmName, announceAlarms, createAlarms, deadLetters } from './alarms.js';
import { createDashboard } from './dashboard.js';
import { connectNotifications, createFunctions } from './functions.js';
import { createHook } from './hooks.js';
import { createLogGroup } from './logs.js';
import { clusterMetric } from './metrics.js';
import { createNetwork } from './network.js';
import { createOutput } from './output.js';
import { grantInspect, grantSend } from './permissions.js';
import type { PresurgeProps } from './props.js';
import { createQueues, type Queues } from './queues.js';
import { createRules, type Rules } from './rules.js';
import { settle } from './settings.js';

/** Drains the nodes of one EKS cluster when AWS says they will go, starting each pod's replacement first. */
export class Presurge extends Construct {
  readonly clusterName: string;
  /** Takes AWS events, and lifecycle hook messages sent directly or through SNS. */
  readonly eventsQueue: sqs.IQueue;
  readonly stepsQueue: sqs.IQueue;
  /** Holds stuck workflows, and messages that could not be handled. */
  readonly deadLetterQueue: sqs.IQueue;
  /** Holds events that EventBridge could not put on `eventsQueue`. */
  readonly undeliveredQueue: sqs.IQueue;
  readonly intakeFunction: lambda.IFunction;
  readonly stepFunction: lambda.IFunction;
  readonly sweepFunction: lambda.IFunction;
  readonly logGroup: logs.ILogGroup;
  /** The functions' security groups; none without `vpc`. */
  readonly securityGroups: ec2.ISecurityGroup[];
  /** Absent when the `alarms` prop is false. */
  readonly alarms?: Record<AlarmName, cloudwatch.Alarm>;
  /** Absent when the `dashboard` prop is false. */
  readonly dashboard?: cloudwatch.Dashboard;

  private readonly queues: Queues;
  private readonly rules: Rules;

  constructor(scope: Construct, id: string, props: PresurgeProps) {
    super(scope, id);
    const settings = settle(Stack.of(this), props);
    const { cluster, removalPolicy } = settings;
    this.refuseSecondFor(cluster);

    const queues = createQueues(this, removalPolicy, props.encryptionKey);
    const logGroup = createLogGroup(this, props, removalPolicy);
    const network = createNetwork(this, props);
    const functions = createFunctions(this, { settings, queues, logGroup, network });
    connectNotifications(functions.sweep, props);
    const rules = createRules(this, settings, queues, functions.sweep.handler);
    // Hooks come last and go first, so that none holds an instance while nothing answers it.
    const answerers = [...Object.values(rules), ...Object.values(functions), queues.events];
    for (const hook of settings.ownHooks) createHook(this, hook).node.addDependency(...answerers);
    createOutput(this, { settings, queues, functions, rules });

    if (props.alarms !== false) this.alarms = createAlarms(this, cluster, queues);
    const alarms = Object.values(this.alarms ?? {});
    const alarmTopic = props.alarmTopic ?? props.notificationTopic;
    if (this.alarms && alarmTopic) announceAlarms(this, alarms, alarmTopic);
    if (props.dashboard !== false) this.dashboard = createDashboard(this, { cluster, queues, functions, alarms });

    this.clusterName = cluster;
    this.queues = queues;
    this.rules = rules;
    this.eventsQueue = queues.events;
    this.stepsQueue = queues.steps;
    this.deadLetterQueue = queues.deadLetter;
    this.undeliveredQueue = queues.undelivered;
    this.intakeFunction = functions.intake.handler;
    this.stepFunction = functions.step.handler;
    this.sweepFunction = functions.sweep.handler;
    this.logGroup = logGroup;
    this.securityGroups = network.securityGroups ?? [];
  }

  /** Lets a principal, such as an adopted hook's role, send events. Whoever can send one can have a node drained. */
  grantSendEvents(grantee: iam.IGrantable): iam.Grant {
    return this.eventsQueue.grantSendMessages(grantee);
  }

  /** Lets a principal use `--stack`: find the queues, send events and steps, replay dead letters, run `doctor`. */
  grantOperate(grantee: iam.IGrantable): iam.Grant {
    const resourceArns = [Stack.of(this).stackId];
    return [
      grantSend(this.eventsQueue, grantee),
      grantSend(this.stepsQueue, grantee),
      this.deadLetterQueue.grantConsumeMessages(grantee),
      this.undeliveredQueue.grantConsumeMessages(grantee),
      this.sweepFunction.grantInvoke(grantee),
      ...grantInspect(Stack.of(this), grantee, {
        cluster: this.clusterName,
        rules: Object.values(this.rules).map((rule) => rule.ruleArn),
        queues: [this.eventsQueue, this.stepsQueue].map((queue) => queue.queueArn),
        functions: [this.intakeFunction, this.stepFunction, this.sweepFunction].map((each) => each.functionArn),
      }),
    ].reduce(
      (all, grant) => all.combine(grant),
      iam.Grant.addToPrincipal({ grantee, actions: ['cloudformation:DescribeStacks'], resourceArns }),
    );
  }

  /** One of presurge's metrics for this cluster, over five minutes unless `options` says otherwise. */
  metric(name: MetricName, options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return clusterMetric(this.clusterName, name, options);
  }

  metricWorkflowsStarted(options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric(METRIC.started, options);
  }

  metricWorkflowsDone(options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric(METRIC.done, options);
  }

  /** Workflows that are stuck now. There is no data while there are none. */
  metricStuckWorkflows(options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric(METRIC.stuck, options);
  }

  metricMissedDeadlines(options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric(METRIC.missedDeadlines, options);
  }

  metricPodsMoved(options?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric(METRIC.podsMoved, options);
  }

  /** Messages in `deadLetterQueue` and `undeliveredQueue` together. */
  metricDeadLetters(options?: cloudwatch.MathExpressionOptions): cloudwatch.MathExpression {
    return deadLetters(this.queues, options);
  }

  /** Two would share the cluster's records, but each may complete only its own hooks. */
  private refuseSecondFor(cluster: string): void {
    const stack = Stack.of(this);
    const first = stack.node.findAll().find((other) => other instanceof Presurge && other.clusterName === cluster);
    if (!first) return;
    throw new InputError(
      `cluster ${cluster} is already protected by ${first.node.path}. Use one Presurge for each cluster.`,
    );
  }
}
