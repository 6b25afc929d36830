/** A report as `-o json` gives it. Scripts read this: add fields, and never rename or drop one. */
import type { Gap } from '../../../shared/reports/gaps.js';
import type { Report } from '../../../shared/reports/report.js';
import { lengthOf, type Span } from '../../../shared/reports/spans.js';
import { isBelow } from '../../../shared/reports/totals.js';
import type { WorkloadReport } from '../../../shared/reports/workload.js';
import type { PodLife } from '../../../shared/workflows/record.js';
import { stateOf } from '../../../shared/workflows/state.js';
import { iso, triggerOf } from '../summary.js';

export function dataOf({ workflow, isFinal, window, gaps, workloads }: Report): object {
  const { id, node, status } = workflow;
  return {
    ...{ id, node: node.name, instanceId: node.instanceId, state: stateOf(workflow), trigger: triggerOf(workflow) },
    ...{ reason: status.verdict, final: isFinal, missedDeadline: status.missedDeadline ?? false, ...spanOf(window) },
    unobserved: gaps.map(gapOf),
    workloads: workloads.map(workloadOf),
  };
}

function workloadOf(workload: WorkloadReport): object {
  const { namespace, kind, name, controller, role, method, why, result, count, first, last, gaps } = workload;
  const isCounted = result !== 'not-replaced' && last !== undefined;
  return {
    ...{ namespace, kind, name, controller, role, method, why, result, count },
    lowestServing: isCounted ? workload.lowest : null,
    secondsBelow: workload.belowMs / 1000,
    extraPodSeconds: workload.extraPodMs / 1000,
    secondsUnobserved: lengthOf(gaps) / 1000,
    belowAtStart: first !== undefined && isBelow(first),
    belowAtEnd: last !== undefined && isBelow(last),
    podsLeft: workload.podsLeft,
    stepSeconds: Object.fromEntries(workload.steps.map(([step, milliseconds]) => [step, milliseconds / 1000])),
    unobserved: gaps.map(gapOf),
    truncated: workload.truncated,
    timeline: workload.levels.map(({ sample: [, serving, running, count], ...span }) => ({
      ...spanOf(span),
      ...{ serving, running, count },
    })),
    pods: workload.pods.map(podOf),
  };
}

function podOf({ name, node, old, createdAt, readyAt, stoppingAt, goneAt }: PodLife): object {
  const times = Object.entries({ createdAt, readyAt, stoppingAt, goneAt }).map(([key, time]) => [key, iso(time)]);
  return { name, node, old, ...Object.fromEntries(times) };
}

function gapOf(gap: Gap): object {
  return { ...spanOf(gap), seconds: lengthOf([gap]) / 1000, cause: gap.cause };
}

function spanOf({ from, to }: Span): object {
  return { from: iso(from), to: iso(to) };
}
