import { allowedWhenWhole } from '../budgets/arithmetic.js';
import { plural, verdict } from '../reasons/verdict.js';
import { cameBack, isOthersToEvict, isPaused } from './demand.js';
import { diagnose, failingWrite } from './diagnosis.js';
import { type Fate, type Front, isSurging, type Leaver, leavesFreely, waitLimit } from './front.js';
import { blocked, clear, type Ledger, waiting } from './ledger.js';
import type { Pass } from './pass.js';
import { dependablePods, surplusOf } from './surplus.js';
import { cannotSurge } from './unsurged.js';

type Rule = (pass: Pass, leaver: Leaver, ledger: Ledger) => Fate | undefined;

/** The first rule with an answer decides. */
const RULES: Rule[] = [
  stopping,
  notMoving,
  due,
  scaledAway,
  returned,
  restrained,
  unready,
  paused,
  gaveUp,
  surged,
  cannotSurge,
];

/** How long past its grace period a pod is waited for. */
const STOP_SLACK_MS = 60_000;

export function settleFates(pass: Pass, front: Front, trial: Ledger['trial']): void {
  const dependable = dependablePods(pass, front);
  const ledger: Ledger = { dependable, surplus: surplusOf(pass, front, dependable), trial };
  for (const leaver of front.leavers) {
    for (const rule of RULES) leaver.fate ??= rule(pass, leaver, ledger);
  }
}

function stopping(pass: Pass, { pod, stopping, share: { departure } }: Leaver): Fate | undefined {
  if (!stopping) return undefined;
  const { deletionTimestamp, name } = pod.metadata;
  const until = deletionTimestamp
    ? Math.min(Date.parse(deletionTimestamp) + STOP_SLACK_MS, departure.intent?.deadline ?? Number.MAX_SAFE_INTEGER)
    : undefined;
  if (until !== undefined && (departure.isDead || pass.reached(until)))
    return { step: 'finish', verdict: verdict('moved') };
  return { step: 'evict', verdict: verdict('stopping', `${name} is shutting down.`), until };
}

function notMoving(_: Pass, { share: { departure, move, front }, wanted, restraint }: Leaver): Fate | undefined {
  if (departure.mode === 'observing') {
    const obstacle = restraint?.verdict ?? (front.choice.impossible ? front.choice.why : undefined);
    return { step: 'plan', verdict: obstacle ?? verdict('observed', front.choice.why.message), blocked: true };
  }
  if (departure.mode === 'undoing') return { step: move.step, verdict: move.verdict, blocked: true };
  const isIdle = departure.mode === 'guarding' ? !wanted : departure.intent?.response === 'hold';
  return isIdle ? { step: 'plan', verdict: verdict('awaiting-drainer'), blocked: true } : undefined;
}

function due(_: Pass, leaver: Leaver): Fate | undefined {
  return leaver.due ? clear(leaver) : undefined;
}

/** A rollout or a scale to zero has ended the ReplicaSet. It removes its own pods, and any that it gets back. */
function scaledAway(_: Pass, { pod, share, cutOffAt }: Leaver): Fate | undefined {
  const { owner, count } = share.front.profile;
  if (!owner.set || count > 0) return undefined;
  return {
    step: 'evict',
    verdict: verdict('stopping', `Its controller is removing ${pod.metadata.name}.`),
    until: cutOffAt ?? share.departure.timeoutAt,
  };
}

function returned(_: Pass, leaver: Leaver): Fate | undefined {
  return leaver.returned ? { step: 'await-ready', verdict: cameBack(leaver), blocked: true } : undefined;
}

function restrained(pass: Pass, leaver: Leaver): Fate | undefined {
  const { restraint, cutOffAt, wanted, share } = leaver;
  if (!restraint || (wanted && cutOffAt === undefined)) return undefined;
  if (restraint.until === undefined) return blocked(leaver, wanted ? 'evict' : 'plan', restraint.verdict);
  pass.reached(restraint.until);
  const until = Math.min(restraint.until, cutOffAt ?? share.departure.timeoutAt ?? restraint.until);
  return { step: 'plan', verdict: restraint.verdict, until };
}

function unready(pass: Pass, leaver: Leaver): Fate | undefined {
  if (!leavesFreely(pass, leaver)) return undefined;
  return leaver.share.departure.intent?.response === 'assist' ? forOthers(leaver) : clear(leaver);
}

function paused(pass: Pass, { share }: Leaver): Fate | undefined {
  if (share.departure.mode !== 'moving' || !isPaused(pass, share)) return undefined;
  return { step: 'plan', verdict: verdict('paused', `Paused by ${pass.snapshot.pausedBy}.`) };
}

/** Only when the old pod itself was in the way may one pod go first, and only from a workload that is whole. */
function gaveUp(pass: Pass, leaver: Leaver, ledger: Ledger): Fate | undefined {
  const { move, front, departure } = leaver.share;
  if (!move.gaveUp) return undefined;
  const { profile } = front;
  const mayFallBack = move.gaveUp.code === 'old-pod-in-the-way' && departure.intent?.response === 'drain';
  const keeps = profile.count > Math.max(1, profile.settings.minPods ?? 1);
  const isAllowed = profile.budgets.every((budget) => allowedWhenWhole(budget, profile.count) > 0);
  if (!mayFallBack || !keeps || !isAllowed) return blocked(leaver, 'await-ready', move.gaveUp);
  // An unready surge pod uses up budget, so it has to be gone first.
  if (isSurging(pass, profile) || profile.members.filter((pod) => !pass.isStopping(pod)).length > profile.count) {
    return { step: 'restore', verdict: verdict('restoring') };
  }
  if (ledger.dependable.size < profile.count) return waiting(pass, leaver, move.gaveUp);
  ledger.dependable.delete(leaver.pod);
  return clear(leaver);
}

function surged(pass: Pass, leaver: Leaver, ledger: Ledger): Fate | undefined {
  const { share, wanted, pod, cutOffAt, restraint } = leaver;
  const { front, departure } = share;
  if (front.impasse && !wanted) return blocked(leaver, 'plan', front.impasse);
  if (!wanted) return undefined;
  const cost = ledger.dependable.has(pod) ? 1 : 0;
  if (ledger.surplus >= cost + (departure.mode === 'moving' ? (front.spare ?? 0) : 0)) {
    const isOurs = departure.mode === 'moving' && departure.intent?.response !== 'assist';
    if (!isOurs || (restraint && isOthersToEvict(departure))) return forOthers(leaver);
    ledger.surplus -= cost;
    return clear(leaver);
  }
  const found = isSurging(pass, front.profile) ? diagnose(pass, front) : undefined;
  const step = found ? 'await-ready' : 'surge';
  const until =
    departure.mode === 'moving'
      ? (cutOffAt ?? waitLimit(share, share.move.step === step ? share.move.since : pass.now))
      : undefined;
  pass.reached(until);
  return {
    step,
    verdict:
      found ??
      failingWrite(pass, front) ??
      verdict('awaiting-replacement', `Asking for ${plural(front.extra, 'extra pod')}.`),
    until,
  };
}

function forOthers({ pod, share }: Leaver): Fate {
  const why = verdict('awaiting-drainer', `${pod.metadata.name} can be evicted now.`);
  return { step: 'evict', verdict: why, until: share.departure.timeoutAt };
}
