import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../shared/contract/errors.js';
import { MAX_EVENT_DEPTH, MAX_EVENT_LENGTH } from '../../shared/notices/json.js';
import { parseEvent } from '../../shared/notices/parse.js';

const FOLDER = new URL('../fixtures/events/', import.meta.url);
const NAMES = readdirSync(FOLDER).map((file) => file.replace('.json', ''));
const sample = (name) => readFileSync(new URL(`${name}.json`, FOLDER), 'utf8');

/** The sample with the given dotted paths set; `undefined` removes one. */
function edited(name, changes) {
  const event = JSON.parse(sample(name));
  for (const [path, value] of Object.entries(changes)) {
    const keys = path.split('.');
    const last = keys.pop();
    keys.reduce((parent, key) => parent[key], event)[last] = value;
  }
  return JSON.stringify(event);
}

const id = (n) => `i-0a1b2c3d4e5f6000${n}`;
const at = Date.UTC(2027, 0, 5, 9, 30);
const spot = { kind: 'spot', instanceId: id(1), at, deadline: at + 120_000 };
const hook = (token, more = {}) => ({
  kind: 'terminate-hook',
  instanceId: id(1),
  at,
  hook: { group: 'demo-workers-asg', name: 'demo-drain-hook', token: expect.stringMatching(`^${token}`) },
  inService: true,
  ...more,
});
const maintenance = (n, code, more = {}) => ({
  kind: 'maintenance',
  instanceId: id(n),
  at: at - 19_000,
  eventArn: expect.stringContaining(`arn:aws:health:eu-west-1::event/EC2/AWS_EC2_INSTANCE_${code}_SCHEDULED/`),
  code: `AWS_EC2_INSTANCE_${code}_SCHEDULED`,
  startsAt: Date.UTC(2027, 0, 19, 2),
  closed: false,
  ...more,
});
const endsAt = Date.UTC(2027, 0, 19, 4);
const closedAt = Date.UTC(2027, 0, 6, 11);

const EXPECTED = {
  'asg-instance-refresh-checkpoint': /instance refresh/,
  'asg-instance-refresh-started': /instance refresh/,
  'asg-terminate-direct-sqs': [hook('7f150524', { at: at + 412 })],
  'asg-terminate-eks-owned-hook': [
    hook('', {
      hook: { group: expect.stringMatching(/^eks-general/), name: 'Terminate-LC-Hook', token: expect.any(String) },
    }),
  ],
  'asg-terminate-eventbridge': [hook('a170b338')],
  'asg-terminate-from-warm-pool': [hook('6b4cb242', { inService: false })],
  'asg-terminate-sns-wrapped': [hook('ec66a787', { at: at + 412 })],
  'asg-terminate-to-warm-pool': [hook('0cb1e29c')],
  'asg-test-notification': /test message/,
  'asg-test-notification-sns-wrapped': /test message/,
  'ec2-capacity-block-expiration': /capacity block/,
  'ec2-capacity-reservation-interruption': [{ ...spot, kind: 'capacity-reservation' }],
  'ec2-rebalance-recommendation': [{ kind: 'rebalance', instanceId: id(1), at }],
  'ec2-spot-interruption': [spot],
  'ec2-spot-interruption-hibernate': [{ ...spot, deadline: at }],
  'ec2-state-change': [{ kind: 'instance-down', instanceId: id(1), at }],
  'eks-cloudtrail-update-nodegroup-config': /UpdateNodegroupConfig/,
  'eks-cloudtrail-update-nodegroup-version': [
    {
      kind: 'nodegroup-update',
      at,
      cluster: 'demo',
      nodegroup: 'general',
      updateId: '8cdb305f-dd2e-4609-ae36-aab0d1bc52d9',
    },
  ],
  'eks-cloudtrail-update-nodegroup-version-rejected': /rejected.*ResourceInUseException/,
  'eks-native-managed-update-started-partial': /EKS Managed Update Started/,
  'health-backup-region-copy': [maintenance(1, 'STOP')],
  'health-network-maintenance': [maintenance(1, 'NETWORK_MAINTENANCE', { endsAt })],
  'health-reboot-multi-entity-page1': [1, 2, 3].map((n) =>
    maintenance(n, 'REBOOT_MAINTENANCE', { endsAt, closed: n === 3 }),
  ),
  'health-reboot-multi-entity-page2': [maintenance(4, 'REBOOT_MAINTENANCE', { endsAt })],
  'health-retirement': [maintenance(1, 'RETIREMENT')],
  'health-retirement-arn-entity-no-resources': [maintenance(2, 'RETIREMENT')],
  'health-retirement-closed': [maintenance(1, 'RETIREMENT', { at: closedAt, endsAt: closedAt, closed: true })],
  'lambda-sqs-batch-wrapper': [spot],
};
const parsed = (expected) =>
  expected instanceof RegExp ? { ignored: expect.stringMatching(expected) } : { signals: expected };
