import { staysHandedOver } from '../objects/pods.js';
import { plural, verdict } from '../reasons/verdict.js';
import { type Entry, type Move, STEPS } from '../workflows/record.js';
import { isBeingDeleted, nameOf } from '../workloads/group.js';
import type { Mode } from './departure.js';
import { type Fate, isOversized, isToHandBack, type Share } from './front.js';
import { isLeavingUnnoticed } from './handover.js';
import type { Pass } from './pass.js';
import { closed, observe } from './receipt.js';

/** How long a controller gets to remove the pods that a restored count no longer asks for. */
const SHRINK_MS = 10_000;
/** A workload that is deleted blocks for a moment, since its budget and owner go wrong before its pods are collected. */
const COLLECTION_MS = 10_000;
const AWAITS_CALM = 'The surge is taken back once every Ready pod serves and no rollout is under way.';

export interface Row {
  move: Move;
  /** Nothing of this workflow's is left on the workload. */
  isClean: boolean;
  entries: Entry[];
}

/** Sums up a share's pods in its row: the row stands where its slowest pod does. */
export function rowOf(pass: Pass, share: Share): Row {
  const { move, front, leavers, departure } = share;
  const { profile, choice } = front;
  const isClean = isTakenBack(pass, share);
  const fate = leadingFate(pass, share, isClean);
  const staying = leavers.filter(({ stopping, returned }) => !stopping && !returned);
  const cutOffs = staying.flatMap(({ cutOffAt }) => cutOffAt ?? []);
  // Once its pods are on their way, the row keeps the method that moved them.
  const isSettled = staying.length === 0 || departure.mode === 'undoing' || move.gaveUp;
  const { method, why } = isSettled || (choice.isKept && choice.method === move.method) ? move : choice;
  const waitingSince =
    fate.step === move.step && fate.verdict.code === move.verdict.code ? move.waitingSince : pass.now;
  const mayPass = fate.blocked && (isBeingDeleted(profile) || fate.verdict.code === 'budget-uncomputable');
  const isShrinking = front.restoring || leavers.some(isToHandBack);
  const next: Move = {
    ...move,
    method,
    why,
    count: profile.owner.set ? profile.count : choice.why.code === 'not-replaced' ? 0 : move.count,
    pods: move.pods + Math.max(0, staying.length - move.left),
    left: staying.length,
    step: fate.step,
    since: fate.step === move.step ? move.since : pass.now,
    verdict: fate.verdict,
    waitingSince,
    until: mayPass ? waitingSince + COLLECTION_MS : fate.until,
    blocked: fate.blocked,
    cutOffAt: cutOffs.length > 0 ? Math.min(...cutOffs) : undefined,
    withdrawingSince: isShrinking ? move.withdrawingSince : undefined,
    shrinkBy: isShrinking || departure.mode === 'undoing' || fate.step === 'restore' ? move.shrinkBy : undefined,
    pendingSince:
      fate.verdict.code === 'no-capacity' && fate.step === 'await-ready' ? (move.pendingSince ?? pass.now) : undefined,
  };
  next.receipt = timed(observe(pass, share, next), move, next.since);
  const dip = move.receipt.current && pass.inventory.dips.get(move.controller.uid);
  if (dip !== undefined && dip < next.receipt.lowest) next.receipt = { ...next.receipt, lowest: dip };
  // A spare that is no longer kept for a waiting node is no business of its workflow.
  if (departure.mode === 'guarding' && fate.blocked) next.receipt = closed(next.receipt, pass.now);
  return { move: next, isClean, entries: entriesFor(move, next, departure.mode, pass.now) };
}

/** Ends the row's accounts when its workflow ends. */
export function finished(move: Move, now: number): Move {
  if (!move.receipt.current) return move;
  return { ...move, until: undefined, receipt: closed(timed(move.receipt, move, now), now) };
}

function timed(receipt: Move['receipt'], { step, since }: Move, until: number): Move['receipt'] {
  if (until <= since || step === 'finish') return receipt;
  return { ...receipt, stepMs: { ...receipt.stepMs, [step]: (receipt.stepMs[step] ?? 0) + until - since } };
}

function leadingFate(pass: Pass, { leavers, move, departure }: Share, isClean: boolean): Fate {
  const fates = leavers.flatMap(({ fate }) => (fate && fate.step !== 'finish' ? fate : []));
  const isShuttingDown = ({ verdict }: Fate): number => Number(verdict.code === 'stopping');
  const [slowest] = fates
    .filter(({ blocked }) => !blocked)
    .sort((a, b) => STEPS.indexOf(a.step) - STEPS.indexOf(b.step) || isShuttingDown(a) - isShuttingDown(b));
  if (slowest) return slowest;
  const [block] = fates;
  // A pod that still wants its replacement keeps it until the workflow's end takes it back.
  const isHolding = leavers.some(({ wanted, fate }) => wanted && fate?.blocked);
  if (block && (isClean || isHolding || departure.mode === 'undoing' || departure.mode === 'observing')) return block;
  if (!isClean && move.shrinkBy && !pass.reached(move.shrinkBy))
    return { step: 'restore', verdict: verdict('restoring', AWAITS_CALM), until: move.shrinkBy };
  if (!isClean) return { step: 'restore', verdict: verdict('restoring') };
  return { step: 'finish', verdict: verdict('moved', `${plural(move.pods, 'pod')} moved.`) };
}

function isTakenBack(pass: Pass, { front, leavers, move, departure }: Share): boolean {
  const { profile, restoring } = front;
  if (departure.mode === 'observing') return true;
  if (restoring || leavers.some((each) => staysHandedOver(each.pod) || isLeavingUnnoticed(pass, each))) return false;
  if (!profile.owner.set || move.method === 'evict' || move.step === 'finish' || move.step === 'plan') return true;
  const since = departure.status.ending?.at ?? (move.step === 'restore' ? move.since : pass.now);
  return !isOversized(pass, profile) || pass.reached(Math.max(since, move.shrinkBy ?? 0) + SHRINK_MS);
}

function entriesFor(before: Move, after: Move, mode: Mode, at: number): Entry[] {
  const subject = nameOf(after);
  const entries: Entry[] = [];
  const isNew = before.verdict.code === 'planning' && before.receipt.current === undefined;
  if (isNew || before.method !== after.method) {
    const text = `${plural(after.pods, 'pod')} to move by ${after.method}. ${after.why.message}`;
    entries.push({ at, subject, stage: 'plan', code: after.why.code, text });
  }
  const hasChanged =
    before.step !== after.step || before.verdict.code !== after.verdict.code || before.blocked !== after.blocked;
  // A row that is merely left alone, in observe mode or in an undo, is not blocked by anything.
  if (hasChanged && after.verdict.code !== 'planning' && !(after.blocked && mode !== 'moving')) {
    entries.push({
      at,
      subject,
      stage: after.blocked ? 'blocked' : after.step,
      code: after.verdict.code,
      text: after.verdict.message,
    });
  }
  return entries;
}
