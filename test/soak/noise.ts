/** Small faults that can meet any request or message, all the time. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, ApiRequest, Meddling } from '../faults/proxy.js';
import type { Mishap } from '../lab/aws/mapping.js';
import type { Dice } from './dice.js';
import type { Grounds } from './grounds.js';

export function startNoise(grounds: Grounds, dice: Dice): void {
  const { proxy, stack } = grounds.rig;
  const expired = new Set<string>();
  proxy.rule = (request) => {
    // Only an EKS token can be signed anew.
    if (request.token.startsWith('k8s-aws-v1.') && dice.chance(0.3)) expired.add(request.token);
    if (expired.has(request.token)) return { before: answering(grounds, 'API: expired token', 401) };
    return request.isWatch ? watchFault(grounds, dice) : requestFault(grounds, dice, request);
  };
  stack.intercept('events', () => mishap(grounds, dice, 'event'));
  stack.intercept('steps', () => mishap(grounds, dice, 'step message'));
}

function answering(grounds: Grounds, fault: string, answer: Answer): () => Answer {
  return () => {
    grounds.count(fault);
    return answer;
  };
}

function requestFault(grounds: Grounds, dice: Dice, { method }: ApiRequest): Meddling | undefined {
  const isWrite = method !== 'GET';
  const stall = (fault: string) => async (): Promise<undefined> => {
    grounds.count(fault);
    await sleep(dice.between(100, 1_500));
  };
  if (dice.chance(1.5)) return { before: answering(grounds, 'API: 429', 429) };
  if (dice.chance(1.5)) return { before: answering(grounds, 'API: 500', 500) };
  if (dice.chance(1)) return { before: stall('API: slow request') };
  if (dice.chance(1)) return { after: stall('API: slow reply') };
  if (!isWrite) return undefined;
  if (dice.chance(3)) return { before: answering(grounds, 'API: 409', 409) };
  if (dice.chance(1.5)) return { after: answering(grounds, 'API: 500 after the write', 500) };
  return dice.chance(2) ? { after: answering(grounds, 'API: reply to a write lost', 'drop') } : undefined;
}

function watchFault(grounds: Grounds, dice: Dice): Meddling | undefined {
  if (dice.chance(6)) return { before: answering(grounds, 'API: watch too old (410)', 'gone') };
  if (!dice.chance(20)) return undefined;
  const cut = async (isOpen: () => boolean): Promise<void> => {
    await sleep(dice.between(0, 3_000), undefined, { ref: false });
    if (isOpen()) grounds.count('API: watch dropped');
  };
  return { cut };
}

/** A delay lets later messages overtake. Only a step message may be lost. */
function mishap(grounds: Grounds, dice: Dice, what: 'event' | 'step message'): Mishap | undefined {
  const mishaps: [string, number, Mishap][] = [
    ['doubled', 10, 'double'],
    ['delayed and overtaken', 10, { delaySeconds: dice.between(1, 5) }],
    ['repeated late', 10, { repeatAfterSeconds: dice.between(1, 20) }],
    ['dropped', what === 'event' ? 0 : 10, 'drop'],
  ];
  const [name, , chosen] = mishaps.find(([, percent]) => dice.chance(percent)) ?? [];
  if (name) grounds.count(`${what} ${name}`);
  return chosen;
}
