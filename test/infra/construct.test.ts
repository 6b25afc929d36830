import { readFileSync } from 'node:fs';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks';
import * as eksV2 from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as sns from 'aws-cdk-lib/aws-sns';
import { RemovalPolicy, Stack } from 'aws-cdk-lib/core';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { Presurge } from '../../infra/index.js';
import { ACCESS_GROUP } from '../../shared/contract/names.js';
import { ENV, METRIC, OUTPUT, SIGNALS, SLICE_SECONDS } from '../../shared/contract/stack.js';
import { ACCOUNT, ALL_CONTEXT, REGION, scratch, stacksIn, synthesized } from './stacks.js';

vi.setConfig({ testTimeout: 120_000 });
const folder = scratch();
afterAll(folder.remove);
const stacks = stacksIn(folder.path);
const plain = synthesized(stacks.withProps());
const full = synthesized(stacks.allOptions());

const FUNCTIONS = ['intake', 'step', 'sweep'];
const fn = (name, template = plain) => template.one('Lambda::Function', name);
const queue = (name) => plain.one('SQS::Queue', name);
const arn = (resource) => `<${resource.id}.Arn>`;
const actions = (template, role) => template.statements(role).flatMap((statement) => statement.Action);

describe('the queues', () => {
  it('are standard, encrypted and TLS-only', () => {
    expect(plain.all('SQS::Queue')).toHaveLength(4);
    for (const each of plain.all('SQS::Queue')) {
      expect([each.SqsManagedSseEnabled, each.FifoQueue]).toEqual([true, undefined]);
      const policy = plain.all('SQS::QueuePolicy').find(({ Queues }) => Queues.includes(`<${each.id}>`));
      expect(policy.PolicyDocument.Statement).toContainEqual(
        expect.objectContaining({ Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } }),
      );
    }
  });

  it('use a given key, which admits EventBridge, the logs and every function', () => {
    const key = full.one('KMS::Key', 'Key');
    expect(full.all('SQS::Queue').map((each) => each.KmsMasterKeyId)).toEqual(Array(4).fill(arn(key)));
    expect(full.all('Logs::LogGroup')).toMatchObject([{ KmsKeyId: arn(key), RetentionInDays: 7 }]);
    const services = key.KeyPolicy.Statement.filter(({ Principal, Condition }) => Principal.Service && Condition);
    expect(services.map(({ Principal }) => Principal.Service)).toEqual(
      expect.arrayContaining(['events.amazonaws.com', `logs.${REGION}.amazonaws.com`]),
    );
    for (const name of FUNCTIONS) expect(full.allowed(name, 'kms:GenerateDataKey')).toEqual([arn(key)]);
  });

  it('keep dead letters, their TLS policies and the logs past the stack, unless told not to', () => {
    const kept = (template) =>
      ['SQS::Queue', 'SQS::QueuePolicy', 'Logs::LogGroup']
        .flatMap(template.all)
        .filter(({ DeletionPolicy }) => DeletionPolicy === 'Retain')
        .map(({ id }) => id.slice('Presurge'.length, -8));
    expect(kept(plain)).toEqual([
      'DeadLetterQueue',
      'UndeliveredQueue',
      'DeadLetterQueuePolicy',
      'UndeliveredQueuePolicy',
      'Logs',
    ]);
    expect(kept(full)).toEqual([]);
  });

  it.each([
    ['Events', 'intake', 20, 600],
    ['Steps', 'step', 40, 240],
  ])('%s: redeliver to %s within %i s of a crash, and for at least %i s', (name, consumer, within, atLeast) => {
    const { VisibilityTimeout, RedrivePolicy, MessageRetentionPeriod } = queue(name);
    expect(VisibilityTimeout).toBeGreaterThan(fn(consumer).Timeout);
    expect(VisibilityTimeout).toBeLessThanOrEqual(within);
    expect(VisibilityTimeout * RedrivePolicy.maxReceiveCount).toBeGreaterThanOrEqual(atLeast);
    expect(RedrivePolicy.deadLetterTargetArn).toBe(arn(queue('DeadLetter')));
    expect(MessageRetentionPeriod).toBeLessThan(queue('DeadLetter').MessageRetentionPeriod);

    const mapping = plain.one('Lambda::EventSourceMapping', consumer);
    expect(mapping).toMatchObject({
      EventSourceArn: arn(queue(name)),
      BatchSize: 10,
      FunctionResponseTypes: ['ReportBatchItemFailures'],
    });
    expect(mapping.MaximumBatchingWindowInSeconds).toBeUndefined();
  });
});

