/** Changes to a workflow's request. Each returns the workflow itself when it changes nothing. */
import { InputError } from '../contract/errors.js';
import { instanceIdOf } from '../objects/nodes.js';
import type { Node } from '../objects/types.js';
import type { Policy } from '../policy/policy.js';
import { isObserved } from '../policy/scope.js';
import { verdict } from '../reasons/verdict.js';
import { isActive, isForeignMark, type Notice, stands, type Trigger, VOID_AFTER_MS } from './notice.js';
import { type Request, type Workflow, withEntries } from './record.js';
import { hasEnded, isOpen, stateOf } from './state.js';
import { FORMAT_VERSION } from './stored.js';

/** Withdrawn notices are kept, so that a late copy is known for one. */
const MAX_NOTICES = 40;
const RENEWABLE: Trigger[] = ['manual', 'rebalance', 'health', 'instance-down', 'reclaim'];

/** A policy that a workflow uses in place of the cluster's. */
export interface PolicyFile {
  text: string;
  value: Policy;
}

/** One workflow per node, for as long as that very Node exists. */
export function workflowIdOf(nodeUid: string): string {
  return `wf-${nodeUid.replaceAll('-', '').slice(0, 10)}`;
}

export function newWorkflow(node: Node, now: number): Workflow {
  const { name, uid } = node.metadata;
  return {
    version: FORMAT_VERSION,
    id: workflowIdOf(uid),
    node: { name, uid, instanceId: instanceIdOf(node) },
    chain: { sequence: 0, dueAt: 0 },
    request: { revision: 0, notices: [], capacityRetries: 0, log: [] },
    status: {
      revision: 0,
      state: 'queued',
      step: 'cordon',
      verdict: verdict('planning'),
      since: now,
      volumes: [],
      moves: [],
      history: [],
      seenAt: now,
      unobserved: [],
    },
  };
}

export function revised(workflow: Workflow, change: Partial<Request>, text: string, now: number): Workflow {
  const { request } = workflow;
  const log = withEntries(request.log, [{ at: now, text }]);
  return { ...workflow, request: { ...request, abortedBy: undefined, ...change, revision: request.revision + 1, log } };
}

/** Adds a notice. A copy, or an older version of one that is there, changes nothing. */
export function joined(workflow: Workflow, node: Node, notice: Notice, now: number, by?: string): Workflow {
  const isNewLife =
    notice.at > (workflow.status.endedAt ?? 0) && (isBackInService(workflow, node) || wasOnlyObserved(workflow));
  const base = isNewLife ? withoutPast(workflow, now) : workflow;
  const known = base.request.notices.find(({ key }) => key === notice.key);
  if (known && !supersedes(notice, known, now)) return workflow;
  const others = base.request.notices.filter(({ key }) => key !== notice.key);
  const text = `${notice.trigger} notice${notice.withdrawnAt ? ' withdrawn' : ''}${by ? ` by ${by}` : ''}`;
  const fresh = hasEnded(workflow) ? { byHand: undefined, capacityRetries: 0 } : {};
  // A policy file was meant for the request that brought it, and must not decide how a later notice is answered.
  const policy = isOpen(workflow) && isForeignMark(notice) ? workflow.request.policy : undefined;
  return revised(base, { ...fresh, policy, notices: bounded([...others, notice], now) }, text, now);
}

/** A file that only observes would call off whatever else stands for the node, a spot drain included. */
export function underPolicyFile(
  workflow: Workflow,
  before: Workflow | undefined,
  node: Node,
  file: PolicyFile | undefined,
  now: number,
): Workflow {
  if (!file) return workflow;
  const isTaken = before && !wasOnlyObserved(before) && before.request.notices.some((notice) => stands(notice, now));
  if (isTaken && isObserved(node, file.value)) {
    throw new InputError(
      `The policy file puts ${node.metadata.name} in observe mode, which would call off its workflow ${workflow.id}. ` +
        'Use `presurge plan` to look, or `presurge abort` to call it off.',
    );
  }
  return { ...workflow, request: { ...workflow.request, policy: file.text } };
}

export function withdrawn(
  workflow: Workflow,
  chosen: (notice: Notice) => boolean,
  why: string,
  now: number,
  aborted?: true,
): Workflow {
  const isAffected = (notice: Notice): boolean => stands(notice, now) && chosen(notice);
  if (!workflow.request.notices.some(isAffected)) return workflow;
  const notices = workflow.request.notices.map((each) =>
    isAffected(each) ? { ...each, withdrawnAt: now, aborted } : each,
  );
  return revised(workflow, { notices }, why, now);
}

