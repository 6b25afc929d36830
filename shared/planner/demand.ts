import { describeRule, extraNeeded } from '../budgets/arithmetic.js';
import { plural, type Verdict, verdict } from '../reasons/verdict.js';
import { keyOfKnob, writerOf } from '../surge/knobs.js';
import type { Move } from '../workflows/record.js';
import { closingChoice, closingRaiseOf } from './closing.js';
import { type Departure, isUrgent } from './departure.js';
import { diagnose, finalDiagnosis } from './diagnosis.js';
import { activeMembers, type Front, isSurging, type Leaver, leavesFreely, type Share, waitLimit } from './front.js';
import { chooseMethod, MOST_EXTRA_FOR_BUDGET, reachableWave } from './method.js';
import type { Pass } from './pass.js';
import { waveOf } from './profile.js';
import { isExposed } from './standby.js';

/** Settles the front's method, which of its pods want a replacement, and how many should run at once. */
export function settleDemand(pass: Pass, front: Front, standby: Departure | undefined): void {
  const refused = refusalsOf(pass, front);
  for (const share of front.shares) {
    noteProgress(pass, share);
    if (refused.replicas || refused.handover) share.move.refused = { ...refused, ...share.move.refused };
    share.move.gaveUp = isUrgent(share.departure) ? undefined : (share.move.gaveUp ?? reasonToGiveUp(pass, share));
  }
  const wanted = front.leavers.filter((leaver) => wantsReplacement(pass, leaver, standby));
  const urgent = wanted.filter(({ share }) => isUrgent(share.departure)).length;
  const { profile } = front;
  const most = Math.max(Math.min(urgent, waveOf(profile, true)), Math.min(wanted.length, waveOf(profile, false)));
  const closing = closingRaiseOf(front);
  const failed: Move['refused'] = Object.assign({}, ...front.shares.map(({ move }) => move.refused));
  const wave = reachableWave(profile, most, failed);
  front.choice = closing ? closingChoice(pass, front, wave, failed) : chooseMethod(profile, wave, failed);
  if (front.choice.method === 'evict' || wanted.length === 0) return;
  front.impasse = checkBudgets(pass, front, wave, urgent > 0);
  // Under a deadline the pod goes whatever its budget says, so it still gets a replacement first.
  if (front.impasse && urgent === 0) return;
  for (const leaver of wanted) leaver.wanted = true;
  const onStandby = wanted.filter(({ share }) => share.departure === standby).length;
  if (urgent === 0 && onStandby > 0 && isExposed(front)) front.spare = Math.min(onStandby, wave - 1);
  const forBudget = Math.max(...front.shares.map(({ move }) => move.budgetExtra ?? 1));
  const forClosing = front.choice.why.code === 'closes-budget' ? closing : 0;
  front.extra = front.choice.method === 'handover' ? wave : Math.max(wave + shortfallOf(front), forBudget, forClosing);
}

/** Pods that `minPods` asks for beyond the count. Only a raised count can supply them. */
export function shortfallOf({ choice, profile, shares }: Front): number {
  if (choice.method !== 'replicas' || profile.owner.kind === 'Rollout') return 0;
  if (shares.some(({ departure }) => isUrgent(departure))) return 0;
  return Math.max(0, (profile.settings.minPods ?? 0) - profile.count);
}

/** A pause stops new surges. One that has begun is seen through, and another drainer is not left waiting. */
export function isPaused(pass: Pass, { departure, move }: Share): boolean {
  const isPressed =
    isUrgent(departure) || departure.intent?.response === 'assist' || departure.status.upgrade?.promoted;
  return pass.snapshot.pausedBy !== undefined && !isPressed && move.step === 'plan';
}

function wantsReplacement(pass: Pass, leaver: Leaver, standby: Departure | undefined): boolean {
  const { share, stopping, due, returned, restraint } = leaver;
  const { departure, move } = share;
  if (stopping || due || returned || share.front.profile.count === 0 || leavesFreely(pass, leaver)) return false;
  if (departure.mode === 'guarding') return departure === standby;
  if (departure.mode !== 'moving' || departure.intent?.response === 'hold') return false;
  if (isUrgent(departure)) return true;
  if (move.gaveUp || isPaused(pass, share)) return false;
  return !restraint || (restraint.verdict.code === 'do-not-evict' && isOthersToEvict(departure));
}