describe('the functions', () => {
  it.each(FUNCTIONS)('%s runs on Node 24, knows the deployment and has an access entry', (name) => {
    expect(fn(name)).toMatchObject({ Runtime: 'nodejs24.x', Handler: 'index.handler' });
    expect(fn(name).Environment.Variables).toEqual({
      [ENV.cluster]: 'demo',
      [ENV.stepsQueue]: `<${queue('Steps').id}>`,
      [ENV.deadLetterQueue]: `<${queue('DeadLetter').id}>`,
      [ENV.signals]: JSON.stringify(SIGNALS),
      [ENV.hooks]: '[]',
      [ENV.groups]: '[]',
    });
    const entry = plain.one('EKS::AccessEntry', name);
    expect(entry).toMatchObject({ ClusterName: 'demo', PrincipalArn: fn(name).Role, KubernetesGroups: [ACCESS_GROUP] });
    expect(entry.AccessPolicies).toBeUndefined();
  });

  it('let only step feed itself', () => {
    expect(FUNCTIONS.map((name) => fn(name).RecursiveLoop)).toEqual([undefined, 'Allow', undefined]);
  });

  it('have time for a slice to wind down, and end a sweep before the next', () => {
    expect(fn('step').Timeout).toBeGreaterThan(SLICE_SECONDS + 8);
    expect(fn('sweep').Timeout).toBeGreaterThan(45);
    expect(fn('sweep').Timeout).toBeLessThan(60);
  });

  it('run in a given VPC, with only HTTPS out', () => {
    const group = full.one('EC2::SecurityGroup', 'Presurge');
    expect(group.SecurityGroupEgress).toMatchObject([{ IpProtocol: 'tcp', FromPort: 443, ToPort: 443 }]);
    expect(group.SecurityGroupIngress).toBeUndefined();
    for (const name of FUNCTIONS) {
      expect(fn(name).VpcConfig).toBeUndefined();
      expect(fn(name, full).VpcConfig).toEqual({
        SecurityGroupIds: [`<${group.id}.GroupId>`],
        SubnetIds: ALL_CONTEXT.subnets.split(','),
      });
    }
  });
});

