/** What the sweep concludes from a node and its workflow. */
import { CORDON_MARK, WORKFLOW_MARK } from '../contract/names.js';
import { bootIdOf, CORDON_FIELD, isCordonedByOthers, isNodeReady } from '../objects/nodes.js';
import { ownersOfField } from '../objects/owners.js';
import type { Node } from '../objects/types.js';
import type { Policy } from '../policy/policy.js';
import { nodeInScope } from '../policy/scope.js';
import { isActive, isForeignMark, type Notice } from './notice.js';
import { LOST_AFTER_MS } from './pace.js';
import type { Workflow } from './record.js';
import {
  calledOff,
  isBackInService,
  isDraining,
  isOvertaken,
  joined,
  newWorkflow,
  revised,
  withdrawn,
} from './request.js';
import { hasEnded, isOpen, wakeTimeOf } from './state.js';

export interface Survey {
  policy: Policy;
  /** When a node last became able to take pods. */
  lastJoinedAt: number;
  /** When the nodes were read. A workflow that ended since may have changed them. */
  readAt: number;
  now: number;
}

const AUTOSCALER_TAINTS =
  /^(karpenter\.sh\/disrupt(ed|ion)|ToBeDeletedByClusterAutoscaler|aws-node-termination-handler\/.*)$/;
const SETTLE_MS = 2_000;

/** Returns `workflow` itself, or undefined with it, when there is nothing to do. */
export function keptUp(workflow: Workflow | undefined, node: Node | undefined, survey: Survey): Workflow | undefined {
  if (!node) return workflow && afterNodeLeft(workflow, survey.now);
  let next = workflow ? retriedOrWoken(cameBack(workflow, node, survey), survey) : undefined;
  next = assisted(next, node, survey);
  return isOrphaned(next, node, survey)
    ? withNotice(next, node, { key: 'leftover', trigger: 'leftover', response: 'hold' }, survey.now)
    : next;
}

/** A request that the engine has not seen may come from a command line that has no queue to send to. */
export function hasLostItsMessage(workflow: Workflow, now: number): boolean {
  const { request, status, chain } = workflow;
  return isOpen(workflow) && (request.revision > status.revision || now > chain.dueAt + LOST_AFTER_MS);
}

export function lastJoinedAt(nodes: readonly Node[]): number {
  const open = nodes.filter((node) => isNodeReady(node) && !node.spec.unschedulable);
  return open.reduce((latest, { metadata, status }) => {
    const readyAt = status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime;
    return Math.max(latest, Date.parse(readyAt ?? '') || 0, Date.parse(metadata.creationTimestamp ?? '') || 0);
  }, 0);
}

/** Another drainer's mark on the node. Its key changes when the mark is lifted and set again. */
export function foreignMarkOf(node: Node): Pick<Notice, 'key' | 'trigger'> | undefined {
  const taint = node.spec.taints?.find(({ key }) => AUTOSCALER_TAINTS.test(key));
  if (taint) return { key: `taint:${taint.key}=${taint.value ?? ''}`, trigger: 'autoscaler' };
  if (!isCordonedByOthers(node)) return undefined;
  // Other managers write much else, so only the time of kubectl's write says when the cordon was set.
  const owners = ownersOfField(node, CORDON_FIELD);
  const byKubectl = owners.find(({ manager }) => manager.startsWith('kubectl'));
  return { key: `cordon:${byKubectl?.time ?? owners[0]?.manager ?? ''}`, trigger: 'cordon' };
}

export function withNotice(
  workflow: Workflow | undefined,
  node: Node,
  notice: Omit<Notice, 'at'>,
  now: number,
): Workflow {
  return joined(workflow ?? newWorkflow(node, now), node, { ...notice, at: now }, now);
}

export function withoutUpgrade(workflow: Workflow, why: string, now: number): Workflow {
  return withdrawn(workflow, ({ trigger }) => trigger === 'upgrade', why, now);
}

