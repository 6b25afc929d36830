import stringWidth from 'fast-string-width';
import { formatDuration } from '../../../shared/objects/durations.js';
import { CAUSES } from '../../../shared/reports/gaps.js';
import type { Report } from '../../../shared/reports/report.js';
import { lengthOf } from '../../../shared/reports/spans.js';
import type { Result, WorkloadReport } from '../../../shared/reports/workload.js';
import { printable } from '../printable.js';
import { triggerOf, type Viewpoint } from '../summary.js';
import { aligned, clock, colors, labelled, wrapped } from '../text.js';
import { renderTitle } from '../workflows.js';
import { caveatsOf, FIGURES, figuresOf, headlineOf, RESULT_WORDS, remarksOn, stepsOf } from './words.js';

const COLORS: Record<Result, (text: string) => string> = {
  below: colors.red,
  unknown: colors.yellow,
  held: colors.green,
  'not-replaced': colors.blue,
};

export function renderReport(report: Report, view: Viewpoint, width: number): string[] {
  const { workflow, window } = report;
  const times = `${clock(window.from)} to ${clock(window.to)} (${formatDuration(lengthOf([window]))})`;
  const sections = [
    [
      ...renderTitle(workflow, view, width),
      ...wrapped([workflow.id, triggerOf(workflow), times].filter(Boolean).join(' · '), '  ', width),
      ...wrapped(workflow.status.verdict.message, '  ', width),
    ],
    [
      ...wrapped(headlineOf(report), '', width).map(colors.bold),
      ...caveatsOf(report, view.now).flatMap((text) => wrapped(text, '', width).map(colors.yellow)),
    ],
    renderWorkloads(report, width),
    renderGaps(report, width),
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? ['', ...lines] : [])).slice(1);
}

/** One table where that fits. On a narrower screen the steps move under their row, and then the figures too. */
function renderWorkloads(report: Report, width: number): string[] {
  const { workloads } = report;
  if (workloads.length === 0) return [];
  const remarks = (workload: WorkloadReport): string[] =>
    remarksOn(workload, report).flatMap((text) => wrapped(text, '    ', width));
  const fits = (rows: string[]): boolean => rows.every((row) => stringWidth(row) <= width);
  const hasSteps = fits(tableOf(workloads, true));
  const [head = '', ...rows] = tableOf(workloads, hasSteps);
  if (!fits([head, ...rows])) return workloads.flatMap((each) => [...renderStacked(each, width), ...remarks(each)]);
  const body = workloads.flatMap((each, index) => [
    rows[index] ?? '',
    ...(hasSteps ? [] : renderSteps(each, width)),
    ...remarks(each),
  ]);
  return [colors.dim(head), ...body];
}

function tableOf(workloads: WorkloadReport[], hasSteps: boolean): string[] {
  const rows = [
    ['Result', 'Workload', ...FIGURES, 'Time in steps'].map((title) => title.toUpperCase()),
    ...workloads.map((each) => [badgeOf(each), printable(each.label), ...figuresOf(each), stepsOf(each)]),
  ];
  return aligned(hasSteps ? rows : rows.map((row) => row.slice(0, -1)));
}

function renderSteps(workload: WorkloadReport, width: number): string[] {
  return workload.steps.length > 0 ? wrapped(`steps: ${stepsOf(workload)}`, '    ', width).map(colors.dim) : [];
}

function renderStacked(workload: WorkloadReport, width: number): string[] {
  const [lowest, below, extra, unobserved] = figuresOf(workload);
  const figures = `lowest ${lowest} · below count ${below} · ${extra} extra pod-s · unobserved ${unobserved}`;
  return [
    ...labelled(`${badgeOf(workload)}  `, workload.label, width),
    ...(workload.result === 'not-replaced' ? [] : wrapped(figures, '    ', width)),
    ...renderSteps(workload, width),
  ];
}

function badgeOf({ result }: WorkloadReport): string {
  return COLORS[result](RESULT_WORDS[result]);
}

/** A long run has a gap after every slice, so they are summed by cause. */
function renderGaps({ gaps }: Report, width: number): string[] {
  const lines = Object.entries(CAUSES).flatMap(([cause, words]) => {
    const its = gaps.filter((gap) => gap.cause === cause);
    const [first] = its;
    if (!first) return [];
    const when = its.length > 1 ? `${its.length} stretches` : clock(first.from);
    return labelled(`  ${formatDuration(lengthOf(its)).padEnd(7)}  `, `${words} (${when})`, width);
  });
  return lines.length > 0 ? ['Not observed', ...lines] : [];
}
