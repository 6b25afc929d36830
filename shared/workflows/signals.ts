/** What each AWS signal asks of a node's workflow. */
import type { HookAction, Maintenance, NodeSignal } from '../notices/signal.js';
import { MINUTE } from '../objects/durations.js';
import { isNodeReady } from '../objects/nodes.js';
import type { Node } from '../objects/types.js';
import type { Policy } from '../policy/policy.js';
import { isActive, isVoid, type Notice, VOID_AFTER_MS } from './notice.js';
import type { Workflow } from './record.js';
import { isOvertaken, joined, newWorkflow, withdrawn } from './request.js';
import { isOpen } from './state.js';

/** The limits of a hook that presurge has to complete. */
export interface HookLimits {
  heartbeatSeconds: number;
  globalSeconds: number;
}

export interface Arrival {
  signal: NodeSignal;
  node: Node;
  policy: Policy;
  limits?: HookLimits;
  now: number;
}

/** From this long before a scheduled change, its drain is deadline work. */
const MAINTENANCE_URGENT_MS = 15 * MINUTE;
const OUTLIVES_CHANGE = /REBOOT|MAINTENANCE/;

/** The workflow after the signal, or a sentence on why the signal needs no response. */
export function afterSignal(workflow: Workflow | undefined, arrival: Arrival): Workflow | string {
  const { signal, node, now } = arrival;
  if (signal.kind === 'instance-running' || signal.kind === 'launch-hook') {
    const isPast = (notice: Notice): boolean => notice.at < signal.at && isOvertaken(notice, now);
    return workflow ? withdrawn(workflow, isPast, 'the instance came back', now) : 'its node has no workflow';
  }
  const notice = noticeFor(workflow, arrival);
  if (typeof notice === 'string') return notice;
  if (notice.withdrawnAt === undefined && isVoid(notice, isNodeReady(node), now) && !notice.expiresAt) {
    return 'its deadline passed over a minute ago and the node is still Ready';
  }
  if (notice.withdrawnAt === undefined && now >= (notice.expiresAt ?? Number.POSITIVE_INFINITY))
    return 'it has expired';
  return joined(workflow ?? newWorkflow(node, now), node, notice, now);
}

function noticeFor(workflow: Workflow | undefined, { signal, node, policy, limits, now }: Arrival): Notice | string {
  const { at } = signal;
  switch (signal.kind) {
    case 'spot':
    case 'capacity-reservation':
      return {
        key: `${signal.kind}:${signal.deadline}`,
        trigger: signal.kind,
        response: 'drain',
        at,
        deadline: signal.deadline,
      };
    case 'rebalance': {
      const { rebalance: response, protectFor } = policy.signals;
      if (response === 'ignore') return 'the policy ignores rebalance recommendations';
      return { key: 'rebalance', trigger: 'rebalance', response, at, expiresAt: at + protectFor };
    }
    case 'maintenance':
      return maintenanceNotice(signal, policy);
    case 'terminate-hook':
      return hookNotice(signal, policy, limits);
    default:
      return downNotice(workflow, node, at, now);
  }
}

function maintenanceNotice({ eventArn, code, at, startsAt, endsAt, closed }: Maintenance, { signals }: Policy): Notice {
  return {
    key: `health:${eventArn}`,
    trigger: 'health',
    response: 'drain',
    at,
    startAt: startsAt - signals.healthLead,
    urgentAt: startsAt - Math.min(MAINTENANCE_URGENT_MS, signals.healthLead),
    deadline: startsAt,
    // A retired instance goes at some time after the date, so its node is never handed back.
    expiresAt: OUTLIVES_CHANGE.test(code) ? endsAt : undefined,
    // Kept even without a workflow, so that the announcement is known for stale if it comes later.
    withdrawnAt: closed ? at : undefined,
  };
}

function hookNotice({ hook, at }: HookAction, { signals }: Policy, limits: HookLimits | undefined): Notice {
  const longest = limits ? limits.globalSeconds * 1000 - MINUTE : Number.POSITIVE_INFINITY;
  return {
    key: `hook:${hook.group}/${hook.name}`,
    trigger: 'terminate-hook',
    response: 'drain',
    at,
    deadline: at + Math.min(signals.terminateTimeout, longest),
    hook: limits && { ...hook, heartbeatSeconds: limits.heartbeatSeconds },
  };
}

/** It is too late to start anything, and a late copy must not make a living node's pods count as dead. */
function downNotice(workflow: Workflow | undefined, node: Node, at: number, now: number): Notice | string {
  if (!workflow || !(isOpen(workflow) || workflow.status.state === 'stuck')) return 'its node has no open workflow';
  const predates = workflow.request.notices
    .filter((notice) => isActive(notice, now))
    .every((notice) => at < notice.at - 1000);
  if (isNodeReady(node) && (predates || now > at + VOID_AFTER_MS)) return 'it is late and the node is Ready';
  return { key: 'instance-down', trigger: 'instance-down', response: 'hold', at };
}