describe('the permissions', () => {
  const cluster = `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/demo`;

  it('reach one cluster and the queues that each function feeds', () => {
    const [steps, deadLetter] = [arn(queue('Steps')), arn(queue('DeadLetter'))];
    const sends = FUNCTIONS.map((name) => plain.allowed(name, 'sqs:SendMessage'));
    expect(sends).toEqual([[steps, deadLetter], [steps, deadLetter], [steps]]);
    for (const name of FUNCTIONS) expect(plain.allowed(name, 'eks:DescribeCluster')).toEqual([cluster]);
    for (const action of ['eks:DescribeNodegroup', 'eks:DescribeUpdate', 'eks:ListUpdates']) {
      const upgrade = [cluster, `arn:aws:eks:${REGION}:${ACCOUNT}:nodegroup/demo/*`];
      expect(FUNCTIONS.map((name) => plain.allowed(name, action))).toEqual([upgrade, [], upgrade]);
    }
  });

  it('include no managed policy, and "*" only where AWS takes no resource', () => {
    expect(full.all('IAM::Role').flatMap((role) => role.ManagedPolicyArns ?? [])).toEqual([]);
    const all = FUNCTIONS.flatMap(full.statements).filter(({ Effect }) => Effect === 'Allow');
    const unscoped = all.filter(({ Resource }) => Resource.includes('*')).flatMap(({ Action }) => Action);
    expect(unscoped.filter((action) => !/^(autoscaling:Describe|ec2:)/.test(action))).toEqual([]);
    const patterns = all.flatMap(({ Action }) => Action).filter((action) => action.includes('*'));
    // CDK's grant for an encrypted topic.
    expect(patterns).toEqual(['kms:GenerateDataKey*']);
  });

  it("deny the functions' code the network powers that Lambda needs", () => {
    for (const name of FUNCTIONS) {
      const [allow, deny] = full.statements(name).filter(({ Action }) => Action[0].startsWith('ec2:'));
      expect(deny).toMatchObject({ Effect: 'Deny', Action: allow.Action });
      expect(Object.keys(deny.Condition.ArnLike)).toEqual(['lambda:SourceFunctionArn']);
    }
  });

  it('cover lifecycle actions on the listed groups only', () => {
    const groups = ['web-asg', 'batch-asg', 'demo-workers-asg'].map(
      (name) => `arn:aws:autoscaling:${REGION}:${ACCOUNT}:autoScalingGroup:*:autoScalingGroupName/${name}`,
    );
    for (const name of FUNCTIONS) {
      expect(full.allowed(name, 'autoscaling:CompleteLifecycleAction')).toEqual(groups);
      expect(full.allowed(name, 'autoscaling:RecordLifecycleActionHeartbeat')).toEqual(groups);
      expect(actions(plain, name).filter((action) => action.includes('Lifecycle'))).toEqual([]);
    }
    for (const action of ['autoscaling:DescribeLifecycleHooks', 'autoscaling:DescribeAutoScalingGroups']) {
      expect(FUNCTIONS.map((name) => full.allowed(name, action))).toEqual([['*'], [], ['*']]);
    }
  });

  it('shrink with the signals', () => {
    const spotOnly = synthesized(stacks.withProps({ signals: ['spot'] }));
    const others = FUNCTIONS.flatMap((name) => actions(spotOnly, name)).filter((each) => !/^(sqs|logs):/.test(each));
    expect(new Set(others)).toEqual(new Set(['eks:DescribeCluster']));
  });

  it('let only the sweep notify', () => {
    const topic = `<${full.one('SNS::Topic', 'Topic').id}>`;
    const secret = ALL_CONTEXT.webhookSecret;
    expect(FUNCTIONS.map((name) => full.allowed(name, 'sns:Publish'))).toEqual([[], [], [topic]]);
    expect(FUNCTIONS.map((name) => full.allowed(name, 'secretsmanager:GetSecretValue'))).toEqual([[], [], [secret]]);
    expect(fn('sweep', full).Environment.Variables).toMatchObject({ [ENV.topic]: topic, [ENV.webhookSecret]: secret });
  });

  it('can be granted to a sender and to an operator', () => {
    const stack = stacks.empty();
    const presurge = new Presurge(stack, 'Presurge', { cluster: 'demo' });
    const role = (id) => new iam.Role(stack, id, { assumedBy: new iam.AccountRootPrincipal() });
    presurge.grantSendEvents(role('Sender'));
    presurge.grantOperate(role('Operator'));
    const { allowed } = synthesized(stack);
    const arns = (...names) => names.map((name) => arn(queue(name)));
    expect(allowed('Sender', 'sqs:SendMessage')).toEqual(arns('Events'));
    expect(allowed('Operator', 'sqs:SendMessage')).toEqual(arns('Events', 'Steps'));
    expect(allowed('Operator', 'sqs:DeleteMessage')).toEqual(arns('DeadLetter', 'Undelivered'));
    expect(allowed('Operator', 'lambda:InvokeFunction')).toContain(arn(fn('sweep')));
    for (const action of ['eks:DescribeNodegroup', 'eks:DescribeUpdate', 'eks:ListUpdates'])
      expect(allowed('Operator', action)).toContainEqual(expect.stringContaining(':nodegroup/'));
    expect(allowed('Operator', 'eks:UpdateNodegroupVersion')).toEqual([]);
    expect(allowed('Operator', 'cloudformation:DescribeStacks')).toEqual(['<AWS::StackId>']);
  });
});

