import { isNodeReady } from '../objects/nodes.js';
import { graceSecondsOf, isHandedOver, staysOnNode } from '../objects/pods.js';
import type { Node, Pod } from '../objects/types.js';
import type { Policy } from '../policy/policy.js';
import { isObserved } from '../policy/scope.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { type Intent, intentOf } from '../workflows/intent.js';
import { isActive, isVoid, nextChange, VOID_AFTER_MS } from '../workflows/notice.js';
import type { Ending, Move, Status, Workflow } from '../workflows/record.js';
import { wasUncordonedByHand } from './marks.js';
import type { Pass } from './pass.js';

/**
 * `held`: the brakes keep it waiting. `guarding`: it waits too, but another drainer may not, so it keeps spares.
 * `observing`: it only records. `undoing`: its outcome is decided.
 */
export type Mode = 'held' | 'guarding' | 'observing' | 'moving' | 'undoing';

/** One open workflow, as one pass sees it. */
export interface Departure {
  workflow: Workflow;
  /** The status being worked out. */
  status: Status;
  policy: Policy;
  /** Undefined once that very Node is gone. */
  node: Node | undefined;
  intent: Intent | undefined;
  mode: Mode;
  /** Why it is held or guarding. */
  hold?: Verdict;
  /** In an upgrade: new nodes are there, or EKS has begun. */
  underway?: boolean;
  /** The brakes let it go in this pass, too late for its pods to be planned. */
  justStarted?: boolean;
  /** Time limits run from here. */
  clockStart: number;
  timeoutAt: number | undefined;
  /** The machine is gone, or was due to be and no longer answers. */
  isGone: boolean;
  /** Nothing on it is serving, and nothing on it will finish stopping. */
  isDead: boolean;
}

const MAX_MARGIN_MS = 5_000;

/** Undefined until its node has been read. */
export function departureOf(pass: Pass, workflow: Workflow): Departure | undefined {
  const { name, uid } = workflow.node;
  // Work that no brake holds will need the pods next, and asking now saves a round trip.
  const isExempt =
    workflow.request.byHand || workflow.request.notices.some(({ deadline, urgentAt }) => deadline && !urgentAt);
  if (isExempt) pass.lacks({ kind: 'Pod', node: name });
  if (pass.lacks({ kind: 'Node', name })) return undefined;
  const node = pass.inventory.find('Node', uid);
  const policy = pass.snapshot.policyFor(workflow);
  const intent = intentOf(workflow, node, pass.now);
  pass.reached(nextChange(workflow.request.notices, pass.now));
  if (intent?.deadline) pass.reached(intent.deadline + VOID_AFTER_MS + 1);
  const status = statusForRequest(workflow, intent, node, pass.now);
  const isSilent = !node || !isNodeReady(node);
  const voided = workflow.request.notices.filter((notice) => isVoid(notice, !isSilent, pass.now));
  if (voided.length > 0) status.outlived = Math.max(...voided.map(({ deadline = 0 }) => deadline));
  const isGone = !node || (intent?.machineGone ?? false) || (pass.reached(intent?.deadline) && isSilent);
  const clockStart = clockStartOf(pass, workflow, status);
  const timeoutAt = timeoutOf(pass, { intent, policy, status }, clockStart);
  const departure: Departure = {
    ...{ workflow, status, policy, node, intent, clockStart, timeoutAt, isGone },
    isDead: isGone || isSilent,
    mode: status.state === 'running' ? 'moving' : 'held',
  };
  const isHandsOff = node !== undefined && isObserved(node, policy, pass.snapshot.policyFor());
  if (isHandsOff && intent && status.state !== 'running') return { ...departure, mode: 'observing' };
  const ending = status.ending ?? endingOf(pass, departure, isHandsOff);
  return ending ? { ...departure, mode: 'undoing', status: { ...status, ending } } : departure;
}

/** The pods that have to leave. Once the Node is gone its name may be another's, so only known pods count. */
export function podsToMove(pass: Pass, { workflow, node, status }: Departure): Pod[] {
  const pods = pass.inventory.podsOn(workflow.node.name).filter((pod) => !staysOnNode(pod));
  if (node) return pods;
  const known = new Set(
    status.moves.flatMap(({ receipt }) => receipt.pods.filter(({ old }) => old).map(({ uid }) => uid)),
  );
  const hasSuccessor = pass.inventory.named('Node', undefined, workflow.node.name) !== undefined;
  return pods.filter((pod) => known.has(pod.metadata.uid) || (!hasSuccessor && isHandedOver(pod)));
}

