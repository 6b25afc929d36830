/** Events in AWS's own formats. Times are epoch milliseconds, and default to now. */
import { randomUUID } from 'node:crypto';
import { ACCOUNT, arn, CLUSTER, REGION } from './account.js';
import { TRANSITIONS, type Transition } from './auto-scaling.js';

const NOTICE_SECONDS = 120;
const iso = (at: number): string => new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');
const gmt = (at: number): string => new Date(at).toUTCString();

function envelope(source: string, type: string, at: number, resources: string[], detail: object) {
  const place = { account: ACCOUNT, region: REGION };
  return { version: '0', id: randomUUID(), 'detail-type': type, source, ...place, time: iso(at), resources, detail };
}

function ec2Event(type: string, instanceId: string, at: number, detail = {}) {
  return envelope('aws.ec2', type, at, [arn('ec2', `instance/${instanceId}`)], {
    'instance-id': instanceId,
    ...detail,
  });
}

/** `secondsLeft` backdates the warning, so that its deadline comes that soon. */
export function spotWarning(
  instanceId: string,
  { at = Date.now(), secondsLeft = NOTICE_SECONDS, action = 'terminate' } = {},
) {
  const sentAt = at - (NOTICE_SECONDS - secondsLeft) * 1000;
  return ec2Event('EC2 Spot Instance Interruption Warning', instanceId, sentAt, { 'instance-action': action });
}

export function reservationWarning(instanceId: string, { at = Date.now(), secondsLeft = NOTICE_SECONDS } = {}) {
  const detail = { 'instance-action': 'terminate', 'instance-termination-time': iso(at + secondsLeft * 1000) };
  return ec2Event('EC2 Capacity Reservation Instance Interruption Warning', instanceId, at, detail);
}

export function rebalance(instanceId: string, { at = Date.now() } = {}) {
  return ec2Event('EC2 Instance Rebalance Recommendation', instanceId, at);
}

export function stateChange(instanceId: string, state: string, { at = Date.now() } = {}) {
  return ec2Event('EC2 Instance State-change Notification', instanceId, at, { state });
}

interface Action {
  group: string;
  name: string;
  instanceId: string;
  token?: string;
  transition?: Transition;
}

interface HookOptions {
  form?: 'eventbridge' | 'direct' | 'sns';
  at?: number;
  origin?: string;
  destination?: string;
}

/** Takes what `aws.scaling.begin` gives. */
export function hookEvent(
  action: Action,
  { form = 'eventbridge', at = Date.now(), origin, destination }: HookOptions = {},
) {
  const { transition = 'terminate' } = action;
  const [from, to] = transition === 'terminate' ? ['AutoScalingGroup', 'EC2'] : ['EC2', 'AutoScalingGroup'];
  const detail = {
    LifecycleActionToken: action.token ?? randomUUID(),
    AutoScalingGroupName: action.group,
    LifecycleHookName: action.name,
    EC2InstanceId: action.instanceId,
    LifecycleTransition: TRANSITIONS[transition],
    Origin: origin ?? from,
    Destination: destination ?? to,
  };
  if (form === 'eventbridge')
    return envelope('aws.autoscaling', `EC2 Instance-${transition} Lifecycle Action`, at, [], detail);
  const Time = new Date(at).toISOString();
  const flat = { Service: 'AWS Auto Scaling', Time, AccountId: ACCOUNT, RequestId: randomUUID(), ...detail };
  if (form === 'direct') return flat;
  const TopicArn = arn('sns', 'lifecycle');
  return { Type: 'Notification', MessageId: randomUUID(), TopicArn, Message: JSON.stringify(flat), Timestamp: Time };
}

interface HealthOptions {
  at?: number;
  code?: string;
  startsAt?: number;
  endsAt?: number;
  closed?: boolean;
  /** Events with the same `id` and `code` are updates of one change. */
  id?: string;
}

export function healthEvent(instanceIds: string[], options: HealthOptions = {}) {
  const { at = Date.now(), code = 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED', id = 'first', endsAt, closed } = options;
  return envelope('aws.health', 'AWS Health Event', at, instanceIds, {
    eventArn: `arn:aws:health:${REGION}::event/EC2/${code}/${code}_${id}`,
    service: 'EC2',
    eventTypeCode: code,
    eventTypeCategory: 'scheduledChange',
    eventScopeCode: 'ACCOUNT_SPECIFIC',
    communicationId: `${randomUUID()}-1`,
    startTime: gmt(options.startsAt ?? at + 14 * 86_400_000),
    ...(endsAt && { endTime: gmt(endsAt) }),
    lastUpdatedTime: gmt(at),
    statusCode: closed ? 'closed' : 'upcoming',
    eventRegion: REGION,
    affectedEntities: instanceIds.map((entityValue) => ({ entityValue, status: closed ? 'RESOLVED' : 'PENDING' })),
    page: '1',
    totalPages: '1',
    backupEvent: 'false',
    affectedAccount: ACCOUNT,
  });
}

export function nodegroupUpdate(nodegroupName: string, updateId: string, { at = Date.now(), cluster = CLUSTER } = {}) {
  return envelope('aws.eks', 'AWS API Call via CloudTrail', at, [], {
    eventTime: iso(at),
    eventSource: 'eks.amazonaws.com',
    eventName: 'UpdateNodegroupVersion',
    awsRegion: REGION,
    requestParameters: { name: cluster, nodegroupName, force: false },
    responseElements: { update: { id: updateId, status: 'InProgress', type: 'VersionUpdate', errors: [] } },
  });
}

/** What the sweep's schedule sends. */
export function scheduledEvent() {
  return envelope('aws.events', 'Scheduled Event', Date.now(), [arn('events', 'rule/sweep')], {});
}
