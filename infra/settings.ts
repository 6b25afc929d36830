import * as eks from 'aws-cdk-lib/aws-eks';
import { RemovalPolicy, type Stack, Token, TokenComparison } from 'aws-cdk-lib/core';
import { InputError } from '../shared/contract/errors.js';
import { SIGNALS, type SignalName } from '../shared/contract/stack.js';
import { type HookPlan, planHooks } from './hook-plan.js';
import type { PresurgeProps } from './props.js';

/** What the props come to, once checked. Names may be tokens. */
export interface Settings extends HookPlan {
  cluster: string;
  signals: SignalName[];
  removalPolicy: RemovalPolicy;
}

export function settle(stack: Stack, props: PresurgeProps): Settings {
  const cluster = clusterName(stack, props?.cluster);
  const signals = chosenSignals(props.signals ?? SIGNALS);
  const plan = planHooks(cluster, props);
  if (plan.groups.length > 0 && !signals.includes('lifecycle')) {
    throw new InputError(
      `Nobody would answer the hooks on ${plan.groups.join(', ')}: signals is [${signals.join(', ')}]. ` +
        'Add "lifecycle" to signals, or leave out autoScalingGroups and adoptedHooks.',
    );
  }
  checkCombinations(props);
  return { ...plan, cluster, signals, removalPolicy: props.removalPolicy ?? RemovalPolicy.RETAIN };
}

export function checkClusterName(name: string): string {
  if (Token.isUnresolved(name) || /^[0-9A-Za-z][\w-]{0,99}$/.test(name)) return name;
  const fix = name.startsWith('arn:')
    ? `Give the name, not the ARN: ${JSON.stringify(name.split('/').at(-1))}.`
    : 'A name has up to 100 letters, digits, hyphens and underscores; "aws eks list-clusters" shows yours.';
  throw new InputError(`cluster ${JSON.stringify(name)} is not an EKS cluster name. ${fix}`);
}

function clusterName(stack: Stack, cluster: eks.IClusterRef | string | undefined): string {
  if (typeof cluster === 'string') return checkClusterName(cluster);
  if (!cluster?.clusterRef) {
    throw new InputError(`cluster is ${cluster}. Give a cluster's name, or a cluster of aws-eks or aws-eks-v2.`);
  }
  checkEnvironment(stack, cluster);
  // A cluster of the older module that names no mode is created with CONFIG_MAP.
  const mode = cluster instanceof eks.Cluster && (cluster.authenticationMode ?? eks.AuthenticationMode.CONFIG_MAP);
  if (mode === eks.AuthenticationMode.CONFIG_MAP) {
    throw new InputError(
      `cluster ${cluster.node.path} has the authentication mode ${mode}, which takes no access entries. ` +
        'Set its authenticationMode to API_AND_CONFIG_MAP.',
    );
  }
  return checkClusterName(cluster.clusterRef.clusterName);
}

function checkEnvironment(stack: Stack, cluster: eks.IClusterRef): void {
  for (const part of ['account', 'region'] as const) {
    if (Token.compareStrings(cluster.env[part], stack[part]) !== TokenComparison.DIFFERENT) continue;
    throw new InputError(
      `cluster ${cluster.node.path} is in ${part} ${cluster.env[part]}, but the stack is in ${stack[part]}, ` +
        `where the cluster's events do not arrive. Put presurge in a stack in the cluster's ${part}.`,
    );
  }
}

function chosenSignals(signals: readonly SignalName[]): SignalName[] {
  const unknown = signals.filter((signal) => !SIGNALS.includes(signal));
  if (unknown.length > 0) {
    throw new InputError(`Unknown signals: ${JSON.stringify(unknown)}. Choose from ${SIGNALS.join(', ')}.`);
  }
  return SIGNALS.filter((signal) => signals.includes(signal));
}

function checkCombinations(props: PresurgeProps): void {
  for (const name of ['vpcSubnets', 'securityGroups'] as const) {
    if (props[name] && !props.vpc) throw new InputError(`${name} is set without vpc. Set vpc too, or leave it out.`);
  }
  if (props.securityGroups?.length === 0) {
    throw new InputError('securityGroups is []. List at least one group, or leave it out to have one made.');
  }
  if (props.alarmTopic && props.alarms === false) {
    throw new InputError('alarmTopic is set, but alarms is false. Leave out one of them.');
  }
  for (const name of ['notificationTopic', 'alarmTopic'] as const) {
    if (props[name]?.fifo) throw new InputError(`${name} ${props[name].node.path} is FIFO. Use a standard topic.`);
  }
  if (props.removalPolicy === RemovalPolicy.SNAPSHOT) {
    throw new InputError('removalPolicy is SNAPSHOT, but queues and logs have no snapshots. Use RETAIN or DESTROY.');
  }
}
