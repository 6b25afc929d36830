/**
 * What has to hold before a surge is taken back. A controller removes needless pods without asking their budget, and
 * without regard to whether the pods that it keeps serve yet.
 */
import { allowedNow, syncFailureOf } from '../budgets/arithmetic.js';
import { SECOND } from '../objects/durations.js';
import { isHandedOver, isReady, isTerminating, isUp, ordinalOf, readySince } from '../objects/pods.js';
import type { Budget, Pod } from '../objects/types.js';
import {
  activeMembers,
  type Front,
  isOversized,
  isToHandBack,
  laneOf,
  ownedMembers,
  podsOnDeadNodes,
  spareOf,
} from './front.js';
import { isGuardTight, standingGuardOf } from './guards.js';
import type { Pass } from './pass.js';
import { dependableAt, warmUpOf } from './profile.js';
import { vouchedFor } from './surplus.js';

/** How long an eviction that a budget has granted may take to reach its pod. */
const GRANTED_MS = 10_000;
/** Each evicted pod is replaced, and the replacements could turn Ready as fast as they are evicted. */
const WITHDRAWAL_MS = 20_000;
/** A rollout may never end. */
const ROLLOUT_MS = 60_000;

/** Call it only when a hand-back or a lower count is due: it may evict a replacement to clear the way. */
export function prepareShrink(pass: Pass, front: Front): boolean {
  front.isReadyToShrink ??= isBudgetClosed(pass, front) && !awaitsWarmUp(pass, front);
  return front.isReadyToShrink;
}

/** A budget's status counts removed pods a moment longer, and another drainer could evict in their place. */
function isBudgetClosed(pass: Pass, front: Front): boolean {
  return !mayMeetDrainer(front) || (isGuardTight(pass, front) && withdraw(pass, front));
}

/** Among Ready pods the controller picks from the most crowded node, so it may take one that serves and keep one that does not. */
function awaitsWarmUp(pass: Pass, front: Front): boolean {
  const { profile } = front;
  const active = activeMembers(pass, profile);
  const warming = active.find((pod) => isReady(pod) && !pass.reached(dependableAt(profile, pod)));
  if (!warming || needlessAmongReady(pass, front).length === 0) return false;
  // Each extra pod can start the wait over. A pod that keeps failing its probe must not.
  return isPutOff(pass, front, Math.max(1, active.length - profile.count) * (warmUpOf(profile, warming) + SECOND));
}

/**
 * In mid-rollout a lower count is taken from both ReplicaSets. The Deployment controller goes on counting the pods
 * that it has just removed, and removes old ones in their place.
 */
export function awaitsRollout(pass: Pass, front: Front): boolean {
  const { owner, midRollout, count } = front.profile;
  const isRolling = midRollout && count > 0 && !(owner.kind === 'Deployment' && owner.object.spec.paused);
  // Where a replacement has no room, it needs that of the extra pod.
  return isRolling && !front.shares.some(({ move }) => move.pendingSince) && isPutOff(pass, front, ROLLOUT_MS);
}

function isPutOff(pass: Pass, { shares }: Front, limitMs: number): boolean {
  for (const { move } of shares) move.shrinkBy ??= pass.now + limitMs;
  return shares.some(({ move }) => !pass.reached(move.shrinkBy));
}

function mayMeetDrainer({ present }: Front): boolean {
  return [...present].some(([{ intent, mode, status }, pods]) => {
    const isHandsOff = mode === 'observing' || status.ending?.verdict.code === 'observed';
    return intent?.expectsDrainer && !isHandsOff && !pods.every(isTerminating);
  });
}

/**
 * A guard requires the needless pods. A user's budget cannot be made to, so they leave by eviction: of that and
 * another drainer's, the budget then grants only one. Returns whether none is left that it could offer.
 */
function withdraw(pass: Pass, front: Front): boolean {
  const { profile, shares } = front;
  const needless = needlessAmongReady(pass, front);
  const guard = standingGuardOf(pass, front);
  const [budget, another] = guard ? [guard, ...profile.budgets] : profile.budgets;
  if (needless.length === 0 || !budget || another || syncFailureOf(budget)) return true;
  for (const { move } of shares) move.withdrawingSince ??= pass.now;
  if (shares.every(({ move }) => pass.reached((move.withdrawingSince ?? 0) + WITHDRAWAL_MS))) return true;
  if (!hasSettled(pass, budget, profile.members)) return false;
  if (guard || allowedNow(budget) === 0 || needless.some((pod) => isRefusedForGood(pass, pod))) return true;
  if (needless.length > spareOf(pass, front)) return true;
  if (!isControllerAtRest(pass, front)) return false;
  for (const pod of needless.slice(0, allowedNow(budget)).filter((each) => !pass.isStopping(each))) {
    pass.act(laneOf(front), { type: 'evict', object: pod, budget: budget.metadata.uid });
  }
  return false;
}

/** The Ready pods that the controller would remove: the last ordinals, or else the last to turn Ready. */
function needlessAmongReady(pass: Pass, front: Front): Pod[] {
  const { profile, choice, extra, leavers } = front;
  const gone = podsOnDeadNodes(front);
  for (const leaver of leavers)
    if (leaver.fate?.clear || (isHandedOver(leaver.pod) && !isToHandBack(leaver))) gone.add(leaver.pod);
  const ready = profile.members.filter((pod) => isUp(pod) && !gone.has(pod));
  const size = profile.count + (choice.method === 'replicas' ? Math.min(extra, profile.raisedBy) : 0);
  const leaving = new Set(leavers.map(({ pod }) => pod));
  const recencyOf = (pod: Pod): number =>
    profile.owner.kind === 'StatefulSet' ? ordinalOf(pod) : (readySince(pod) ?? 0);
  return ready
    .sort(
      (a, b) =>
        Number(pass.isStopping(b)) - Number(pass.isStopping(a)) ||
        recencyOf(b) - recencyOf(a) ||
        Number(leaving.has(a)) - Number(leaving.has(b)),
    )
    .slice(0, Math.max(0, ready.length - size));
}

/** The status counts every Ready pod, and no eviction that it has granted is still on its way. */
function hasSettled(pass: Pass, budget: Budget, members: Pod[]): boolean {
  const { currentHealthy = 0, disruptedPods = {} } = budget.status ?? {};
  const ready = members.filter((pod) => isUp(pod) && pass.inventory.budgetsOver(pod).includes(budget));
  const granted = ready.flatMap(({ metadata }) => disruptedPods[metadata.name] ?? []);
  return (
    currentHealthy + granted.length >= ready.length && granted.every((at) => pass.reached(Date.parse(at) + GRANTED_MS))
  );
}

function isRefusedForGood(pass: Pass, { metadata }: Pod): boolean {
  const refusal = pass.refusalOf('evict', metadata.uid);
  return refusal !== undefined && !refusal.byBudget && !refusal.isPassing;
}

/** Otherwise it is about to remove pods of its own accord, and they may not be the ones that were evicted. */
function isControllerAtRest(pass: Pass, { profile }: Front): boolean {
  return !isOversized(pass, profile) && vouchedFor(pass, profile) >= ownedMembers(pass, profile).filter(isReady).length;
}
