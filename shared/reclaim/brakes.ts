/** What stops a reclaim before any pod has been looked at. */

import type { Picture } from '../inspection/picture.js';
import type { Node } from '../objects/types.js';
import { nodeCapOf, standstillsOf } from '../policy/brakes.js';
import { isObserved, nodeInScope } from '../policy/scope.js';
import { isOpen as isWindowOpen } from '../policy/window.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { isActive } from '../workflows/notice.js';
import type { Workflow } from '../workflows/record.js';
import { isBackInService } from '../workflows/request.js';
import { takesSlot } from '../workflows/state.js';
import { pinOn } from './autoscaler.js';
import { cooldownEndOf, isBeingReclaimed } from './notices.js';
import { isInService } from './standing.js';

type Situation = Pick<Picture, 'now' | 'policy' | 'policyError' | 'pausedBy' | 'workflows'>;

/** How many more nodes may be reclaimed now, and what holds the one after them. `nodes` are all the cluster's. */
export function allowanceOf(situation: Situation, nodes: readonly Node[]): { room: number; limit: Verdict } {
  const { now, policy } = situation;
  const [standstill] = standstillsOf(situation);
  if (standstill) return { room: 0, limit: standstill };
  const { window } = policy.nodes;
  if (window && !isWindowOpen(window, now)) return { room: 0, limit: verdict('outside-window') };
  const present = new Map(nodes.map((node) => [node.metadata.uid, node]));
  const workflows = situation.workflows.filter((workflow) => {
    const node = present.get(workflow.node.uid);
    return node && isSpokenFor(node, workflow, now);
  });
  const own = policy.reclaim.maxNodes - workflows.filter((each) => isBeingReclaimed(each, now)).length;
  const shared = nodeCapOf(policy, nodes.length) - workflows.filter((each) => takesSlot(each, now)).length;
  return { room: Math.max(0, Math.min(own, shared)), limit: verdict(own <= shared ? 'reclaim-cap' : 'node-cap') };
}

/** Why this node is not to be taken, whatever runs on it. */
export function barOn({ now, policy }: Situation, node: Node, workflow: Workflow | undefined): Verdict | undefined {
  if (!nodeInScope(policy, node)) return verdict('out-of-scope');
  if (isObserved(node, policy)) return verdict('observed', 'The node is in observe mode.');
  if (!isInService(node) || isSpokenFor(node, workflow, now)) return verdict('out-of-service');
  const until = workflow ? cooldownEndOf(workflow, policy) : 0;
  if (now >= until) return pinOn(node);
  return verdict(
    'cooling-down',
    `It was reclaimed and stayed, and is left alone until ${new Date(until).toISOString()}.`,
  );
}

/** Where no sweep runs, a notice outlives an uncordon by hand. */
export function isSpokenFor(node: Node, workflow: Workflow | undefined, now: number): boolean {
  if (!workflow || isBackInService(workflow, node)) return false;
  return workflow.request.notices.some((notice) => isActive(notice, now));
}
