/** Replacements for pods on nodes that wait their turn. In an upgrade a spare serves for whichever node EKS picks. */

import { allowedWhenWhole } from '../budgets/arithmetic.js';
import { cpuOf } from '../capacity/resources.js';
import type { Pod } from '../objects/types.js';
import type { Departure, Mode } from './departure.js';
import type { Front } from './front.js';
import { isHoldFutile } from './guards.js';
import type { Pass } from './pass.js';
import { isHeldByBudget, moveOf } from './shares.js';
import { isBreather } from './upgrade.js';

/** Of `guards.capacityWait`: how long a spare stands, and then rests, while others wait for its room. */
const TURN_SHARE = 1 / 6;

interface Candidate {
  front: Front;
  /** The one with most of the group's pods first. */
  waiting: Departure[];
  /** The node for which it has a spare already. */
  kept: Departure | undefined;
}

/** A user's budget with room lets EKS evict before any surge, and no guard may overlap it. */
export function isExposed({ profile }: Front): boolean {
  return profile.budgets.some((budget) => allowedWhenWhole(budget, profile.count) > 0);
}

/**
 * Picks the groups that keep spares, each for its pods on one waiting node. Exposed groups all do. Of the others, one
 * on each node does: EKS's first eviction there then passes, which shows where it is.
 */
export function chooseStandby(pass: Pass, fronts: Front[], departures: Departure[]): Map<Front, Departure> {
  const chosen = new Map<Front, Departure>();
  if (!departures.some(awaitsDrainer)) return chosen;
  for (const front of fronts) {
    const assisted = [...front.present.keys()].find((departure) => needsAssist(pass, departure, front));
    if (assisted) chosen.set(front, assisted);
  }
  // Spares must not take the room of a node that is being drained.
  if (lacksRoom(departures, 'moving')) return chosen;
  const isCrowded = lacksRoom(departures, 'guarding');
  const watched = new Set<Departure>();
  for (const candidate of candidatesAmong(pass, fronts)) {
    const { front, waiting, kept } = candidate;
    const departure = kept ?? waiting[0];
    if (!departure || !(kept || isExposed(front) || waiting.some((each) => !watched.has(each)))) continue;
    if (!chosen.has(front) && !(isCrowded && isOutOfTurn(pass, candidate))) chosen.set(front, departure);
    for (const each of waiting) watched.add(each);
  }
  return chosen;
}

/** The brakes hold presurge's own drain of the node, and must not hold another drainer's with it. */
function needsAssist(pass: Pass, departure: Departure, front: Front): boolean {
  const { mode, intent, policy } = departure;
  if (mode !== 'guarding' || intent?.markedAt === undefined || front.choice.method === 'evict') return false;
  if (pass.reached(intent.markedAt + policy.signals.assistTimeout)) return false;
  const staying = (front.present.get(departure) ?? []).filter((pod) => !pass.isStopping(pod));
  return staying.some((pod) => hasSpare(departure, front) || isHeldByBudget(pass, departure, pod));
}

function lacksRoom(departures: Departure[], inMode: Mode): boolean {
  return departures.some(
    ({ mode, status }) =>
      mode === inMode && status.moves.some(({ pendingSince, receipt }) => pendingSince && receipt.current),
  );
}

/** Where not all spares fit, they take turns: EKS may be waiting at the very node whose spare has no room. */
function isOutOfTurn(pass: Pass, { front, waiting, kept }: Candidate): boolean {
  const turnMs = front.profile.policy.guards.capacityWait * TURN_SHARE;
  const standing = kept && moveOf(kept, front);
  if (standing) return standing.step === 'evict' && pass.reached(standing.waitingSince + turnMs);
  return waiting.some((departure) => {
    const rested = moveOf(departure, front);
    return rested !== undefined && !pass.reached(rested.waitingSince + 2 * turnMs);
  });
}

/** Those that have a spare first, then the exposed, then the cheapest. */
function candidatesAmong(pass: Pass, fronts: Front[]): Candidate[] {
  const rankOf = ({ kept, front }: Candidate): number => (kept ? 0 : 2) + (isExposed(front) ? 0 : 1);
  const costOf = ({ front }: Candidate): number => (front.profile.members[0] ? cpuOf(front.profile.members[0]) : 0);
  return fronts
    .filter(({ choice }) => choice.method !== 'evict')
    .map((front): Candidate => {
      const waiting = waitingNodesOf(pass, front);
      return { front, waiting, kept: waiting.find((departure) => hasSpare(departure, front)) };
    })
    .filter(({ waiting }) => waiting.length > 0)
    .sort((a, b) => rankOf(a) - rankOf(b) || costOf(a) - costOf(b));
}

function hasSpare(departure: Departure, front: Front): boolean {
  const move = moveOf(departure, front);
  return move?.receipt.current !== undefined && move.step !== 'restore';
}

function awaitsDrainer({ mode, intent }: Departure): boolean {
  return mode === 'guarding' || (mode === 'moving' && intent?.upgrade?.isNew === true);
}

/** An exposed group has no guard, so its spare has to stand from the start of the update to its end. */
function waitingNodesOf(pass: Pass, front: Front): Departure[] {
  const staying = (pods: Pod[]): number => pods.filter((pod) => !pass.isStopping(pod)).length;
  const isUnguarded = isExposed(front);
  if (isUnguarded && isHoldFutile(pass, front)) return [];
  const isWaiting = (departure: Departure): boolean =>
    awaitsDrainer(departure) &&
    (isUnguarded
      ? departure.intent?.upgrade !== undefined
      : departure.underway === true && !isBreather(pass, departure));
  return [...front.present]
    .filter(([departure, pods]) => isWaiting(departure) && staying(pods) > 0)
    .sort(([, a], [, b]) => staying(b) - staying(a))
    .map(([departure]) => departure);
}