const batch = (...bodies) => JSON.stringify({ Records: bodies.map((body) => ({ eventSource: 'aws:sqs', body })) });
const viaSns = (Message) => JSON.stringify({ Type: 'Notification', Message });
const UPDATE = 'eks-cloudtrail-update-nodegroup-version';

describe.each(NAMES)('the sample %s', (name) => {
  it('gives its signals or the reason it is ignored', () => {
    expect(parseEvent(sample(name))).toStrictEqual(parsed(EXPECTED[name]));
  });

  it('reads the same with a byte order mark, CRLF, comments, no-break spaces, unknown fields or a wrapper', () => {
    const forms = [
      `\uFEFF${sample(name).replaceAll('\n', '\r\n')}`,
      `// saved from the console\n${sample(name).replaceAll(' ', '\u00A0')}`,
      edited(name, { novel: { a: [1] } }),
      batch(sample(name)),
    ];
    for (const text of forms) expect(parseEvent(text)).toStrictEqual(parsed(EXPECTED[name]));
  });
});

describe('variants', () => {
  const launch = {
    'detail-type': 'EC2 Instance-launch Lifecycle Action',
    'detail.LifecycleTransition': 'autoscaling:EC2_INSTANCE_LAUNCHING',
  };
  it.each([
    ['ec2-state-change', { 'detail.state': 'running' }, [{ kind: 'instance-running', instanceId: id(1), at }]],
    ['ec2-state-change', { 'detail.state': 'pending' }, /"pending"/],
    ['ec2-spot-interruption', { source: 'my.app' }, /"my.app"/],
    ['ec2-spot-interruption', { time: '2027-01-05T10:30:00+01:00' }, [spot]],
    ['ec2-spot-interruption', { time: '2027-01-05 10:30:00+0100' }, [spot]],
    [
      'ec2-capacity-block-expiration',
      { 'detail-type': 'Capacity Block Reservation Expiration Warning' },
      /capacity block/,
    ],
    [
      'ec2-capacity-reservation-interruption',
      { 'detail.instance-termination-time': '2027-01-05T09:40:00Z' },
      [{ ...spot, kind: 'capacity-reservation', deadline: at + 600_000 }],
    ],
    [
      'asg-terminate-eventbridge',
      { ...launch, 'detail.Origin': 'WarmPool', 'detail.Destination': 'AutoScalingGroup' },
      [hook('a170', { kind: 'launch-hook' })],
    ],
    [
      'asg-terminate-eventbridge',
      { ...launch, 'detail.Origin': 'EC2', 'detail.Destination': 'WarmPool' },
      [hook('a170', { kind: 'launch-hook', inService: false })],
    ],
    [
      'asg-test-notification',
      { Event: undefined, LifecycleTransition: 'autoscaling:TEST_NOTIFICATION' },
      /test message/,
    ],
    ['asg-test-notification', { Event: 'autoscaling:EC2_INSTANCE_TERMINATE' }, /not a lifecycle action/],
    ['health-retirement', { 'detail.affectedEntities': [{ entityValue: 'h-0123456789abcdef0' }] }, /no instance/],
    ['health-retirement', { 'detail.affectedEntities': undefined }, /no instance/],
    ['health-retirement', { 'detail.eventTypeCategory': 'issue' }, /"issue"/],
    ['health-retirement', { 'detail.service': 'RDS', 'detail.startTime': undefined }, /"RDS"/],
    ['health-retirement', { 'detail.lastUpdatedTime': undefined }, [maintenance(1, 'RETIREMENT', { at })]],
    [UPDATE, { 'detail.requestParameters': { clusterName: 'demo', nodegroupName: 'general' } }, EXPECTED[UPDATE]],
    [`${UPDATE}-rejected`, { 'detail.responseElements': null }, /rejected/],
  ])('reads %s with %j', (name, changes, expected) => {
    expect(parseEvent(edited(name, changes))).toStrictEqual(parsed(expected));
  });

  it("reads a backup region's copy like the original", () => {
    const original = edited('health-backup-region-copy', { region: 'eu-west-1', 'detail.backupEvent': 'false' });
    expect(parseEvent(sample('health-backup-region-copy'))).toEqual(parseEvent(original));
  });

  it('gathers the signals of a batch and skips what it ignores', () => {
    const text = batch(
      sample('asg-test-notification'),
      sample('ec2-spot-interruption'),
      sample('asg-terminate-sns-wrapped'),
    );
    expect(parseEvent(text)).toEqual({ signals: [spot, ...EXPECTED['asg-terminate-sns-wrapped']] });
  });
});

