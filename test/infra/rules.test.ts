import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { SIGNALS } from '../../shared/contract/stack.js';
import { matches } from './event-pattern.js';
import { scratch, stacksIn, synthesized } from './stacks.js';

vi.setConfig({ testTimeout: 120_000 });
const folder = scratch();
afterAll(folder.remove);
const stacks = stacksIn(folder.path);
const full = synthesized(stacks.allOptions());

const SAMPLES = new URL('../fixtures/events/', import.meta.url);
const sample = (name, detail = {}, envelope = {}) => {
  const event = JSON.parse(readFileSync(new URL(`${name}.json`, SAMPLES), 'utf8'));
  return { ...event, ...envelope, detail: { ...event.detail, ...detail } };
};
const signalOf = (rule) => rule.Description.split(' ')[1];
const patternRules = (template) => template.all('Events::Rule').filter((rule) => rule.EventPattern);
const firedBy = (event, template = full) =>
  patternRules(template)
    .filter((rule) => matches(rule.EventPattern, event))
    .map(signalOf);

const ROUTES = {
  'asg-instance-refresh-checkpoint': [],
  'asg-instance-refresh-started': [],
  'asg-terminate-direct-sqs': [],
  'asg-terminate-eks-owned-hook': ['lifecycle'],
  'asg-terminate-eventbridge': ['lifecycle'],
  'asg-terminate-from-warm-pool': ['lifecycle'],
  'asg-terminate-sns-wrapped': [],
  'asg-terminate-to-warm-pool': ['lifecycle'],
  'asg-test-notification': [],
  'asg-test-notification-sns-wrapped': [],
  'ec2-capacity-block-expiration': [],
  'ec2-capacity-reservation-interruption': ['capacity-reservation'],
  'ec2-rebalance-recommendation': ['rebalance'],
  'ec2-spot-interruption': ['spot'],
  'ec2-spot-interruption-hibernate': ['spot'],
  'ec2-state-change': ['state'],
  'eks-cloudtrail-update-nodegroup-config': [],
  'eks-cloudtrail-update-nodegroup-version': ['upgrade'],
  'eks-cloudtrail-update-nodegroup-version-rejected': [],
  'eks-native-managed-update-started-partial': [],
  'health-backup-region-copy': ['health'],
  'health-network-maintenance': ['health'],
  'health-reboot-multi-entity-page1': ['health'],
  'health-reboot-multi-entity-page2': ['health'],
  'health-retirement': ['health'],
  'health-retirement-arn-entity-no-resources': ['health'],
  'health-retirement-closed': ['health'],
  'lambda-sqs-batch-wrapper': [],
};

describe('the synthesized patterns', () => {
  it.each(Object.entries(ROUTES))('route %s to %j', (name, signals) => {
    expect(firedBy(sample(name))).toEqual(signals);
  });

  it('are tried on every sample, and each signal has a sample that fires its rule', () => {
    const files = readdirSync(SAMPLES).filter((file) => file.endsWith('.json'));
    expect(Object.keys(ROUTES).sort()).toEqual(files.map((file) => file.replace('.json', '')).sort());
    expect(new Set(Object.values(ROUTES).flat())).toEqual(new Set(SIGNALS));
  });

  it.each([
    ['eks-cloudtrail-update-nodegroup-version', { requestParameters: { clusterName: 'demo' } }, ['upgrade']],
    ['eks-cloudtrail-update-nodegroup-version', { requestParameters: { name: 'demo-2' } }, []],
    ['asg-terminate-eventbridge', { LifecycleHookName: 'presurge-terminate-demo' }, ['lifecycle']],
    ['asg-terminate-eventbridge', { LifecycleHookName: 'presurge-terminate-other' }, []],
    ['asg-terminate-eventbridge', { AutoScalingGroupName: 'other-asg' }, []],
    ['health-retirement', { service: 'RDS' }, []],
    ['health-retirement', { eventTypeCategory: 'issue' }, []],
    ['ec2-state-change', { state: 'pending' }, []],
    ...['running', 'stopping', 'stopped', 'terminated'].map((state) => ['ec2-state-change', { state }, ['state']]),
  ])('route %s with %j to %j', (name, detail, signals) => {
    expect(firedBy(sample(name, detail))).toEqual(signals);
  });

  it('take the launch action of our own hook', () => {
    const detail = { AutoScalingGroupName: 'web-asg', LifecycleHookName: 'presurge-launch-demo' };
    const event = sample('asg-terminate-eventbridge', detail, {
      'detail-type': 'EC2 Instance-launch Lifecycle Action',
    });
    expect(firedBy(event)).toEqual(['lifecycle']);
  });

  it("leave out the copies that a backup region gets of another region's Health events", () => {
    const backup = synthesized(stacks.withProps({}, stacks.empty('us-west-2')));
    expect(firedBy(sample('health-backup-region-copy'), backup)).toEqual([]);
  });

  it("fit EventBridge's limit with as many groups as the construct accepts", () => {
    const groups = (count) => Array.from({ length: count }, (_, index) => `${index}`.padStart(47, 'g'));
    expect(() => stacks.withProps({ autoScalingGroups: groups(36) })).toThrow(/36 Auto Scaling groups.*List fewer/);
    const rule = synthesized(stacks.withProps({ autoScalingGroups: groups(35) })).one('Events::Rule', 'lifecycle');
    expect(JSON.stringify(rule.EventPattern).length).toBeLessThanOrEqual(2048);
  });
});

describe('the rules', () => {
  it('exist only for the chosen signals', () => {
    const template = synthesized(stacks.withProps({ signals: ['health', 'spot', 'lifecycle', 'spot'] }));
    expect(patternRules(template).map(signalOf)).toEqual(['spot', 'lifecycle', 'health']);
    const fired = ['asg-terminate-eks-owned-hook', 'asg-terminate-eventbridge'].map((name) =>
      firedBy(sample(name), template),
    );
    expect(fired).toEqual([['lifecycle'], []]);
  });

  it('deliver to the events queue, or else to the undelivered queue, and only they may', () => {
    const [events, undelivered] = ['Events', 'Undelivered'].map((name) => full.one('SQS::Queue', name));
    const rules = patternRules(full);
    expect(rules).toHaveLength(SIGNALS.length);
    for (const rule of rules) {
      expect(rule.Targets).toMatchObject([
        { Arn: `<${events.id}.Arn>`, DeadLetterConfig: { Arn: `<${undelivered.id}.Arn>` } },
      ]);
    }
    for (const name of ['Events', 'Undelivered']) {
      const { Statement } = full.one('SQS::QueuePolicy', name).PolicyDocument;
      expect(Statement.filter(({ Effect }) => Effect === 'Allow')).toMatchObject([
        {
          Principal: { Service: 'events.amazonaws.com' },
          Action: 'sqs:SendMessage',
          Condition: { ArnEquals: { 'aws:SourceArn': rules.map(({ id }) => `<${id}.Arn>`) } },
        },
      ]);
    }
  });

  it('run the sweep each minute, also with no signals', () => {
    const template = synthesized(stacks.withProps({ signals: [] }));
    const sweep = `<${template.one('Lambda::Function', 'sweep').id}.Arn>`;
    expect(template.all('Events::Rule')).toMatchObject([
      { ScheduleExpression: 'rate(1 minute)', Targets: [{ Arn: sweep }] },
    ]);
    expect(template.all('Lambda::Permission')).toMatchObject([{ FunctionName: sweep }]);
  });
});