describe('the hooks', () => {
  const hooks = (template) => template.all('AutoScaling::LifecycleHook');

  it('are named for the cluster, let the instance go on, and come after what answers them', () => {
    expect(hooks(plain)).toEqual([]);
    expect(
      hooks(full).map((hook) => [hook.AutoScalingGroupName, hook.LifecycleHookName, hook.LifecycleTransition]),
    ).toEqual(
      ['web-asg', 'batch-asg'].flatMap((group) => [
        [group, 'presurge-terminate-demo', 'autoscaling:EC2_INSTANCE_TERMINATING'],
        [group, 'presurge-launch-demo', 'autoscaling:EC2_INSTANCE_LAUNCHING'],
      ]),
    );
    const answerers = [full.one('Events::Rule', 'lifecycle'), ...full.all('Lambda::EventSourceMapping')];
    for (const hook of hooks(full)) {
      expect(hook).toMatchObject({ DefaultResult: 'CONTINUE', HeartbeatTimeout: 300 });
      expect(hook.DependsOn).toEqual(expect.arrayContaining(answerers.map(({ id }) => id)));
    }
  });

  it('are told to the functions together with the adopted ones', () => {
    expect(fn('step', full).Environment.Variables).toMatchObject({
      [ENV.hooks]: '["presurge-terminate-demo","presurge-launch-demo","demo-drain-hook"]',
      [ENV.groups]: '["web-asg","batch-asg","demo-workers-asg"]',
    });
  });

  it('keep their identity when groups are reordered or repeated, and hold launches only on request', () => {
    const reordered = synthesized(stacks.withProps({ autoScalingGroups: ['batch-asg', 'web-asg', 'batch-asg'] }));
    const ids = (list) => list.map(({ id }) => id).sort();
    expect(ids(hooks(reordered))).toEqual(ids(hooks(full).filter(({ id }) => id.includes('terminate'))));
  });
});

describe('the monitoring', () => {
  const runbook = readFileSync(new URL('../../docs/monitoring.md', import.meta.url), 'utf8');
  const alarm = (name) => plain.one('CloudWatch::Alarm', name);

  it('has six alarms, each with a runbook entry', () => {
    expect(plain.all('CloudWatch::Alarm')).toHaveLength(6);
    for (const { AlarmDescription } of plain.all('CloudWatch::Alarm')) {
      expect(runbook).toContain(`### ${AlarmDescription.match(/Runbook: "(\w+)"/)[1]}\n`);
    }
  });

  it.each([
    ['StuckWorkflows', METRIC.stuck, 'GreaterThanOrEqualToThreshold', 'notBreaching'],
    ['MissedDeadline', METRIC.missedDeadlines, 'GreaterThanOrEqualToThreshold', 'notBreaching'],
    ['InvalidPolicy', METRIC.invalidPolicy, 'GreaterThanOrEqualToThreshold', 'notBreaching'],
    ['SilentSweep', METRIC.sweeps, 'LessThanThreshold', 'breaching'],
  ])("%s watches this cluster's %s", (name, MetricName, ComparisonOperator, TreatMissingData) => {
    expect(alarm(name)).toMatchObject({ MetricName, ComparisonOperator, TreatMissingData, Threshold: 1 });
    expect(alarm(name)).toMatchObject({ Namespace: 'presurge', Dimensions: [{ Name: 'Cluster', Value: 'demo' }] });
  });

  it.each([
    ['DeadLetters', ['DeadLetter', 'Undelivered']],
    ['QueueAge', ['Events', 'Steps']],
  ])('%s watches the queues %j', (name, queues) => {
    const watched = alarm(name).Metrics.flatMap(({ MetricStat }) => MetricStat?.Metric.Dimensions[0].Value ?? []);
    expect(watched).toEqual(queues.map((each) => `<${queue(each).id}.QueueName>`));
  });

  it('tells the notification topic, which admits CloudWatch', () => {
    const topic = [`<${full.one('SNS::Topic', 'Topic').id}>`];
    expect(full.all('CloudWatch::Alarm')).toMatchObject(Array(6).fill({ AlarmActions: topic, OKActions: topic }));
    expect(full.one('SNS::TopicPolicy', 'Topic').PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
    );
  });

  it('draws every metric on one dashboard, within the 50 that a free one may have', () => {
    const { widgets } = JSON.parse(plain.one('CloudWatch::Dashboard', 'Dashboard').DashboardBody);
    const drawn = widgets.flatMap(({ properties }) => properties.metrics ?? []).map(([, name]) => name);
    expect(drawn).toEqual(expect.arrayContaining(Object.values(METRIC)));
    expect(drawn.length).toBeLessThanOrEqual(50);
  });

  it('can be left out, while the metrics stay at hand', () => {
    const stack = stacks.empty();
    const presurge = new Presurge(stack, 'Presurge', { cluster: 'demo', alarms: false, dashboard: false });
    expect(['CloudWatch::Alarm', 'CloudWatch::Dashboard'].flatMap(synthesized(stack).all)).toEqual([]);
    expect(presurge.metricStuckWorkflows()).toMatchObject({ metricName: METRIC.stuck, statistic: 'Maximum' });
    expect(presurge.metricPodsMoved({ label: 'x' })).toMatchObject({ dimensions: { Cluster: 'demo' }, label: 'x' });
  });
});