describe('bad input', () => {
  const nested = (levels) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;
  it.each([
    ['is not JSON', 'drain it'],
    ['is not JSON', ''],
    ['is not a JSON object', '[]'],
    ['"detail.instance-id" is missing', edited('ec2-spot-interruption', { 'detail.instance-id': undefined })],
    ['"detail.instance-id" must be an instance id', edited('ec2-spot-interruption', { 'detail.instance-id': 'a,b' })],
    ['"detail" must be an object', edited('ec2-spot-interruption', { detail: 'x' })],
    ['"source" is missing', edited('ec2-spot-interruption', { source: undefined })],
    ['"time" must be a time', edited('ec2-spot-interruption', { time: '2027-01-05T09:30:00' })],
    ['"time" must be a time', edited('ec2-spot-interruption', { time: '2027-13-45T09:30:00Z' })],
    ['"LifecycleHookName" is missing', edited('asg-terminate-direct-sqs', { LifecycleHookName: undefined })],
    ['"detail.startTime" is missing', edited('health-retirement', { 'detail.startTime': undefined })],
    ['"detail.requestParameters.name" is missing', edited(UPDATE, { 'detail.requestParameters.name': undefined })],
    ['"Message" is missing', viaSns(undefined)],
    ['In "Records.1.body": The event is not JSON', batch('{}', '{')],
    ['wrapped more than 2 times', batch(viaSns(viaSns('{}')))],
    ['nested deeper than 64', nested(MAX_EVENT_DEPTH + 1)],
    ['nested deeper than 64', nested(500_000)],
    ['longer than', '{}'.padEnd(MAX_EVENT_LENGTH + 1)],
  ])('says: %s', (message, text) => {
    expect(() => parseEvent(text)).toThrow(InputError);
    expect(() => parseEvent(text)).toThrow(message);
  });

  it('reads input right at the limits', () => {
    expect(parseEvent(nested(MAX_EVENT_DEPTH))).toHaveProperty('ignored');
    expect(parseEvent(sample('ec2-spot-interruption').padEnd(MAX_EVENT_LENGTH))).toEqual({ signals: [spot] });
  });
});

describe('whatever the text', () => {
  function expectSound(text) {
    let result;
    try {
      result = parseEvent(text);
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
      expect(error.message).toMatch(/^.{1,400}$/);
      return;
    }
    if ('ignored' in result) return expect(result.ignored).toMatch(/^.{1,400}$/);
    expect(result.signals.length).toBeGreaterThan(0);
    for (const signal of result.signals) {
      expect([signal.at, signal.deadline ?? 0, signal.startsAt ?? 0].every(Number.isFinite)).toBe(true);
      expect(signal.instanceId ?? signal.updateId).toMatch(/./s);
    }
  }
  const pathsOf = (value, prefix = '') =>
    typeof value === 'object'
      ? Object.entries(value).flatMap(([key, child]) => [prefix + key, ...pathsOf(child, `${prefix}${key}.`)])
      : [];

  it('gives sound signals, a reason or an InputError for arbitrary text and JSON', () => {
    fc.assert(
      fc.property(fc.oneof(fc.string(), fc.json()), (text) => void expectSound(text)),
      { seed: 1, numRuns: 500 },
    );
  });

  it('does so for any sample with any one field replaced or removed', () => {
    const fields = NAMES.flatMap((name) => pathsOf(JSON.parse(sample(name))).map((path) => [name, path]));
    const values = fc.oneof(fc.constant(undefined), fc.jsonValue({ maxDepth: 2 }), fc.string());
    fc.assert(
      fc.property(fc.constantFrom(...fields), values, ([name, path], value) => {
        expectSound(edited(name, { [path]: value }));
      }),
      { seed: 2, numRuns: 2000 },
    );
  });
});
