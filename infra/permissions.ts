import * as iam from 'aws-cdk-lib/aws-iam';
import type * as sqs from 'aws-cdk-lib/aws-sqs';
import { ArnFormat, type Stack } from 'aws-cdk-lib/core';
import type { Settings } from './settings.js';

type Conditions = Record<string, Record<string, string>>;

export const KEY_ACTIONS: string[] = ['kms:Decrypt', 'kms:GenerateDataKey'];

const UPDATE_READS = ['eks:DescribeNodegroup', 'eks:DescribeUpdate', 'eks:ListUpdates'];

export function grantSend(queue: sqs.IQueue, grantee: iam.IGrantable): iam.Grant {
  queue.encryptionMasterKey?.grant(grantee, ...KEY_ACTIONS);
  return queue.grant(grantee, 'sqs:SendMessage');
}

function clusterArn(stack: Stack, cluster: string): string {
  return stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: cluster });
}

function updateArns(stack: Stack, cluster: string): string[] {
  const nodegroups = stack.formatArn({ service: 'eks', resource: 'nodegroup', resourceName: `${cluster}/*` });
  return [clusterArn(stack, cluster), nodegroups];
}

/** What every function needs: to find the cluster, and to hold and release instances. */
export function drainStatements(stack: Stack, { cluster, groups }: Settings): iam.PolicyStatement[] {
  const groupArns = groups.map((group) =>
    colonArn(stack, 'autoscaling', 'autoScalingGroup', `*:autoScalingGroupName/${group}`),
  );
  const hookActions = ['autoscaling:CompleteLifecycleAction', 'autoscaling:RecordLifecycleActionHeartbeat'];
  return [
    allow(['eks:DescribeCluster'], [clusterArn(stack, cluster)]),
    ...(groups.length > 0 ? [allow(hookActions, groupArns)] : []),
  ];
}

/** What intake and the sweep need to learn which instances are due to go. */
export function discoveryStatements(stack: Stack, { cluster, groups, signals }: Settings): iam.PolicyStatement[] {
  const followsUpgrades = signals.includes('upgrade');
  const scalingReads = [
    ...(followsUpgrades || groups.length > 0 ? ['autoscaling:DescribeAutoScalingGroups'] : []),
    ...(groups.length > 0 ? ['autoscaling:DescribeLifecycleHooks'] : []),
  ];
  return [
    ...(followsUpgrades ? [allow(UPDATE_READS, updateArns(stack, cluster))] : []),
    ...(scalingReads.length > 0 ? [allowInRegion(stack, scalingReads)] : []),
  ];
}

/** Lambda attaches a function to a VPC with the function's role. The denial keeps that power from the code. */
export function networkStatements(stack: Stack): iam.PolicyStatement[] {
  const actions = [
    'ec2:AssignPrivateIpAddresses',
    'ec2:CreateNetworkInterface',
    'ec2:DeleteNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSubnets',
    'ec2:UnassignPrivateIpAddresses',
  ];
  const conditions = { ArnLike: { 'lambda:SourceFunctionArn': colonArn(stack, 'lambda', 'function', '*') } };
  return [
    allow(actions, ['*']),
    new iam.PolicyStatement({ effect: iam.Effect.DENY, actions, resources: ['*'], conditions }),
  ];
}

/** The reads of `presurge doctor`, and of following a node group update. All but `cluster` are ARNs. */
export function grantInspect(
  stack: Stack,
  grantee: iam.IGrantable,
  { cluster, rules, queues, functions }: { cluster: string; rules: string[]; queues: string[]; functions: string[] },
): iam.Grant[] {
  const grant = (actions: string[], resourceArns: string[], conditions?: Conditions): iam.Grant =>
    iam.Grant.addToPrincipal({ grantee, actions, resourceArns, conditions });
  const entries = stack.formatArn({ service: 'eks', resource: 'access-entry', resourceName: `${cluster}/*` });
  const unscoped = [
    'autoscaling:DescribeAutoScalingGroups',
    'autoscaling:DescribeLifecycleHooks',
    'lambda:ListEventSourceMappings',
  ];
  return [
    grant(['events:DescribeRule', 'events:ListTargetsByRule'], rules),
    grant(['sqs:GetQueueAttributes'], queues),
    grant(['lambda:GetFunctionConcurrency'], functions),
    grant(['eks:ListAccessEntries'], [clusterArn(stack, cluster)]),
    grant(['eks:DescribeAccessEntry'], [entries]),
    grant(UPDATE_READS, updateArns(stack, cluster)),
    grant(unscoped, ['*'], inRegionOf(stack)),
  ];
}

function allow(actions: string[], resources: string[]): iam.PolicyStatement {
  return new iam.PolicyStatement({ actions, resources });
}

/** For actions that take no resource. */
function allowInRegion(stack: Stack, actions: string[]): iam.PolicyStatement {
  return new iam.PolicyStatement({ actions, resources: ['*'], conditions: inRegionOf(stack) });
}

function inRegionOf(stack: Stack): Conditions {
  return { StringEquals: { 'aws:RequestedRegion': stack.region } };
}

function colonArn(stack: Stack, service: string, resource: string, resourceName: string): string {
  return stack.formatArn({ service, resource, resourceName, arnFormat: ArnFormat.COLON_RESOURCE_NAME });
}
