import * as z from 'zod/mini';
import { quote } from '../objects/quote.js';
import { instanceId, read, text, time } from './fields.js';
import type { InstanceState, ParsedEvent } from './signal.js';

const NOTICE_MS = 120_000;

const STATE_KINDS = new Map<string, InstanceState['kind']>([
  ['running', 'instance-running'],
  ['stopping', 'instance-down'],
  ['stopped', 'instance-down'],
  ['shutting-down', 'instance-down'],
  ['terminated', 'instance-down'],
]);

const instance = { 'instance-id': instanceId };
const rebalance = z.object({ time, detail: z.object(instance) });
const spot = z.object({ time, detail: z.object({ ...instance, 'instance-action': z.nullish(text) }) });
const reservation = z.object({ time, detail: z.object({ ...instance, 'instance-termination-time': z.nullish(time) }) });
const stateChange = z.object({ time, detail: z.object({ ...instance, state: text }) });

export function parseSpotWarning(event: unknown): ParsedEvent {
  const { time: at, detail } = read(spot, event);
  // Hibernation begins with the warning.
  const deadline = detail['instance-action'] === 'hibernate' ? at : at + NOTICE_MS;
  return { signals: [{ kind: 'spot', instanceId: detail['instance-id'], at, deadline }] };
}

export function parseReservationWarning(event: unknown): ParsedEvent {
  const { time: at, detail } = read(reservation, event);
  const deadline = detail['instance-termination-time'] ?? at + NOTICE_MS;
  return { signals: [{ kind: 'capacity-reservation', instanceId: detail['instance-id'], at, deadline }] };
}

export function parseRebalance(event: unknown): ParsedEvent {
  const { time: at, detail } = read(rebalance, event);
  return { signals: [{ kind: 'rebalance', instanceId: detail['instance-id'], at }] };
}

export function parseStateChange(event: unknown): ParsedEvent {
  const { time: at, detail } = read(stateChange, event);
  const kind = STATE_KINDS.get(detail.state);
  if (!kind) return { ignored: `instance state ${quote(detail.state)} needs no response` };
  return { signals: [{ kind, instanceId: detail['instance-id'], at }] };
}
