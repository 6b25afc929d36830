import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Template } from 'aws-cdk-lib/assertions';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as kms from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import * as sns from 'aws-cdk-lib/aws-sns';
import { App, RemovalPolicy, Stack } from 'aws-cdk-lib/core';
import { Presurge, type PresurgeProps } from '../../infra/index.js';
import { stackFromContext } from '../../infra/stack.js';

export const ACCOUNT = '111122223333';
export const REGION = 'eu-west-1';

export const ALL_CONTEXT = {
  cluster: 'demo',
  groups: 'web-asg, batch-asg',
  launchHook: 'true',
  hooks: 'demo-workers-asg:demo-drain-hook',
  vpc: 'vpc-0123456789abcdef0',
  subnets: 'subnet-0123456789abcdef0,subnet-0123456789abcdef1',
  securityGroups: 'sg-0123456789abcdef0',
  key: `arn:aws:kms:${REGION}:${ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab`,
  logRetention: '7',
  topic: `arn:aws:sns:${REGION}:${ACCOUNT}:digests`,
  alarmTopic: `arn:aws:sns:${REGION}:${ACCOUNT}:pager`,
  webhookSecret: `arn:aws:secretsmanager:${REGION}:${ACCOUNT}:secret:presurge/webhook-AbCdEf`,
  retain: 'false',
};

/** A scratch folder, and the function that removes it. */
export function scratch() {
  const path = mkdtempSync(join(tmpdir(), 'presurge-infra-'));
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}

/** Builds stacks whose cloud assemblies go under `folder`. */
export function stacksIn(folder: string) {
  const app = (context = {}) => new App({ outdir: mkdtempSync(join(folder, 'out-')), context });
  const empty = (region = REGION) => new Stack(app(), 'Test', { env: { account: ACCOUNT, region } });
  const withProps = (props: Partial<PresurgeProps> = {}, stack = empty()) => {
    new Presurge(stack, 'Presurge', { cluster: 'demo', ...props });
    return stack;
  };
  const allOptions = (stack = empty()) => {
    const key = new kms.Key(stack, 'Key', { enableKeyRotation: true });
    const props = {
      autoScalingGroups: [
        'web-asg',
        autoscaling.AutoScalingGroup.fromAutoScalingGroupName(stack, 'Batch', 'batch-asg'),
      ],
      launchHook: true,
      adoptedHooks: [{ group: 'demo-workers-asg', name: 'demo-drain-hook' }],
      vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', {
        vpcId: ALL_CONTEXT.vpc,
        availabilityZones: [`${REGION}a`, `${REGION}b`],
        privateSubnetIds: ALL_CONTEXT.subnets.split(','),
        privateSubnetRouteTableIds: ['rtb-0123456789abcdef0', 'rtb-0123456789abcdef1'],
      }),
      encryptionKey: key,
      logRetention: RetentionDays.ONE_WEEK,
      notificationTopic: new sns.Topic(stack, 'Topic', { enforceSSL: true, masterKey: key }),
      webhookSecret: Secret.fromSecretCompleteArn(stack, 'Secret', ALL_CONTEXT.webhookSecret),
      removalPolicy: RemovalPolicy.DESTROY,
    };
    return withProps(props, stack);
  };
  return { app, empty, withProps, allOptions, fromContext: (context) => stackFromContext(app(context)) };
}

/** A synthesized stack with intrinsics spelled out: a reference becomes `<LogicalId>` or `<LogicalId.Attribute>`. */
export function synthesized(stack: Stack) {
  const template = spelledOut(Template.fromStack(stack).toJSON());
  const all = (type: string): any[] =>
    Object.entries<any>(template.Resources)
      .filter(([, resource]) => resource.Type === `AWS::${type}`)
      .map(([id, { Properties, ...attributes }]) => ({ id, ...attributes, ...Properties }));
  const one = (type: string, idPart: string) => {
    const found = all(type).filter(({ id }) => id.includes(idPart));
    if (found.length !== 1) throw new Error(`${found.length} of ${type} have "${idPart}" in their id`);
    return found[0];
  };
  const statements = (role: string): any[] =>
    one('IAM::Policy', role).PolicyDocument.Statement.map((statement) => ({
      ...statement,
      Action: [statement.Action].flat(),
      Resource: [statement.Resource].flat(),
    }));
  const allowed = (role: string, action: string) =>
    statements(role)
      .filter(({ Effect, Action }) => Effect === 'Allow' && Action.includes(action))
      .flatMap(({ Resource }) => Resource);
  return { all, one, statements, allowed, outputs: Object.values<any>(template.Outputs ?? {}) };
}

function spelledOut(value) {
  if (Array.isArray(value)) return value.map(spelledOut);
  if (typeof value !== 'object' || value === null) return value;
  if (value.Ref) return value.Ref === 'AWS::Partition' ? 'aws' : `<${value.Ref}>`;
  if (value['Fn::GetAtt']) return `<${value['Fn::GetAtt'].join('.')}>`;
  if (value['Fn::Join']) return spelledOut(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, spelledOut(inner)]));
}