describe('the cluster', () => {
  const legacyCluster = (stack, props) =>
    new eks.Cluster(stack, 'Cluster', {
      version: eks.KubernetesVersion.V1_34,
      defaultCapacity: 0,
      kubectlLayer: lambda.LayerVersion.fromLayerVersionArn(
        stack,
        'Layer',
        `arn:aws:lambda:${REGION}:${ACCOUNT}:layer:kubectl:1`,
      ),
      ...props,
    });

  it.each([
    ['aws-eks', (stack) => legacyCluster(stack, { authenticationMode: eks.AuthenticationMode.API_AND_CONFIG_MAP })],
    ['aws-eks-v2', (stack) => new eksV2.Cluster(stack, 'Cluster', { version: eksV2.KubernetesVersion.V1_34 })],
  ])('may be made with %s in the same stack, and is then opened to the functions', (_, create) => {
    const stack = stacks.empty();
    const cluster = create(stack);
    const workers = new autoscaling.AutoScalingGroup(stack, 'Workers', {
      vpc: cluster.vpc,
      instanceType: new ec2.InstanceType('m7g.large'),
      machineImage: ec2.MachineImage.genericLinux({ [REGION]: 'ami-0123456789abcdef0' }),
    });
    const template = synthesized(stacks.withProps({ cluster, vpc: cluster.vpc, autoScalingGroups: [workers] }, stack));
    const name = template.one('EKS::AccessEntry', 'Presurgestep').ClusterName;
    expect(name).toMatch(/^<Cluster\w+>$/);
    expect(
      JSON.parse(template.outputs.find(({ Description }) => Description === OUTPUT.description).Value),
    ).toMatchObject({
      cluster: name,
      hooks: [`presurge-terminate-${name}`],
      groups: [`<${template.one('AutoScaling::AutoScalingGroup', 'Workers').id}>`],
    });
    const SourceSecurityGroupId = `<${template.one('EC2::SecurityGroup', 'Presurge').id}.GroupId>`;
    expect(template.all('EC2::SecurityGroupIngress')).toContainEqual(
      expect.objectContaining({ SourceSecurityGroupId, FromPort: 443 }),
    );
  });

  it.each([
    ['aws-eks', eks],
    ['aws-eks-v2', eksV2],
  ])('may be imported with %s', (_, module) => {
    const stack = stacks.empty();
    const cluster = module.Cluster.fromClusterAttributes(stack, 'Cluster', { clusterName: 'old' });
    expect(new Presurge(stack, 'Presurge', { cluster }).clusterName).toBe('old');
  });

  it('is refused if it takes no access entries, or lives in another region', () => {
    const stack = stacks.empty();
    const cluster = legacyCluster(stack, {});
    expect(() => stacks.withProps({ cluster }, stack)).toThrow(/CONFIG_MAP.*Set its authenticationMode/);
    const far = new Stack(stack.node.root, 'Far', { env: { account: ACCOUNT, region: 'us-west-2' } });
    expect(() => stacks.withProps({ cluster }, far)).toThrow(/is in region eu-west-1, but the stack is in us-west-2/);
  });
});

