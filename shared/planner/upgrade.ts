/** An upgrade's waiting nodes: EKS takes them in random order and says nothing, so presurge has to find out. */
import { allowedWhenWhole } from '../budgets/arithmetic.js';
import { WORKFLOW_MARK } from '../contract/names.js';
import { isCordonedByUs, isNodeReady, NODEGROUP_LABEL } from '../objects/nodes.js';
import { controllerOf } from '../objects/owners.js';
import { parseQuantity } from '../objects/quantities.js';
import type { Pod } from '../objects/types.js';
import { type Departure, podsToMove } from './departure.js';
import type { Front } from './front.js';
import { isBreather } from './guards.js';
import type { Pass } from './pass.js';
import { moveOf } from './shares.js';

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
  const isBeingDrained = status.state !== 'running' && node?.spec.unschedulable === true && pods < before.pods;
  status.upgrade = {
    pods,
    promoted: before.promoted || isBeingDrained,
    oldNodes,
    removals: oldNodes < before.oldNodes ? [before.removals[1], pass.now] : before.removals,
  };
}

/** A user's budget with room lets EKS evict before any surge, and no guard may overlap it. */
export function isExposed({ profile }: Front): boolean {
  return profile.budgets.some((budget) => allowedWhenWhole(budget, profile.count) > 0);
}

/**
 * Picks the groups that keep replacements running ahead of need, each for its pods on one waiting node. A spare
 * serves for whichever node EKS turns to. Exposed groups all get one. Of the guarded groups, one on each node does:
 * EKS's first eviction there then passes, which shows where it is.
 */
export function chooseStandby(pass: Pass, fronts: Front[]): Map<Front, Departure> {
  const chosen = new Map<Front, Departure>();
  const watched = new Set<Departure>();
  const candidates = fronts
    .filter(({ choice }) => choice.method !== 'evict')
    .map((front) => ({ front, waiting: waitingNodesOf(pass, front) }))
    .filter(({ waiting }) => waiting.length > 0)
    .map((each) => ({
      ...each,
      kept: each.waiting.find((departure) => moveOf(departure, each.front)?.receipt.current),
    }))
    .sort(
      (a, b) =>
        Number(!a.kept) - Number(!b.kept) ||
        Number(!isExposed(a.front)) - Number(!isExposed(b.front)) ||
        costOf(a.front) - costOf(b.front),
    );
  for (const { front, waiting, kept } of candidates) {
    const isNeeded = kept || isExposed(front) || waiting.some((departure) => !watched.has(departure));
    const departure = kept ?? waiting[0];
    if (!isNeeded || !departure) continue;
    chosen.set(front, departure);
    for (const each of waiting) watched.add(each);
  }
  return chosen;
}

/** The one with most of the group's pods first. */
function waitingNodesOf(pass: Pass, { present }: Front): Departure[] {
  const staying = (pods: Pod[]): number => pods.filter((pod) => !pass.isStopping(pod)).length;
  return [...present]
    .filter(
      ([departure, pods]) =>
        departure.mode === 'guarding' && departure.underway && staying(pods) > 0 && !isBreather(pass, departure),
    )
    .sort(([, a], [, b]) => staying(b) - staying(a))
    .map(([departure]) => departure);
}

function costOf({ profile: { members } }: Front): number {
  return members[0] ? cpuOf(members[0]) : 0;
}

export function cpuOf({ spec }: Pod): number {
  return spec.containers.reduce((sum, { resources }) => sum + parseQuantity(resources?.requests?.cpu ?? '0'), 0);
}
