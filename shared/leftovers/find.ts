import { HOME_NAMESPACE } from '../contract/names.js';
import { formerOwnerOf, staysHandedOver } from '../objects/pods.js';
import type { Budget, Node, Pod } from '../objects/types.js';
import { marksOn, patchForMarks } from '../planner/marks.js';
import { pathOfKnob, type Surge } from '../surge/record.js';
import { isActive } from '../workflows/notice.js';
import { isStalled } from '../workflows/pace.js';
import type { Workflow } from '../workflows/record.js';
import { hasEnded, isOpen, stateOf } from '../workflows/state.js';
import { lostCounts } from './counts.js';
import { type Evidence, type Leftover, subjectOf } from './leftover.js';

/** All of presurge's that is in the cluster, and what to do about each. */
export function findLeftovers(evidence: Evidence, { acceptCounts = false } = {}): Leftover[] {
  const { workflows, unreadable, now } = evidence;
  // A record that cannot be opened may be behind any mark.
  if (unreadable.length > 0) return unreadable.map(unreadableRecord);
  const open = new Map(workflows.filter(isOpen).map((workflow) => [workflow.node.name, workflow]));
  const standing = new Map(workflows.filter((each) => stands(each, now)).map((each) => [each.node.uid, each]));
  const handedOver = evidence.pods.filter(staysHandedOver);
  // Surges and guards are shared, and the engine undoes them itself as soon as no open workflow needs them.
  const shared = [...evidence.surges.map(surge), ...evidence.guards.map(guard)];
  return [
    ...workflows.filter((each) => !hasEnded(each)).map((each) => unfinished(each, evidence)),
    ...handedOver.map((pod) => keptFor(open.get(pod.spec.nodeName ?? ''), handover(pod))),
    ...shared.map((each) => (open.size > 0 ? kept(each, 'An open workflow may need it.') : each)),
    ...lostCounts(evidence, acceptCounts),
    ...evidence.nodes
      .filter((node) => patchForMarks(node, {}))
      .map((node) => keptFor(standing.get(node.metadata.uid), markedNode(node))),
  ];
}

/** A drained or stuck node stays cordoned until its workflow is aborted or its cause has passed. */
function stands(workflow: Workflow, now: number): boolean {
  const state = stateOf(workflow);
  if (state === 'done') return workflow.request.notices.some((notice) => isActive(notice, now));
  return state !== 'aborted';
}

function unfinished(workflow: Workflow, { isLeaseHeld, now }: Evidence): Leftover {
  const { id, node } = workflow;
  const found = { type: 'workflow', subject: `Workflow ${id}`, fix: `presurge abort ${id}` } as const;
  return isStalled(workflow, isLeaseHeld, now)
    ? { ...found, state: 'manual', message: `It is open on ${node.name}, and nothing drives it. Replay or abort it.` }
    : { ...found, state: 'kept', message: `It is ${stateOf(workflow)} on ${node.name}. Let it end, or abort it.` };
}

function unreadableRecord(problem: string): Leftover {
  const name = problem.slice(0, problem.indexOf(':'));
  return {
    type: 'record',
    state: 'manual',
    subject: subjectOf('ConfigMap', { namespace: HOME_NAMESPACE, name }),
    message: `${problem.slice(name.length + 2)} It may stand behind any mark, so nothing is undone while it is there.`,
    fix: `kubectl -n ${HOME_NAMESPACE} delete configmap ${name}`,
  };
}

function handover(pod: Pod): Leftover {
  const message = `Handed over from the ReplicaSet ${formerOwnerOf(pod)?.name}.`;
  const subject = subjectOf('Pod', pod.metadata);
  return { type: 'pod', state: 'undoable', subject, message, write: { type: 'hand-back', object: pod } };
}

function guard(object: Budget): Leftover {
  const subject = subjectOf('PodDisruptionBudget', object.metadata);
  return { type: 'guard', state: 'undoable', subject, message: 'A guard.', write: { type: 'lift-guard', object } };
}

function surge({ namespace, workload, knobs }: Surge): Leftover {
  const raises = knobs.map(
    ({ target, field, baseline, peak }) =>
      `${pathOfKnob(target.kind, field).at(-1)} from ${baseline ?? 'unset'} to ${peak}`,
  );
  const subject = subjectOf(workload.kind, { namespace, name: workload.name });
  return { type: 'surge', state: 'undoable', subject, message: `Raised: ${raises.join(', ')}.` };
}

function markedNode(node: Node): Leftover {
  const { cordon, taint, excluded } = marksOn(node);
  const marks = [cordon && 'cordon', taint && 'taint', excluded && 'load balancer exclusion', 'mark'].filter(Boolean);
  const foreign = node.spec.unschedulable && !cordon ? " Its cordon is someone else's, and stays." : '';
  return {
    type: 'node',
    state: 'undoable',
    subject: subjectOf('Node', node.metadata),
    message: `presurge's ${marks.join(', ')}.${foreign}`,
    write: { type: 'mark-node', object: node, marks: {} },
  };
}

function keptFor(workflow: Workflow | undefined, leftover: Leftover): Leftover {
  if (!workflow) return leftover;
  const held = kept(leftover, `Its workflow ${workflow.id} is ${stateOf(workflow)}.`);
  return hasEnded(workflow) ? { ...held, fix: `presurge abort ${workflow.id}` } : held;
}

function kept({ type, subject, message }: Leftover, why: string): Leftover {
  return { type, state: 'kept', subject, message: `${message} ${why}` };
}