describe('several constructs', () => {
  it('share a stack with no fixed names, and each describes itself in an output', () => {
    const stack = stacks.empty();
    for (const cluster of ['blue', 'green']) new Presurge(stack, cluster, { cluster, signals: ['spot'] });
    const template = synthesized(stack);
    const fixed = ['SQS::Queue', 'Events::Rule', 'Lambda::Function', 'IAM::Role', 'Logs::LogGroup']
      .concat('CloudWatch::Alarm', 'CloudWatch::Dashboard')
      .flatMap(template.all)
      .flatMap(Object.keys)
      .filter((key) => key.endsWith('Name') && key !== 'MetricName');
    expect(fixed).toEqual([]);

    expect(template.outputs.map((output) => output.Description)).toEqual([OUTPUT.description, OUTPUT.description]);
    const ref = (type, id) => `<${template.one(type, `green${id}`).id}>`;
    const each = (value) => Object.fromEntries(FUNCTIONS.map((name) => [name, value(name)]));
    expect(JSON.parse(template.outputs[1].Value)).toEqual({
      version: OUTPUT.version,
      cluster: 'green',
      queues: {
        events: ref('SQS::Queue', 'Events'),
        steps: ref('SQS::Queue', 'Steps'),
        deadLetter: ref('SQS::Queue', 'DeadLetter'),
        undelivered: ref('SQS::Queue', 'Undelivered'),
      },
      functions: each((name) => ref('Lambda::Function', name)),
      roles: each((name) => fn(`green${name}`, template).Role),
      rules: { spot: ref('Events::Rule', 'spot'), sweep: ref('Events::Rule', 'sweep') },
      signals: ['spot'],
      hooks: [],
      hooksByGroup: [],
      groups: [],
    });
  });

  it('may not protect the same cluster', () => {
    expect(() => new Presurge(stacks.withProps(), 'Again', { cluster: 'demo' })).toThrow(/by Test\/Presurge/);
  });
});

describe('bad props', () => {
  const topic = new sns.Topic(stacks.empty(), 'Topic', { fifo: true });

  it.each([
    [{ cluster: undefined }, /cluster is undefined\. Give/],
    [{ cluster: 'my cluster' }, /"my cluster" is not an EKS cluster name/],
    [{ cluster: `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/prod` }, /not the ARN: "prod"/],
    [{ signals: ['spot', 'sopt'] }, /\["sopt"\]\. Choose from spot/],
    [{ signals: ['spot'], autoScalingGroups: ['web'] }, /hooks on web.*Add "lifecycle"/],
    [{ autoScalingGroups: ['web-*'] }, /"web-\*" is not an Auto Scaling group's name/],
    [{ autoScalingGroups: [''] }, /"" is not an Auto Scaling group's name/],
    [{ launchHook: true }, /Set autoScalingGroups/],
    [{ adoptedHooks: [{ group: 'web', name: 'Terminate-LC-Hook' }] }, /Terminate-LC-Hook belongs to EKS/],
    [{ adoptedHooks: [{ group: 'web', name: 'a hook' }] }, /"a hook" in adoptedHooks/],
    [{ vpcSubnets: {} }, /vpcSubnets is set without vpc/],
    [{ notificationTopic: topic }, /Test\/Topic is FIFO/],
    [{ alarmTopic: topic, alarms: false }, /alarms is false/],
    [{ removalPolicy: RemovalPolicy.SNAPSHOT }, /Use RETAIN or DESTROY/],
  ])('are refused at once, with the value and the fix (%#)', (props, message) => {
    expect(() => stacks.withProps(props)).toThrow(message);
  });
});
