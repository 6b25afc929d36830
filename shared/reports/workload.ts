import type { Verdict } from '../reasons/verdict.js';
import {
  type Method,
  type Move,
  type PodLife,
  type Receipt,
  type Sample,
  STEPS,
  type Step,
} from '../workflows/record.js';
import { nameOf } from '../workloads/group.js';
import type { Gap } from './gaps.js';
import { disjoint, lengthOf, outside, type Span, within } from './spans.js';
import { isBelow, type Totals, totalsAt, totalsOver } from './totals.js';

/** Worst first. `unknown`: no dip was seen, but one could hide in time that was not observed. */
export const RESULTS = ['below', 'unknown', 'held', 'not-replaced'] as const;
export type Result = (typeof RESULTS)[number];

export interface Level extends Span {
  sample: Sample;
}

/** The totals cover observed time only. */
export interface WorkloadReport extends Totals {
  /** The controller's. */
  uid: string;
  label: string;
  namespace: string;
  kind: string;
  name: string;
  controller: string;
  role?: string;
  method: Method;
  why: Verdict;
  result: Result;
  count: number;
  lowest: number;
  first?: Sample;
  last?: Sample;
  podsToMove: number;
  podsLeft: number;
  /** By the clock, observed or not. */
  steps: [Step, number][];
  gaps: Gap[];
  /** The counts through the time that was observed, without what a truncated record left out. */
  levels: Level[];
  pods: PodLife[];
  truncated: boolean;
  /** Observed and in the totals, but missing from the levels. */
  omitted: Span[];
}

export function workloadReportOf(move: Move, window: Span, workflowGaps: Gap[]): WorkloadReport {
  const { namespace, workload, controller, role, method, why, count, receipt } = move;
  const { levels, pauses, omitted } = stretchesOf(receipt, window.to);
  // A workflow can end a second time, as when its node is handed back, and that is nothing to a finished move.
  const finishedAt = move.step === 'finish' && !receipt.current ? receipt.samples.at(-1)?.[0] : undefined;
  const rest = workflowGaps.find(({ cause, from }) => cause === 'between-runs' && from >= (finishedAt ?? window.to));
  const followed = { from: receipt.samples[0]?.[0] ?? window.from, to: rest?.from ?? window.to };
  const gaps = disjoint(within([...workflowGaps, ...pauses], followed));
  const totals = observedTotals(totalsAt(receipt, window.to), levels, gaps);
  return {
    ...{ label: nameOf(move), namespace, kind: workload.kind, name: workload.name, controller: controller.name, role },
    ...{ uid: controller.uid, method, why, count, ...totals, gaps },
    result: resultOf(move, gaps),
    lowest: receipt.lowest,
    first: receipt.samples[0],
    last: receipt.samples.at(-1),
    podsToMove: move.pods,
    podsLeft: move.left,
    steps: stepsOf(move, window.to),
    levels: levels.flatMap((level) => outside(level, gaps)),
    pods: receipt.pods,
    truncated: receipt.truncated ?? false,
    omitted: omitted.flatMap((span) => outside(span, gaps)),
  };
}

/** A count may change on the way, so each sample is held against its own. A brief dip shows only in `lowest`. */
export function hasDipped({ lowest, belowMs, samples }: Receipt): boolean {
  const isBrief = samples.length > 0 && samples.every(([, , , count]) => lowest < count);
  return belowMs > 0 || isBrief || samples.some(isBelow);
}

function resultOf({ count, receipt }: Move, gaps: Gap[]): Result {
  if (hasDipped(receipt)) return 'below';
  if (count === 0) return 'not-replaced';
  return gaps.length > 0 || receipt.samples.length === 0 ? 'unknown' : 'held';
}

/** A sample that repeats the one before it says that the looking stopped there, until the next one. */
function stretchesOf(
  { samples, current, truncated }: Receipt,
  end: number,
): { levels: Level[]; pauses: Gap[]; omitted: Span[] } {
  const [levels, pauses, omitted]: [Level[], Gap[], Span[]] = [[], [], []];
  let previous: Sample | undefined;
  for (const [index, sample] of samples.entries()) {
    const span = { from: sample[0], to: samples[index + 1]?.[0] ?? end };
    const isStop: boolean = index === samples.length - 1 ? !current : repeats(sample, previous);
    if (isStop) pauses.push({ ...span, cause: 'not-followed' });
    else if (truncated && index === samples.length - 2) omitted.push(span);
    else levels.push({ ...span, sample });
    previous = isStop ? undefined : sample;
  }
  return { levels, pauses, omitted };
}

function repeats(sample: Sample, previous: Sample | undefined): boolean {
  return sample.every((value, index) => index === 0 || value === previous?.[index]);
}

/** The stored totals carry the last counts through a gap. That is a guess, so it is taken out again. */
function observedTotals(stored: Totals, levels: Level[], gaps: Gap[]): Totals {
  const guesses = levels.map((level) => totalsOver(level.sample, lengthOf(within(gaps, level))));
  const observed = (key: keyof Totals): number =>
    Math.max(0, stored[key] - guesses.reduce((sum, guess) => sum + guess[key], 0));
  return { belowMs: observed('belowMs'), extraPodMs: observed('extraPodMs') };
}

function stepsOf({ receipt, step: present, since }: Move, end: number): [Step, number][] {
  const ongoing = receipt.current && present !== 'finish' ? Math.max(0, end - since) : 0;
  return STEPS.map((step): [Step, number] => [
    step,
    (receipt.stepMs[step] ?? 0) + (step === present ? ongoing : 0),
  ]).filter(([, milliseconds]) => milliseconds > 0);
}