/**
 * Withdraws the notices, which makes the engine undo its surges and take its marks off the node. Maintenance that is
 * still to come goes only when it is all that is left.
 */
export function aborted(workflow: Workflow, by: string, now: number): Workflow {
  const isUnderway = workflow.request.notices.some((notice) => isActive(notice, now));
  const next = withdrawn(workflow, (notice) => !isUnderway || isActive(notice, now), `aborted by ${by}`, now, true);
  if (next !== workflow) return { ...next, request: { ...next.request, abortedBy: by } };
  // An earlier abort could not finish its undo.
  return stateOf(workflow) === 'stuck' ? revised(workflow, { abortedBy: by }, `aborted by ${by}`, now) : workflow;
}

/** For a workflow whose node is back in service. A notice that has fallen due since is not called off. */
export function calledOff(workflow: Workflow, now: number): Workflow {
  const isAnswered = ({ startAt = 0 }: Notice): boolean => startAt <= (workflow.status.endedAt ?? now);
  return withdrawn(workflow, isAnswered, 'someone uncordoned the node', now, true);
}

/** One that merely stalled keeps its place behind the brakes, and an unfinished abort stays an abort. */
export function replayed(workflow: Workflow, by: string, now: number): Workflow {
  const { abortedBy, byHand } = workflow.request;
  const change = { abortedBy, byHand: byHand || hasEnded(workflow), capacityRetries: 0 };
  return revised(workflow, change, `replayed by ${by}`, now);
}

/** Notices about a stop or reboot that the node has now been through. Maintenance still to come is not among them. */
export function isOvertaken(notice: Notice, now: number): boolean {
  return notice.trigger !== 'upgrade' && (notice.trigger !== 'health' || (notice.deadline ?? 0) <= now);
}

/** What the sweep finds it finds again a minute later, and that is neither news nor a reason to overrule an abort. */
function supersedes(notice: Notice, known: Notice, now: number): boolean {
  const isRenewable = RENEWABLE.includes(notice.trigger);
  if (notice.withdrawnAt !== undefined) return known.withdrawnAt === undefined && notice.at >= known.at;
  if (known.withdrawnAt !== undefined)
    return notice.at > known.withdrawnAt && (isRenewable || !known.aborted || isNextAction(notice, known));
  return notice.at > known.at && (isRenewable || !stands(known, now));
}

/** An instance that came back from a warm pool meets the same hook again. What the sweep finds has no token. */
function isNextAction({ trigger, at, hook }: Notice, known: Notice): boolean {
  const hasNewToken = Boolean(hook?.token && known.hook?.token && hook.token !== known.hook.token);
  return trigger === 'terminate-hook' && (hasNewToken || at > (known.deadline ?? 0) + VOID_AFTER_MS);
}

/** Someone has uncordoned the node since its drain ended. */
export function isBackInService(workflow: Workflow, node: Node): boolean {
  const { response, cordoned } = workflow.status;
  const wasCordoned = response === 'hold' || (response === 'drain' && cordoned === true);
  return hasEnded(workflow) && wasCordoned && !node.spec.unschedulable;
}

/** What was asked in observe mode must not be carried out weeks later, when another notice opens the record. */
function wasOnlyObserved(workflow: Workflow): boolean {
  return hasEnded(workflow) && workflow.status.verdict.code === 'observed';
}

export function isDraining(workflow: Workflow, now: number): boolean {
  return (
    !wasOnlyObserved(workflow) &&
    workflow.request.notices.some((notice) => notice.response === 'drain' && isActive(notice, now))
  );
}

function withoutPast(workflow: Workflow, now: number): Workflow {
  const notices = workflow.request.notices.map((notice) =>
    stands(notice, now) && isOvertaken(notice, now) && !(wasOnlyObserved(workflow) && (notice.deadline ?? 0) > now)
      ? { ...notice, withdrawnAt: notice.at }
      : notice,
  );
  return { ...workflow, request: { ...workflow.request, notices } };
}

function bounded(notices: Notice[], now: number): Notice[] {
  if (notices.length <= MAX_NOTICES) return notices;
  const oldest = notices.find((notice) => !stands(notice, now)) ?? notices[0];
  return notices.filter((notice) => notice !== oldest);
}
