/** A workflow as `-o json` gives it. Scripts read this: add fields, and never rename or drop one. */
import { remedyFor, type Verdict } from '../../shared/reasons/verdict.js';
import { isStalled } from '../../shared/workflows/pace.js';
import type { Entry, Method, Move, State, Step, Workflow } from '../../shared/workflows/record.js';
import { isOpen, stateOf } from '../../shared/workflows/state.js';

export interface Viewpoint {
  now: number;
  isLeaseHeld: boolean;
}

interface Reason extends Verdict {
  remedy?: string;
}

export interface WorkloadSummary {
  namespace: string;
  kind: string;
  name: string;
  /** The ReplicaSet, or whatever else owns the pods. */
  controller: string;
  role?: string;
  method: Method;
  why: Reason;
  step: Step;
  blocked: boolean;
  reason: Reason;
  since?: string;
  until?: string;
  cutOff?: string;
  count: number;
  serving?: number;
  lowestServing: number;
  pods: number;
  podsLeft: number;
}

export interface WorkflowSummary {
  id: string;
  node: string;
  instanceId?: string;
  state: State;
  /** It is open, and no process is driving it. */
  stalled: boolean;
  step: Step;
  trigger?: string;
  response?: string;
  reason: Reason;
  /** The command to run, if anything is up to the operator. */
  next?: string;
  since?: string;
  until?: string;
  deadline?: string;
  startedAt?: string;
  endedAt?: string;
  workloads: WorkloadSummary[];
}

export function summaryOf(workflow: Workflow, view: Viewpoint): WorkflowSummary {
  const { id, node, status } = workflow;
  return {
    ...{ id, node: node.name, instanceId: node.instanceId },
    state: stateOf(workflow),
    stalled: isStalled(workflow, view.isLeaseHeld, view.now),
    step: status.step,
    trigger: triggerOf(workflow),
    response: status.response,
    reason: reasonOf(status.verdict),
    next: nextCommandFor(workflow, view),
    since: iso(status.since),
    until: iso(status.until),
    deadline: iso(status.deadline),
    startedAt: iso(status.startedAt),
    endedAt: iso(status.endedAt),
    workloads: status.moves.map(workloadOf),
  };
}

export function triggerOf({ status, request }: Workflow): string | undefined {
  return status.trigger ?? request.notices.at(-1)?.trigger;
}

export function nextCommandFor(workflow: Workflow, { isLeaseHeld, now }: Viewpoint): string | undefined {
  if (stateOf(workflow) === 'stuck' || isStalled(workflow, isLeaseHeld, now)) return `presurge replay ${workflow.id}`;
  return isOpen(workflow) && workflow.status.verdict.code === 'paused' ? 'presurge resume' : undefined;
}

/** What was asked and what was done, in order. */
export function historyOf({ request, status }: Workflow): Entry[] {
  return [...request.log, ...status.history].sort((a, b) => a.at - b.at);
}

export function iso(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString();
}

function workloadOf(move: Move): WorkloadSummary {
  const { namespace, workload, controller, role, method, step, count, receipt, pods } = move;
  return {
    ...{ namespace, kind: workload.kind, name: workload.name, controller: controller.name, role, method },
    why: reasonOf(move.why),
    step,
    blocked: move.blocked ?? false,
    reason: reasonOf(move.verdict),
    since: iso(move.since),
    until: iso(move.until),
    cutOff: iso(move.cutOffAt),
    count,
    serving: receipt.samples.at(-1)?.[1],
    lowestServing: receipt.lowest,
    pods,
    podsLeft: move.left,
  };
}

function reasonOf(verdict: Verdict): Reason {
  return { ...verdict, remedy: remedyFor(verdict) };
}
