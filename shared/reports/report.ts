import type { Workflow } from '../workflows/record.js';
import { isOpen } from '../workflows/state.js';
import { type Gap, gapsOf } from './gaps.js';
import type { Span } from './spans.js';
import { RESULTS, type WorkloadReport, workloadReportOf } from './workload.js';

/** The availability receipt of one workflow. */
export interface Report {
  workflow: Workflow;
  /** False while the workflow is open: the window then ends at its last write. */
  isFinal: boolean;
  window: Span;
  gaps: Gap[];
  /** Worst first. */
  workloads: WorkloadReport[];
}

export function reportOf(workflow: Workflow): Report {
  const window = windowOf(workflow);
  const gaps = gapsOf(workflow, window);
  const workloads = workflow.status.moves.map((move) => workloadReportOf(move, window, gaps)).sort(byHarm);
  return { workflow, isFinal: !isOpen(workflow), window, gaps, workloads };
}

function windowOf({ status }: Workflow): Span {
  const timesAt = (index: number): number[] =>
    status.moves.flatMap(({ receipt }) => receipt.samples.at(index)?.[0] ?? []);
  const end = status.state === 'scheduled' ? status.since : (status.endedAt ?? status.seenAt);
  const to = Math.max(end, ...timesAt(-1));
  const firstLooks = timesAt(0);
  return { from: Math.min(to, ...(firstLooks.length > 0 ? firstLooks : [status.startedAt ?? to])), to };
}

function byHarm(a: WorkloadReport, b: WorkloadReport): number {
  return (
    RESULTS.indexOf(a.result) - RESULTS.indexOf(b.result) || b.belowMs - a.belowMs || a.label.localeCompare(b.label)
  );
}
