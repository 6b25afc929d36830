/** A reclaim's life, as the node's record tells it. */
import type { Node } from '../objects/types.js';
import type { Policy } from '../policy/policy.js';
import { isActive, type Notice, stands } from '../workflows/notice.js';
import type { Workflow } from '../workflows/record.js';
import { joined, newWorkflow, withdrawn } from '../workflows/request.js';
import { stateOf } from '../workflows/state.js';

/** It has no `expiresAt`: the wait for the autoscaler runs from the end of the drain, which is not known yet. */
export function reclaimed(workflow: Workflow | undefined, node: Node, now: number, by?: string): Workflow {
  const notice = { key: 'reclaim', trigger: 'reclaim', response: 'drain', at: now } as const;
  return joined(workflow ?? newWorkflow(node, now), node, notice, now, by);
}

export function isBeingReclaimed({ request }: Workflow, now: number): boolean {
  return request.notices.some((notice) => isReclaim(notice) && stands(notice, now));
}

export function cooldownEndOf({ request }: Workflow, { reclaim }: Policy): number {
  const { withdrawnAt } = request.notices.find(isReclaim) ?? {};
  return withdrawnAt === undefined ? 0 : withdrawnAt + reclaim.cooldown;
}

/** Withdraws a reclaim that has failed, which makes the engine uncordon the node. Else it returns the workflow. */
export function released(workflow: Workflow, policy: Policy, now: number): Workflow {
  const { request, status } = workflow;
  // With another reason to drain, the cordon stays anyway.
  const isWanted = request.notices.some((each) => !isReclaim(each) && each.response === 'drain' && isActive(each, now));
  const why = status.nodeGone || isWanted ? undefined : failureOf(workflow, policy, now);
  return why ? withdrawn(workflow, isReclaim, why, now) : workflow;
}

function failureOf(workflow: Workflow, { reclaim, drain }: Policy, now: number): string | undefined {
  const { endedAt = now } = workflow.status;
  const askedAt = workflow.request.log.at(-1)?.at ?? now;
  const state = stateOf(workflow);
  if (state === 'stuck' || state === 'aborted') return 'the reclaim did not finish';
  if (state === 'queued' && now >= askedAt + drain.timeout) return 'the reclaim waited too long to trust its forecast';
  return state === 'done' && now >= endedAt + reclaim.removalTimeout ? 'nobody removed the node' : undefined;
}

function isReclaim({ trigger }: Notice): boolean {
  return trigger === 'reclaim';
}
