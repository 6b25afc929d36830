import { InputError, messageOf } from '../contract/errors.js';
import { isDirectMessage, parseDirectMessage, parseHookEvent } from './auto-scaling.js';
import { parseEksCall } from './cloudtrail.js';
import { parseRebalance, parseReservationWarning, parseSpotWarning, parseStateChange } from './ec2.js';
import { badField, quoteAny } from './fields.js';
import { parseHealthEvent } from './health.js';
import { isObject, parseObject } from './json.js';
import type { ParsedEvent } from './signal.js';

/** The most that AWS puts around an event: a Lambda batch, and an SNS envelope inside it. */
const MAX_WRAPPERS = 2;

type Rule = [source: string, detailType: RegExp, parse: (event: unknown) => ParsedEvent];

const RULES: Rule[] = [
  ['aws.ec2', /^EC2 Spot Instance Interruption Warning$/, parseSpotWarning],
  ['aws.ec2', /^EC2 Capacity Reservation Instance Interruption Warning$/, parseReservationWarning],
  ['aws.ec2', /^EC2 Instance Rebalance Recommendation$/, parseRebalance],
  ['aws.ec2', /^EC2 Instance State-change Notification$/, parseStateChange],
  [
    'aws.ec2',
    /^Capacity Block (Reservation )?Expiration Warning$/,
    () => ({ ignored: 'a capacity block warning names no instance' }),
  ],
  ['aws.autoscaling', /^EC2 Instance-(terminate|launch) Lifecycle Action$/, parseHookEvent],
  [
    'aws.autoscaling',
    /^EC2 Auto Scaling Instance Refresh /,
    () => ({ ignored: 'an instance refresh is answered through its lifecycle hooks, one instance at a time' }),
  ],
  ['aws.health', /^AWS Health Event$/, parseHealthEvent],
  ['aws.eks', /^AWS API Call via CloudTrail$/, parseEksCall],
];

/**
 * Reads an AWS event in any wire form: from EventBridge, straight from Auto Scaling, in an SNS envelope,
 * or in a saved Lambda SQS batch. Throws `InputError`, and nothing else, for text that is not JSON, is past
 * `MAX_EVENT_LENGTH`, `MAX_EVENT_DEPTH` or `MAX_WRAPPERS`, or is of a known type and lacks what that type needs.
 */
export function parseEvent(text: string): ParsedEvent {
  return parseWithin(0, text);
}

function parseWithin(wrappers: number, text: string): ParsedEvent {
  const event = parseObject(text);
  if ('detail-type' in event) return parseEnveloped(event);
  if (isDirectMessage(event)) return parseDirectMessage(event);
  if (event.Type === 'Notification') return unwrap(wrappers, 'Message', event.Message);
  if (Array.isArray(event.Records)) return merge(event.Records.map((record, at) => parseRecord(wrappers, record, at)));
  return { ignored: 'not an EventBridge event or an Auto Scaling message' };
}

function parseEnveloped(event: Record<string, unknown>): ParsedEvent {
  const type = event['detail-type'];
  const rule = RULES.find(([, detailType]) => typeof type === 'string' && detailType.test(type));
  if (rule && event.source === undefined) throw badField('source', 'is missing');
  if (rule && event.source === rule[0]) return rule[2](event);
  return { ignored: `event type ${quoteAny(type)} from ${quoteAny(event.source)} needs no response` };
}

function parseRecord(wrappers: number, record: unknown, index: number): ParsedEvent {
  const isFromQueue = isObject(record) && (record.eventSource === 'aws:sqs' || 'body' in record);
  return isFromQueue ? unwrap(wrappers, `Records.${index}.body`, record.body) : { ignored: 'not an SQS record' };
}

function unwrap(wrappers: number, field: string, inner: unknown): ParsedEvent {
  if (typeof inner !== 'string') throw badField(field, inner === undefined ? 'is missing' : 'must be text');
  if (wrappers === MAX_WRAPPERS) {
    throw new InputError(`The event is wrapped more than ${MAX_WRAPPERS} times. Pass the innermost message.`);
  }
  try {
    return parseWithin(wrappers + 1, inner);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`In "${field}": ${messageOf(error)}`) : error;
  }
}

function merge(parts: ParsedEvent[]): ParsedEvent {
  const signals = parts.flatMap((part) => ('signals' in part ? part.signals : []));
  return signals.length > 0 ? { signals } : (parts[0] ?? { ignored: 'the batch is empty' });
}
