import { hasOwnDrainer, isNodeReady } from '../objects/nodes.js';
import type { Node } from '../objects/types.js';
import {
  isActive,
  isForeignMark,
  isVoid,
  type Notice,
  RESPONSES,
  type Response,
  type Trigger,
  type Upgrade,
  VOID_AFTER_MS,
} from './notice.js';
import type { Workflow } from './record.js';

/** What a workflow's notices ask for together, now: the strongest response and the earliest deadline. */
export interface Intent {
  trigger: Trigger;
  response: Response;
  deadline?: number;
  /** The length of the warning that came with the deadline. */
  noticeMs: number;
  force: boolean;
  timeout?: number;
  machineGone: boolean;
  /** Set while an upgrade is the only reason to drain. */
  upgrade?: Upgrade & { at: number };
  /** When another drainer marked the node, whatever the response. */
  markedAt?: number;
  /** EKS or Karpenter will evict from this node too, without waiting for anything but a budget. */
  expectsDrainer: boolean;
}

const ANSWERED_BY_OTHERS: Trigger[] = ['spot', 'capacity-reservation', 'rebalance', 'terminate-hook'];

/** Undefined when no notice is active. `node` is undefined once the Node is deleted. */
export function intentOf(workflow: Workflow, node: Node | undefined, now: number): Intent | undefined {
  const active = workflow.request.notices.filter((notice) => isActive(notice, now));
  const isReady = node !== undefined && isNodeReady(node);
  const [urgent] = active
    .filter(
      (notice) =>
        (notice.deadline ?? 0) > (workflow.status.outlived ?? 0) &&
        (notice.urgentAt ?? 0) <= now &&
        !isVoid(notice, isReady, now),
    )
    .sort((a, b) => (a.deadline ?? 0) - (b.deadline ?? 0));
  const ranked = active.toSorted((a, b) => strengthOf(b) - strengthOf(a));
  const leading = urgent ?? ranked[0];
  if (!leading) return undefined;
  const upgrade = active.find((notice) => notice.upgrade);
  const drainedByOwner = node !== undefined && hasOwnDrainer(node);
  return {
    trigger: leading.trigger,
    response: leading.response,
    deadline: urgent?.deadline,
    noticeMs: urgent ? Math.max(0, (urgent.deadline ?? 0) - (urgent.urgentAt ?? urgent.at)) : 0,
    force: active.some((notice) => notice.force),
    timeout: active.findLast((notice) => notice.trigger === 'manual')?.timeout,
    machineGone:
      !node || active.some(({ trigger, at }) => trigger === 'instance-down' && !(isReady && now > at + VOID_AFTER_MS)),
    upgrade: leading.upgrade && { ...leading.upgrade, at: leading.at },
    markedAt: active.find(isForeignMark)?.at,
    expectsDrainer:
      upgrade !== undefined || (drainedByOwner && active.some(({ trigger }) => ANSWERED_BY_OTHERS.includes(trigger))),
  };
}

/** Among drains, a person's wins over an upgrade's, and an upgrade's over the rest, which would hold it in a queue. */
function strengthOf({ response, trigger }: Notice): number {
  const rank = trigger === 'manual' ? 3 : trigger === 'upgrade' ? 2 : trigger === 'instance-down' ? 0 : 1;
  return RESPONSES.indexOf(response) * 4 + rank;
}
