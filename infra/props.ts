import type { IAutoScalingGroupRef } from 'aws-cdk-lib/aws-autoscaling';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type { IClusterRef } from 'aws-cdk-lib/aws-eks';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type { RemovalPolicy } from 'aws-cdk-lib/core';
import type { SignalName } from '../shared/contract/stack.js';

export type GroupOrName = IAutoScalingGroupRef | string;

/** A lifecycle hook that already exists. */
export interface AdoptedHook {
  readonly group: GroupOrName;
  readonly name: string;
}

export interface PresurgeProps {
  /**
   * The cluster to protect: its name, or a cluster of `aws-eks` or `aws-eks-v2`. It must be in the stack's account
   * and region, with the authentication mode `API` or `API_AND_CONFIG_MAP`.
   */
  readonly cluster: IClusterRef | string;

  /**
   * The signals to answer. One that is left out gets no rule and no permissions. With none, only the sweep runs.
   *
   * @default - all of them
   */
  readonly signals?: readonly SignalName[];

  /**
   * Auto Scaling groups that get a terminate hook, which holds an instance until its node is drained. If presurge
   * does not answer, the instance goes on to terminate after five minutes.
   *
   * @default - none: scale-in and instance refresh do not wait for presurge
   */
  readonly autoScalingGroups?: readonly GroupOrName[];

  /**
   * Also give `autoScalingGroups` a launch hook, so that a new instance counts as in service only when its node is
   * Ready, and an instance refresh does not outrun the cluster.
   *
   * @default false
   */
  readonly launchHook?: boolean;

  /**
   * Existing hooks that presurge answers and completes. Stop whatever served them before: the first to complete a
   * hook releases the instance.
   *
   * @default - none: only the construct's own hooks are completed
   */
  readonly adoptedHooks?: readonly AdoptedHook[];

  /**
   * Run the functions in this VPC. Needed when the cluster's endpoint is private or limited by CIDR. The subnets
   * then need a NAT gateway, or endpoints for the AWS APIs that the functions call.
   *
   * @default - no VPC: the functions use the cluster's public endpoint
   */
  readonly vpc?: ec2.IVpc;

  /**
   * The subnets for the functions. Public subnets give a function no route out.
   *
   * @default - the private subnets of `vpc`
   */
  readonly vpcSubnets?: ec2.SubnetSelection;

  /**
   * Security groups for the functions. They must let HTTPS out, and the cluster must let it in from them.
   *
   * @default - a new group that lets only HTTPS out; a cluster given as a construct is opened to it
   */
  readonly securityGroups?: readonly ec2.ISecurityGroup[];

  /**
   * Encrypts the queues and the logs. The policy of an imported key cannot be changed from here: it must already
   * admit EventBridge and CloudWatch Logs, or events are lost.
   *
   * @default - keys that SQS and CloudWatch Logs manage, at no cost
   */
  readonly encryptionKey?: kms.IKey;

  /**
   * How long logs are kept.
   *
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: logs.RetentionDays;

  /**
   * Gets at most one digest a minute of the workflows that started, ended or stuck.
   *
   * @default - no digests on SNS
   */
  readonly notificationTopic?: sns.ITopic;

  /**
   * A secret whose whole value is the address of a Slack-compatible webhook, which gets the same digests.
   *
   * @default - no webhook
   */
  readonly webhookSecret?: secretsmanager.ISecret;

  /**
   * Create the six alarms. Without them nothing tells you that presurge itself has stopped.
   *
   * @default true
   */
  readonly alarms?: boolean;

  /**
   * Told when an alarm fires and when it clears.
   *
   * @default - `notificationTopic`; with neither, alarms show only in CloudWatch
   */
  readonly alarmTopic?: sns.ITopic;

  /**
   * Create the CloudWatch dashboard. Past an account's three free dashboards it is the largest idle cost.
   *
   * @default true
   */
  readonly dashboard?: boolean;

  /**
   * What becomes of the two dead-letter queues and the logs when the construct is removed.
   *
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;
}