/** Another drainer is at work on the node, and it takes no notice of annotations. */
export function isOthersToEvict({ intent, status }: Departure): boolean {
  return intent?.response === 'assist' || status.upgrade?.promoted === true;
}

function noteProgress(pass: Pass, { front, move }: Share): void {
  const left = front.leavers.filter(({ stopping }) => !stopping).length;
  const [at, before] = move.progress;
  move.progress = [left < before ? pass.now : at, left];
}

function refusalsOf(pass: Pass, front: Front): Move['refused'] {
  const { profile, shares } = front;
  const { workload, scaler, knobs } = profile;
  const refused: Move['refused'] = {};
  const raising = [pass.denialOf('record-surge', workload.uid), pass.denialOf('tune', workload.uid)];
  const raise = [...raising, scaler && pass.denialOf('tune', scaler.object.metadata.uid)].find(Boolean);
  if (raise) refused.replicas = verdict('write-refused', `Raising the count was refused: ${raise.message}`);
  // An autoscaler that goes past the raised floor is no rival: the surge starts over from its count.
  const isRaisedFloor = knobs.some(({ knob }) => knob.field === 'floor');
  const taken = knobs
    .filter(({ hold, knob }) => hold === 'lost' && !(isRaisedFloor && knob.field === 'replicas'))
    // An edit of something else, made before our first write, is no rival either.
    .filter(
      ({ knob, value }) =>
        value !== knob.baseline ||
        shares.some(({ move }) => move.step === 'await-ready') ||
        pass.snapshot.memory.written.has(keyOfKnob(knob.target.uid, knob.field)),
    );
  // A count that is off its baseline with no owner to blame must not be raised again from there.
  const writer = taken
    .map((state) => writerOf(state) ?? (state.object && state.value !== state.knob.baseline ? 'Someone' : undefined))
    .find(Boolean);
  if (writer) refused.replicas = verdict('count-contested', `${writer} wrote the count during the surge.`);
  const handover = front.leavers.map(({ pod }) => pass.denialOf('hand-over', pod.metadata.uid)).find(Boolean);
  if (handover) refused.handover = verdict('write-refused', `The handover was refused: ${handover.message}`);
  return refused;
}

function reasonToGiveUp(pass: Pass, share: Share): Verdict | undefined {
  const { departure, move, leavers } = share;
  if (departure.mode !== 'moving') return undefined;
  const returned = leavers.find((leaver) => leaver.returned && !leaver.stopping);
  if (returned) return cameBack(returned);
  const isWaiting = (move.step === 'surge' || move.step === 'await-ready') && move.verdict.code !== 'settling';
  if (!isWaiting || !pass.expired(waitLimit(share, move.since))) return undefined;
  const { front } = share;
  // If this wave's replacements serve, the next waits only for an eviction that something else holds up.
  const hasSpare = !diagnose(pass, front) && activeMembers(pass, front.profile).length > front.profile.count;
  return hasSpare ? undefined : finalDiagnosis(pass, share);
}

export function cameBack({ pod }: Leaver): Verdict {
  return verdict('tolerates-cordon', `${pod.metadata.name} tolerates the cordon and was scheduled onto the same node.`);
}

/** Worked out before the surge, because the surge itself changes the budget's numbers. */
function checkBudgets(pass: Pass, front: Front, wave: number, urgent: boolean): Verdict | undefined {
  const { profile, choice, shares } = front;
  if (isSurging(pass, profile)) return undefined;
  const raises = choice.method === 'replicas';
  const limit = raises ? Math.min(waveOf(profile, urgent) + shortfallOf(front), MOST_EXTRA_FOR_BUDGET) : wave;
  for (const budget of profile.budgets) {
    const needed = extraNeeded(budget, profile.count, raises, limit);
    if (needed === undefined) {
      const message = `The ${describeRule(budget)} allows no eviction even with ${plural(limit, 'extra pod')}.`;
      return verdict('budget-unsatisfiable', message);
    }
    if (needed > 1) for (const { move } of shares) move.budgetExtra = needed;
  }
  return undefined;
}
