import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as kms from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import * as sns from 'aws-cdk-lib/aws-sns';
import { Annotations, type App, RemovalPolicy, Stack } from 'aws-cdk-lib/core';
import { InputError } from '../shared/contract/errors.js';
import type { SignalName } from '../shared/contract/stack.js';
import { Context, type Format } from './context.js';
import { Presurge } from './presurge.js';
import type { AdoptedHook, PresurgeProps } from './props.js';
import { checkClusterName } from './settings.js';

const DAYS = Object.values(RetentionDays).filter((days) => typeof days === 'number' && days !== RetentionDays.INFINITE);

const FORMATS = {
  stackName: { pattern: /^[A-Za-z][A-Za-z0-9-]{0,127}$/, expected: 'letters, digits and hyphens, from a letter on' },
  hook: { pattern: /^[^:]+:[^:]+$/, expected: 'each hook as GROUP:HOOK' },
  vpc: { pattern: /^vpc-[0-9a-f]+$/, expected: 'a VPC id, vpc-...' },
  subnet: { pattern: /^subnet-[0-9a-f]+$/, expected: 'subnet ids, subnet-...' },
  securityGroup: { pattern: /^sg-[0-9a-f]+$/, expected: 'security group ids, sg-...' },
  key: { pattern: /^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/, expected: "a KMS key's ARN, not an alias" },
  topic: { pattern: /^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$/, expected: "a standard SNS topic's ARN" },
  secret: {
    pattern: /^arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@-]+-[A-Za-z0-9]{6}$/,
    expected: 'the complete ARN of a Secrets Manager secret that holds the address',
  },
  days: { pattern: new RegExp(`^(${DAYS.join('|')})$`), expected: `a number of days out of ${DAYS.join(', ')}` },
} satisfies Record<string, Format>;

/** The stack that the app's context describes. It looks nothing up, so it synthesizes with no credentials. */
export function stackFromContext(app: App): Stack {
  const context = new Context(app.node.getAllContext());
  const cluster = context.text('cluster');
  if (!cluster) throw new InputError('No cluster is named. Add -c cluster=NAME to the cdk command.');
  checkClusterName(cluster);
  const name = context.text('stackName', FORMATS.stackName) ?? `presurge-${cluster.replaceAll('_', '-')}`;
  const stack = new Stack(app, name, { description: `presurge for the EKS cluster ${cluster}` });
  const days = context.text('logRetention', FORMATS.days);
  new Presurge(stack, 'Presurge', {
    cluster,
    signals: context.list('signals')?.map((signal) => signal.toLowerCase() as SignalName),
    autoScalingGroups: context.list('groups'),
    launchHook: context.flag('launchHook'),
    adoptedHooks: context.list('hooks', FORMATS.hook)?.map(adoptedHook),
    logRetention: days ? Number(days) : undefined,
    alarms: context.flag('alarms'),
    dashboard: context.flag('dashboard'),
    removalPolicy: context.flag('retain') === false ? RemovalPolicy.DESTROY : undefined,
    ...importedNetwork(stack, context),
    ...importedByArn(stack, context),
  });
  return stack;
}

function adoptedHook(text: string): AdoptedHook {
  const colon = text.indexOf(':');
  return { group: text.slice(0, colon), name: text.slice(colon + 1) };
}

function importedNetwork(stack: Stack, context: Context): Partial<PresurgeProps> {
  const vpcId = context.text('vpc', FORMATS.vpc);
  const subnetIds = [...new Set(context.list('subnets', FORMATS.subnet))];
  const groupIds = [...new Set(context.list('securityGroups', FORMATS.securityGroup))];
  if (!vpcId && subnetIds.length === 0 && groupIds.length === 0) return {};
  if (!vpcId || subnetIds.length === 0) {
    throw new InputError(`-c ${vpcId ? 'subnets' : 'vpc'} is missing. To use a VPC, give both -c vpc and -c subnets.`);
  }
  const groups = groupIds.map((id) => ec2.SecurityGroup.fromSecurityGroupId(stack, id, id, { mutable: false }));
  return {
    // The import demands zones, but nothing reads them when subnets are given by id.
    vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId, availabilityZones: stack.availabilityZones }),
    vpcSubnets: { subnets: subnetIds.map((id) => importedSubnet(stack, id)) },
    securityGroups: groups.length > 0 ? groups : undefined,
  };
}

function importedSubnet(stack: Stack, id: string): ec2.ISubnet {
  const subnet = ec2.Subnet.fromSubnetId(stack, id, id);
  Annotations.of(subnet).acknowledgeWarning('@aws-cdk/aws-ec2:noSubnetRouteTableId', 'No route table is read.');
  return subnet;
}

function importedByArn(stack: Stack, context: Context): Partial<PresurgeProps> {
  const key = context.text('key', FORMATS.key);
  const topic = context.text('topic', FORMATS.topic);
  const alarmTopic = context.text('alarmTopic', FORMATS.topic);
  const secret = context.text('webhookSecret', FORMATS.secret);
  return {
    encryptionKey: key ? kms.Key.fromKeyArn(stack, 'Key', key) : undefined,
    notificationTopic: topic ? sns.Topic.fromTopicArn(stack, 'Topic', topic) : undefined,
    alarmTopic: alarmTopic ? sns.Topic.fromTopicArn(stack, 'AlarmTopic', alarmTopic) : undefined,
    webhookSecret: secret ? Secret.fromSecretCompleteArn(stack, 'WebhookSecret', secret) : undefined,
  };
}
