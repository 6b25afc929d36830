import { CORDON_MARK, EXCLUDE_LABEL, EXCLUDED_BY_US, LEAVING_TAINT, WORKFLOW_MARK } from '../contract/names.js';
import { bootIdOf, isCordonedByUs } from '../objects/nodes.js';
import type { Node } from '../objects/types.js';
import type { Marks } from './actions.js';
import type { Departure } from './departure.js';

export function marksOn(node: Node): Marks {
  return {
    workflow: node.metadata.annotations?.[WORKFLOW_MARK],
    cordon: isCordonedByUs(node),
    taint: node.spec.taints?.find(({ key }) => key === LEAVING_TAINT)?.effect as Marks['taint'],
    excluded: node.metadata.labels?.[EXCLUDE_LABEL] === EXCLUDED_BY_US,
  };
}

export function wasUncordonedByHand(node: Node): boolean {
  return !node.spec.unschedulable && node.metadata.annotations?.[CORDON_MARK] !== undefined;
}

export function marksFor({ workflow, intent, mode, status, underway }: Departure, node: Node): Marks {
  const present = marksOn(node);
  if (mode === 'observing') return present;
  if (!intent || status.ending?.state === 'aborted' || intent.upgrade?.isNew) return {};
  const marked = { workflow: workflow.id };
  if (intent.response === 'hold') return { ...present, ...marked, taint: undefined };
  if (mode === 'held' || mode === 'guarding' || (mode === 'undoing' && status.state !== 'running')) {
    // Only an upgrade closes nodes that still wait. Other waiting nodes may be most of the cluster.
    return {
      ...present,
      ...marked,
      taint: underway ? 'NoSchedule' : mode === 'undoing' ? undefined : 'PreferNoSchedule',
    };
  }
  // Pods that stay after planned work has failed must get their traffic back.
  const isStaying = status.ending?.state === 'stuck' && intent.deadline === undefined;
  const excluded = (present.excluded || status.excludedAt !== undefined) && !isStaying;
  if (intent.response === 'drain') return { ...marked, cordon: true, excluded };
  // The cordon of a drain whose record has expired outlasts a lighter response.
  const isParked = workflow.request.notices.some(({ trigger, withdrawnAt }) => trigger === 'leftover' && !withdrawnAt);
  return { ...(isParked && present), ...marked, taint: intent.response === 'protect' ? 'NoSchedule' : undefined };
}

/** The merge patch that gives the node these marks and touches nobody else's. Undefined if it has them. */
export function patchForMarks(node: Node, marks: Marks): object | undefined {
  const present = marksOn(node);
  const { annotations: noted, labels: labelled, resourceVersion } = node.metadata;
  const annotations: Record<string, string | null> = {};
  const labels: Record<string, string | null> = {};
  const spec: Record<string, unknown> = {};
  if (marks.workflow !== present.workflow) annotations[WORKFLOW_MARK] = marks.workflow ?? null;
  if (marks.cordon && !node.spec.unschedulable) {
    spec.unschedulable = true;
    annotations[CORDON_MARK] = bootIdOf(node);
  } else if (noted?.[CORDON_MARK] !== undefined && !(marks.cordon && present.cordon)) {
    annotations[CORDON_MARK] = null;
    if (present.cordon) spec.unschedulable = null;
  }
  if (marks.taint !== present.taint) {
    const others = node.spec.taints?.filter(({ key }) => key !== LEAVING_TAINT) ?? [];
    spec.taints = marks.taint ? [...others, { key: LEAVING_TAINT, effect: marks.taint }] : others;
  }
  if (marks.excluded && labelled?.[EXCLUDE_LABEL] === undefined) labels[EXCLUDE_LABEL] = EXCLUDED_BY_US;
  if (!marks.excluded && present.excluded) labels[EXCLUDE_LABEL] = null;
  const isNeeded = [annotations, labels, spec].some((part) => Object.keys(part).length > 0);
  return isNeeded ? { metadata: { resourceVersion, annotations, labels }, spec } : undefined;
}

/** Whether replacements could still land on a node that these marks would close. */
export function isYetToClose(node: Node, marks: Marks): boolean {
  if (node.spec.unschedulable) return false;
  return marks.cordon === true || (marks.taint === 'NoSchedule' && marksOn(node).taint !== 'NoSchedule');
}
