/** How far an upgrade is. EKS takes its nodes in random order and says nothing, so presurge has to find out. */
import { WORKFLOW_MARK } from '../contract/names.js';
import { isCordonedByUs, isNodeReady, NODEGROUP_LABEL } from '../objects/nodes.js';
import { controllerOf } from '../objects/owners.js';
import { isTerminating, wasEvicted } from '../objects/pods.js';
import { type Departure, podsToMove } from './departure.js';
import type { Pass } from './pass.js';

interface Progress {
  underway: boolean;
  oldNodes: number;
}

/** Notes how far each upgrade is, and which waiting nodes have lost a pod to someone else. */
export function followUpgrades(pass: Pass, departures: Departure[]): void {
  const upgrading = departures.filter(
    ({ intent, mode }) => intent?.upgrade && !intent.upgrade.isNew && mode !== 'undoing' && mode !== 'observing',
  );
  if (upgrading.length === 0 || pass.lacks({ kind: 'Node' })) return;
  const oldNames = new Set(upgrading.map(({ workflow }) => workflow.node.name));
  const groups = new Map<string, Progress>();
  for (const departure of upgrading) {
    const { nodegroup = '', updateId } = departure.intent?.upgrade ?? {};
    const progress = groups.get(nodegroup) ?? progressOf(pass, nodegroup, oldNames);
    groups.set(nodegroup, progress);
    departure.underway = updateId !== undefined && progress.underway;
    if (!pass.lacks({ kind: 'Pod', node: departure.workflow.node.name })) noteChanges(pass, departure, progress);
  }
}

function progressOf(pass: Pass, nodegroup: string, oldNames: Set<string>): Progress {
  const nodes = pass.inventory.all('Node').filter(({ metadata }) => metadata.labels?.[NODEGROUP_LABEL] === nodegroup);
  const hasNewNode = nodes.some(
    (node) => !oldNames.has(node.metadata.name) && !node.spec.unschedulable && isNodeReady(node),
  );
  const waiting = nodes.filter(({ metadata }) => oldNames.has(metadata.name));
  return {
    // Under MINIMAL no new node comes first.
    underway: hasNewNode || waiting.every((node) => node.spec.unschedulable) || waiting.some(isCordonedByUs),
    oldNodes: nodes.filter(({ metadata }) => metadata.annotations?.[WORKFLOW_MARK] !== undefined).length,
  };
}

function noteChanges(pass: Pass, departure: Departure, { oldNodes }: Progress): void {
  const { status, node } = departure;
  const pods = podsToMove(pass, departure).filter(
    (pod) => !pass.isStopping(pod) && controllerOf(pod)?.kind !== 'Job',
  ).length;
  const before = status.upgrade ?? { pods, promoted: false, oldNodes, removals: [0, 0] };
  // A pod that is seen to stop for another reason, as in a rollout, says nothing about EKS.
  const stopping = podsToMove(pass, departure).filter(isTerminating);
  const isExplained = stopping.length > 0 && !stopping.some(wasEvicted);
  const isBeingDrained =
    status.state !== 'running' && node?.spec.unschedulable === true && pods < before.pods && !isExplained;
  status.upgrade = {
    pods,
    promoted: before.promoted || isBeingDrained,
    oldNodes,
    removals: oldNodes < before.oldNodes ? [before.removals[1], pass.now] : before.removals,
  };
}