/** The deadline, less the pod's grace period (which gets at most half of the notice), less a margin. */
export function cutOffOf({ deadline, noticeMs }: Pick<Intent, 'deadline' | 'noticeMs'>, pod: Pod): number | undefined {
  if (deadline === undefined) return undefined;
  return deadline - Math.min(graceSecondsOf(pod) * 1000, noticeMs / 2) - Math.min(MAX_MARGIN_MS, noticeMs / 10);
}

export function isUrgent({ intent }: Departure): boolean {
  return intent?.deadline !== undefined;
}

/** Earliest deadline first, then whichever began first. */
export function byUrgency(a: Departure, b: Departure): number {
  const last = Number.MAX_SAFE_INTEGER;
  return (
    (a.intent?.deadline ?? last) - (b.intent?.deadline ?? last) ||
    (a.status.startedAt ?? last) - (b.status.startedAt ?? last) ||
    (a.workflow.id < b.workflow.id ? -1 : 1)
  );
}

/** A new request voids a decided outcome, and after an end it starts a new run, planned afresh. */
function statusForRequest(
  { request, status }: Workflow,
  intent: Intent | undefined,
  node: Node | undefined,
  now: number,
): Status {
  const asked = intent && { trigger: intent.trigger, response: intent.response, deadline: intent.deadline };
  if (request.revision === status.revision) return { ...status, ...asked };
  const next = { ...status, ...asked, revision: request.revision, ending: undefined };
  if (status.state === 'running' || status.state === 'queued')
    return status.ending ? { ...next, foundCordoned: undefined } : next;
  // The receipt goes on for as long as the same departure does. A drain that is merely repeated is no new one.
  const goesOn = request.notices.some((notice) => isActive(notice, now) && notice.at <= (status.endedAt ?? 0));
  const isRepeated = intent?.trigger === 'manual' && node?.spec.unschedulable === true;
  const isNew = status.verdict.code === 'observed' || !(goesOn || isRepeated);
  const restart = { cordoned: undefined, foundCordoned: undefined, excludedAt: undefined, emptyAt: undefined };
  if (!isNew || !intent) return { ...next, ...restart, moves: status.moves.map(forNewRun) };
  const past = {
    startedAt: undefined,
    admittedAt: undefined,
    endedAt: undefined,
    missedDeadline: undefined,
    upgrade: undefined,
  };
  return { ...next, ...restart, ...past, moves: [], volumes: [], unobserved: [] };
}

function forNewRun(move: Move): Move {
  return move.step === 'finish' ? move : { ...move, step: 'plan', gaveUp: undefined, refused: {} };
}

function clockStartOf(pass: Pass, { request }: Workflow, status: Status): number {
  const voided = request.notices
    .filter((notice) => isActive(notice, pass.now))
    .map(({ deadline }) => (deadline ?? Number.POSITIVE_INFINITY) + VOID_AFTER_MS)
    .filter((at) => at <= pass.now);
  return Math.max(
    status.admittedAt ?? status.startedAt ?? 0,
    request.log.at(-1)?.at ?? 0,
    pass.snapshot.resumedAt ?? 0,
    ...voided,
  );
}

function timeoutOf(
  pass: Pass,
  { intent, policy, status }: Pick<Departure, 'intent' | 'policy' | 'status'>,
  clockStart: number,
): number | undefined {
  if (!intent) return undefined;
  if (intent.deadline !== undefined) return Math.max(intent.deadline, clockStart) + policy.drain.timeout;
  const isTicking = status.state === 'running' && !pass.snapshot.pausedBy;
  // A person is waiting at a terminal, so their drain times out even while it is held.
  if (!isTicking && intent.trigger !== 'manual') return undefined;
  return (
    clockStart +
    (intent.response === 'assist' ? policy.signals.assistTimeout : (intent.timeout ?? policy.drain.timeout))
  );
}

/** Ends that come from outside. Those that follow from the pods' fates are decided after them. */
function endingOf(pass: Pass, departure: Departure, isHandsOff: boolean): Ending | undefined {
  const { workflow, status, intent, node } = departure;
  const { abortedBy } = workflow.request;
  const ending = (state: Ending['state'], why: Verdict): Ending => ({ state, verdict: why, at: pass.now });
  if (abortedBy) return ending('aborted', verdict('aborted', `Aborted by ${abortedBy}.`));
  if (!intent && status.state === 'aborted') return ending('aborted', status.verdict);
  if (!intent) return ending('done', verdict('released'));
  if (isHandsOff) return ending('aborted', verdict('observed'));
  if (node && !isUrgent(departure) && wasUncordoned(node, status)) {
    return ending('aborted', verdict('aborted', 'Someone uncordoned the node.'));
  }
  return undefined;
}

function wasUncordoned(node: Node, { cordoned, foundCordoned }: Status): boolean {
  return foundCordoned ? !node.spec.unschedulable : cordoned === true && wasUncordonedByHand(node);
}
