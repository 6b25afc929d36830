import { MINUTE, SECOND } from '../objects/durations.js';
import type { Workflow } from './record.js';
import { isOpen } from './state.js';

/** A step message this late counts as lost. */
export const LOST_AFTER_MS = 30 * SECOND;

const DEADLINE_NEAR_MS = 5 * MINUTE;
const RECENT_MS = MINUTE;
const SLOW_MS = 10 * SECOND;
const QUEUED_MS = 30 * SECOND;

/** How long an open workflow can do without the engine. Zero while things happen fast, or a deadline is near. */
export function slackOf({ request, status }: Workflow, now: number): number {
  if (request.revision > status.revision || status.ending || status.verdict.code === 'planning') return 0;
  if (status.deadline !== undefined && status.deadline - now < DEADLINE_NEAR_MS) return 0;
  const isMoving = status.moves.some(({ receipt, step }) => receipt.current && step !== 'finish');
  // In an upgrade the eviction of a spare's pod is the only sign of where EKS is.
  if (isMoving && (status.upgrade || now - (status.history.at(-1)?.at ?? 0) < RECENT_MS)) return 0;
  const usual = status.state === 'running' || status.upgrade ? SLOW_MS : QUEUED_MS;
  const limits = [status, ...status.moves].map(({ until }) => (until ?? Number.POSITIVE_INFINITY) - now);
  return Math.max(0, Math.min(usual, ...limits));
}

/** An open workflow that no process has looked at, or is due to, is stalled: it is not waiting for anything. */
export function isStalled(workflow: Workflow, isLeaseHeld: boolean, now: number): boolean {
  const lastSign = Math.max(workflow.chain.dueAt, workflow.status.seenAt, workflow.request.log.at(-1)?.at ?? 0);
  return isOpen(workflow) && !isLeaseHeld && now > lastSign + 10 * SECOND;
}
