import * as z from 'zod/mini';
import { quote } from '../objects/quote.js';
import { instanceId, quoteAny, read, text, time } from './fields.js';
import type { HookAction, ParsedEvent } from './signal.js';

const TEST_MESSAGE = 'autoscaling:TEST_NOTIFICATION';

const HOOK_KINDS = new Map<string, HookAction['kind']>([
  ['autoscaling:EC2_INSTANCE_TERMINATING', 'terminate-hook'],
  ['autoscaling:EC2_INSTANCE_LAUNCHING', 'launch-hook'],
]);

const action = z.object({
  AutoScalingGroupName: text,
  LifecycleHookName: text,
  EC2InstanceId: instanceId,
  LifecycleTransition: text,
  LifecycleActionToken: z.nullish(text),
  Origin: z.nullish(text),
  Destination: z.nullish(text),
});
const enveloped = z.object({ time, detail: action });
const direct = z.extend(action, { Time: time });

export function parseHookEvent(event: unknown): ParsedEvent {
  const { time: at, detail } = read(enveloped, event);
  return signalOf(detail, at);
}

/** Did Auto Scaling send this straight to a queue or a topic, with no EventBridge envelope? */
export function isDirectMessage(message: Record<string, unknown>): boolean {
  return message.Service === 'AWS Auto Scaling' || 'LifecycleTransition' in message || 'LifecycleHookName' in message;
}

export function parseDirectMessage(message: Record<string, unknown>): ParsedEvent {
  if (message.Event === TEST_MESSAGE || message.LifecycleTransition === TEST_MESSAGE) {
    return { ignored: 'an Auto Scaling test message' };
  }
  if ('Event' in message && !('LifecycleTransition' in message)) {
    return { ignored: `Auto Scaling notification ${quoteAny(message.Event)} is not a lifecycle action` };
  }
  const detail = read(direct, message);
  return signalOf(detail, detail.Time);
}

function signalOf(detail: z.infer<typeof action>, at: number): ParsedEvent {
  const kind = HOOK_KINDS.get(detail.LifecycleTransition);
  if (!kind) return { ignored: `unknown lifecycle transition ${quote(detail.LifecycleTransition)}` };
  const token = detail.LifecycleActionToken;
  const hook = { group: detail.AutoScalingGroupName, name: detail.LifecycleHookName, ...(token && { token }) };
  const inService = (kind === 'terminate-hook' ? detail.Origin : detail.Destination) !== 'WarmPool';
  return { signals: [{ kind, instanceId: detail.EC2InstanceId, at, hook, inService }] };
}
