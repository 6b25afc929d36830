import { allowedNow } from '../budgets/arithmetic.js';
import { isHandedOver, isReady } from '../objects/pods.js';
import type { Budget, Pod } from '../objects/types.js';
import { verdict } from '../reasons/verdict.js';
import type { Move } from '../workflows/record.js';
import { restraintsOn } from '../workloads/restraints.js';
import { cutOffOf, type Departure, podsToMove } from './departure.js';
import { activeMembers, type Front, isSurging, type Leaver, type Share, toleratesCordon } from './front.js';
import type { Pass } from './pass.js';
import { userBudgetsOver } from './profile.js';
import { emptyReceipt } from './receipt.js';

/** Gives the front a share for each departure whose response covers this group. */
export function addShares(pass: Pass, front: Front, standby: Departure | undefined): void {
  for (const [departure, pods] of front.present) {
    const known = moveOf(departure, front);
    const isUnderway = known?.receipt.current !== undefined;
    if (isUnderway || departure === standby || isCovered(pass, front, departure, pods)) {
      const move = isUnderway ? { ...known } : openMove(pass, front, pods, known);
      const share: Share = { departure, front, move, leavers: [] };
      share.leavers = pods.map((pod) => leaverOf(pass, share, pod));
      front.shares.push(share);
      front.leavers.push(...share.leavers);
    }
  }
}

export function moveOf({ status }: Departure, { profile }: Front): Move | undefined {
  return status.moves.find(({ controller }) => controller.uid === profile.controller.uid);
}

function isCovered(pass: Pass, front: Front, departure: Departure, pods: Pod[]): boolean {
  const { mode, intent } = departure;
  // A handover must be undone even if its record was lost.
  if (pods.some((pod) => isHandedOver(pod) && !pass.isStopping(pod))) return true;
  if (mode !== 'moving' && mode !== 'observing') return false;
  if (intent?.response === 'drain') return true;
  if (departure.isGone || front.choice.method === 'evict') return false;
  const isHeld = (): boolean => pods.some((pod) => isHeldByBudget(pass, departure, pod));
  if (intent?.response !== 'protect') return intent?.response === 'assist' && isHeld();
  const needsMoving = wouldFallToZero(pass, front) || (intent.markedAt !== undefined && isHeld());
  return needsMoving && isFreeToMove(pass, front, pods);
}

/** A drainer evicts a node's pods together, so a budget holds it up unless it has room for them all. */
export function isHeldByBudget(pass: Pass, departure: Departure, pod: Pod): boolean {
  const covered = (budget: Budget): number =>
    podsToMove(pass, departure).filter(
      (other) => !pass.isStopping(other) && pass.inventory.budgetsOver(other).includes(budget),
    ).length;
  if (pass.isStopping(pod)) return false;
  return pass.inventory
    .budgetsOver(pod)
    .some((budget) => allowedNow(budget) === 0 || allowedNow(budget) < covered(budget));
}

function wouldFallToZero(pass: Pass, { profile }: Front): boolean {
  const atRisk = new Set(pass.snapshot.workflows.map(({ node }) => node.name));
  return activeMembers(pass, profile).every((pod) => !isReady(pod) || atRisk.has(pod.spec.nodeName ?? ''));
}

/** A mere recommendation neither overrides a pin nor takes a node that stays out of its load balancers. */
function isFreeToMove(pass: Pass, { profile: group }: Front, pods: Pod[]): boolean {
  const isPinned = (pod: Pod): boolean =>
    restraintsOn({ pod, group, budgets: userBudgetsOver(pass, pod), jobsUntil: 0, force: false, now: pass.now })
      .length > 0;
  return !group.targetTypes.has('instance') && !pods.some(isPinned);
}

/** A row from an earlier run keeps only its receipt and its number of pods. */
function openMove(pass: Pass, front: Front, pods: Pod[], earlier: Move | undefined): Move {
  const { profile, choice } = front;
  const { namespace, controller, hashLabel, workload, role, owner } = profile;
  const staying = pods.filter((pod) => !pass.isStopping(pod));
  return {
    ...{ namespace, controller, hashLabel, workload, role, method: choice.method, why: choice.why },
    count: owner.set ? profile.count : activeMembers(pass, profile).length,
    pods: (earlier ? earlier.pods - earlier.left : 0) + staying.length,
    left: staying.length,
    step: 'plan',
    since: pass.now,
    waitingSince: pass.now,
    verdict: verdict('planning'),
    progress: [pass.now, staying.length],
    ailing: ailingPods(pass, front),
    originals: pods.some(toleratesCordon) ? pods.map(({ metadata }) => metadata.uid) : undefined,
    refused: {},
    receipt: earlier?.receipt ?? emptyReceipt(profile.count),
  };
}

const MAX_AILING = 100;

/** During a surge, or just after one, an unready pod may be a replacement, so only the rows that began it can tell. */
function ailingPods(pass: Pass, front: Front): string[] {
  const { profile, present } = front;
  const active = activeMembers(pass, profile);
  if (isSurging(pass, profile) || active.length > profile.count) {
    const rows = [...present.keys()].flatMap((departure) => moveOf(departure, front) ?? []);
    return [...new Set(rows.flatMap(({ ailing, receipt }) => (receipt.current ? ailing : [])))].slice(0, MAX_AILING);
  }
  return active
    .filter((pod) => !isReady(pod))
    .slice(0, MAX_AILING)
    .map(({ metadata }) => metadata.uid);
}

function leaverOf(pass: Pass, share: Share, pod: Pod): Leaver {
  const { departure, front, move } = share;
  const { intent, mode, isGone, status, clockStart } = departure;
  const cutOffAt = intent && cutOffOf(intent, pod);
  const [restraint] = restraintsOn({
    pod,
    group: front.profile,
    budgets: userBudgetsOver(pass, pod),
    // Under a deadline a Job has until its cut-off.
    jobsUntil:
      cutOffAt ??
      Math.max(clockStart, status.admittedAt ?? status.startedAt ?? pass.now) + front.profile.settings.jobTimeout,
    force: intent?.force ?? false,
    now: pass.now,
  });
  const returned = move.originals !== undefined && !move.originals.includes(pod.metadata.uid);
  const due = mode === 'moving' && (isGone || (!returned && pass.reached(cutOffAt)));
  return { pod, share, stopping: pass.isStopping(pod), cutOffAt, due, returned: returned && !due, restraint };
}
