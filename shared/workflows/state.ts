import { isActive, isForeignMark, nextChange, stands } from './notice.js';
import type { State, Workflow } from './record.js';

export type Phase = 'open' | 'dormant' | 'closed';

/** A request that the engine has not seen yet makes the workflow `queued`, whatever its status says. */
export function stateOf({ request, status }: Workflow): State {
  return request.revision > status.revision && status.state !== 'running' ? 'queued' : status.state;
}

/** Whether the engine has work to do on it now. */
export function isOpen(workflow: Workflow): boolean {
  const state = stateOf(workflow);
  return state === 'queued' || state === 'running';
}

export function hasEnded(workflow: Workflow): boolean {
  return !isOpen(workflow) && workflow.status.state !== 'scheduled';
}

/** When a workflow that is not open has to be woken, because one of its notices starts or expires. */
export function wakeTimeOf({ request, status }: Workflow): number | undefined {
  return status.nodeGone ? undefined : nextChange(request.notices, status.endedAt ?? status.since);
}

/**
 * Whether the node counts against the cap on planned work. Stuck nodes and nodes held after a rebalance notice
 * do: they take no pods, and letting the next one go would close the whole cluster, node by node.
 */
export function takesSlot({ request, status }: Workflow, now: number): boolean {
  if (status.deadline !== undefined || status.nodeGone || status.trigger === 'manual') return false;
  if (status.response !== 'drain' && status.response !== 'protect') return false;
  if (status.state === 'running' || status.state === 'stuck') return true;
  const held = request.notices.some((notice) => notice.trigger === 'rebalance' && isActive(notice, now));
  return held && status.state === 'done' && status.verdict.code !== 'observed';
}

/** The engine reads `open` records, the sweep reads `dormant` ones too, and `closed` ones wait to expire. */
export function phaseOf(workflow: Workflow, now: number): Phase {
  const { request, status } = workflow;
  if (isOpen(workflow) || takesSlot(workflow, now)) return 'open';
  const standing = request.notices.some((notice) => stands(notice, status.endedAt ?? now));
  return standing && !status.nodeGone ? 'dormant' : 'closed';
}

/** The record of an assist is what keeps the same mark from being assisted again. */
export function mayExpire(workflow: Workflow, now: number): boolean {
  const { request, status } = workflow;
  const isMarked = !status.nodeGone && request.notices.some((notice) => isForeignMark(notice) && stands(notice, now));
  const isOver = hasEnded(workflow) && status.state !== 'stuck' && phaseOf(workflow, now) !== 'open';
  return isOver && !isMarked && !wakeTimeOf(workflow);
}