/** A failed update leaves its cordons with no drainer behind them, so they are noted as dealt with. */
export function afterUpgrade(workflow: Workflow, node: Node, why: string, now: number): Workflow {
  const next = withoutUpgrade(workflow, why, now);
  const mark = foreignMarkOf(node);
  if (next === workflow || mark?.trigger !== 'cordon') return next;
  return withNotice(next, node, { ...mark, response: 'assist', withdrawnAt: now, aborted: true }, now);
}

function afterNodeLeft(workflow: Workflow, now: number): Workflow {
  const { status } = workflow;
  if (isOpen(workflow) || status.nodeGone) return workflow;
  const isSettled = status.state === 'done' || status.state === 'aborted';
  return isSettled
    ? { ...workflow, status: { ...status, nodeGone: true } }
    : revised(workflow, {}, 'the Node was deleted', now);
}

function cameBack(workflow: Workflow, node: Node, { readAt, now }: Survey): Workflow {
  if (!hasEnded(workflow) || (workflow.status.endedAt ?? 0) > readAt - SETTLE_MS) return workflow;
  if (isBackInService(workflow, node)) return calledOff(workflow, now);
  const cordonedAtBoot = node.metadata.annotations?.[CORDON_MARK];
  const lastBoot = bootIdOf(node);
  const isAnswered = cordonedAtBoot === undefined || [cordonedAtBoot, workflow.request.lastBoot].includes(lastBoot);
  if (isAnswered || !isNodeReady(node)) return workflow;
  // Or this reboot would later be taken for the one that a scheduled change is to bring.
  const noted = { ...workflow, request: { ...workflow.request, lastBoot } };
  return withdrawn(noted, (notice) => isOvertaken(notice, now), 'the node came back from a reboot', now);
}

function retriedOrWoken(workflow: Workflow, { policy, lastJoinedAt: joinedAt, now }: Survey): Workflow {
  if (isOpen(workflow)) return workflow;
  if ((wakeTimeOf(workflow) ?? Number.POSITIVE_INFINITY) <= now) return revised(workflow, {}, 'a notice fell due', now);
  const { status, request } = workflow;
  const lacksRoom =
    status.state === 'stuck' && status.moves.some(({ blocked, verdict }) => blocked && verdict.code === 'no-capacity');
  // A Node's timestamps are cut to whole seconds.
  const hasNewNode = joinedAt + 1000 > (status.endedAt ?? 0);
  if (!lacksRoom || !hasNewNode || request.capacityRetries >= policy.drain.capacityRetries) return workflow;
  return revised(workflow, { capacityRetries: request.capacityRetries + 1 }, 'retried because a node joined', now);
}

function assisted(workflow: Workflow | undefined, node: Node, { policy, now }: Survey): Workflow | undefined {
  const mark = foreignMarkOf(node);
  const isLifted = (notice: Notice): boolean => isForeignMark(notice) && notice.key !== mark?.key;
  const next = workflow && withdrawn(workflow, isLifted, "the other drainer's mark was lifted", now);
  const isWanted = policy.signals.assist && nodeInScope(policy, node);
  if (!mark || !isWanted || (next && seesToItsPods(next, now))) return next;
  return withNotice(next, node, { ...mark, response: 'assist' }, now);
}

/** A drain that the brakes hold starts no replacement, unless it is an upgrade's. */
function seesToItsPods(workflow: Workflow, now: number): boolean {
  const isUpgrade = workflow.request.notices.some((notice) => notice.upgrade && isActive(notice, now));
  return isDraining(workflow, now) && (workflow.status.state !== 'queued' || isUpgrade);
}

/** The node bears presurge's mark, and no workflow stands behind it. */
function isOrphaned(workflow: Workflow | undefined, node: Node, { readAt, now }: Survey): boolean {
  if (node.metadata.annotations?.[WORKFLOW_MARK] === undefined) return false;
  if (!workflow) return true;
  const isOver = hasEnded(workflow) && (workflow.status.endedAt ?? 0) < readAt - SETTLE_MS;
  return isOver && !workflow.request.notices.some((notice) => isActive(notice, now));
}
