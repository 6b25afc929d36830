/** What the text and the page both say. */

import { formatDuration } from '../../../shared/objects/durations.js';
import { plural } from '../../../shared/reasons/verdict.js';
import type { Report } from '../../../shared/reports/report.js';
import { lengthOf } from '../../../shared/reports/spans.js';
import { isBelow } from '../../../shared/reports/totals.js';
import type { Result, WorkloadReport } from '../../../shared/reports/workload.js';
import { span } from '../waits.js';

export const RESULT_WORDS: Record<Result, string> = {
  below: '✖ below count',
  unknown: '? unverified',
  held: '✔ held',
  'not-replaced': '○ not replaced',
};

export const FIGURES = ['Lowest', 'Below count', 'Extra pod-s', 'Unobserved'];

export function figuresOf(workload: WorkloadReport): string[] {
  const { result, lowest, count, belowMs, extraPodMs, gaps, last } = workload;
  if (result === 'not-replaced' || !last) return FIGURES.map(() => '–');
  const isOpenEnded = isBelow(last) || (gaps.length > 0 && result === 'below');
  return [
    `${lowest}/${count}`,
    `${isOpenEnded ? '≥ ' : ''}${formatDuration(belowMs)}${result === 'unknown' ? ' seen' : ''}`,
    (extraPodMs / 1000).toFixed(1),
    formatDuration(lengthOf(gaps)),
  ];
}

export function stepsOf({ steps }: WorkloadReport): string {
  return steps.map(([step, milliseconds]) => `${step} ${formatDuration(milliseconds)}`).join(', ');
}

export function headlineOf({ workloads, isFinal }: Report): string {
  if (workloads.length === 0) return isFinal ? 'No workload was moved.' : 'No workload has been looked at yet.';
  const counted = workloads.filter(({ result }) => result !== 'not-replaced');
  if (counted.length === 0) return 'No pod here is replaced, so there is no count to hold.';
  const share = (result: Result, words: string): string[] => {
    const number = counted.filter((workload) => workload.result === result).length;
    return number > 0 ? [`${number} ${words}`] : [];
  };
  const parts = [
    ...share('below', 'below count'),
    ...share('unknown', 'unverified'),
    ...share('held', 'held throughout'),
    ...(counted.length < workloads.length ? [`${workloads.length - counted.length} not replaced`] : []),
  ];
  return `${plural(workloads.length, 'workload')}${isFinal ? '' : ' so far'}: ${parts.join(', ')}.`;
}

/** What limits the whole report. */
export function caveatsOf({ workflow: { status }, isFinal, window, workloads }: Report, now: number): string[] {
  const age = span(now - window.to);
  return [
    !isFinal && `The workflow has not ended. The figures stop at its last write, ${age} before this report.`,
    status.missedDeadline && 'Pods were still running on the node at its deadline.',
    workloads.some(({ result }) => result === 'unknown') &&
      'Unverified: no dip was seen, but there may have been one in the time that was not observed.',
  ].filter((text) => typeof text === 'string');
}

export function remarksOn(workload: WorkloadReport, { isFinal }: Report): string[] {
  const { result, method, why, first, last, podsLeft, truncated, gaps } = workload;
  const lastLook = gaps.at(-1)?.cause === 'not-followed' ? 'when last seen' : 'when the workflow ended';
  return [
    first && isBelow(first) && `Already below its count when first seen: ${first[1]}/${first[3]} serving.`,
    last &&
      isBelow(last) &&
      `Still below its count ${isFinal ? lastLook : 'at the last write'}: ${last[1]}/${last[3]} serving. Its recovery was not observed.`,
    result === 'below' && method === 'evict' && why.message,
    isFinal && podsLeft > 0 && `${plural(podsLeft, 'pod')} did not leave the node.`,
    truncated && 'The timeline is truncated: the record had no room for every change. The totals include them all.',
  ].filter((text) => typeof text === 'string');
}
