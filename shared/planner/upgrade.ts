/** How far an upgrade is. EKS takes its nodes in random order and says nothing, so presurge has to find out. */
import { allowedNow } from '../budgets/arithmetic.js';
import { isNodeReady, NODEGROUP_LABEL } from '../objects/nodes.js';
import { controllerOf } from '../objects/owners.js';
import { isTerminating, wasEvicted } from '../objects/pods.js';
import type { Pod } from '../objects/types.js';
import { type Departure, podsToMove } from './departure.js';
import type { Pass } from './pass.js';

/** The part of `guards.limit` that is long enough for EKS to try an eviction again. */
const RETRY_SHARE = 1 / 12;

/** Notes how far each upgrade is, and which waiting nodes have lost a pod to someone else. */
export function followUpgrades(pass: Pass, departures: Departure[]): void {
  const upgrading = departures.filter(
    ({ intent, mode }) => intent?.upgrade && !intent.upgrade.isNew && mode !== 'undoing' && mode !== 'observing',
  );
  if (upgrading.length === 0 || pass.lacks({ kind: 'Node' })) return;
  const oldNames = new Set(upgrading.map(({ workflow }) => workflow.node.name));
  const groups = new Map<string, boolean>();
  for (const departure of upgrading) {
    const { nodegroup = '', updateId } = departure.intent?.upgrade ?? {};
    const underway = groups.get(nodegroup) ?? isUnderway(pass, nodegroup, oldNames);
    groups.set(nodegroup, underway);
    departure.underway = updateId !== undefined && underway;
    if (!pass.lacks({ kind: 'Pod', node: departure.workflow.node.name })) noteChanges(pass, departure);
  }
}

/**
 * EKS fails an update after 15 minutes on one node and does not say when it began. So guards stand aside for a
 * moment whenever their limit has passed since the earliest time at which it can have.
 */
export function isBreather(pass: Pass, departure: Departure): boolean {
  const { intent, policy } = departure;
  if (!intent?.upgrade || intent.upgrade.isNew) return false;
  const earliest = Math.max(intent.upgrade.at, untouchedAt(departure, pass.now) ?? 0);
  const period = policy.guards.limit * (1 + RETRY_SHARE);
  const cycleStart = earliest + Math.floor((pass.now - earliest) / period) * period;
  pass.reached(cycleStart + period);
  return pass.reached(cycleStart + policy.guards.limit);
}

/** A pod that could have been evicted for a while, and was not, shows that EKS had not begun on its node. */
function untouchedAt({ status: { upgrade }, policy }: Departure, seenAt: number): number | undefined {
  const lastRetry = seenAt - Math.ceil(policy.guards.limit * RETRY_SHARE);
  return upgrade?.openSince !== undefined && upgrade.openSince <= lastRetry ? lastRetry : upgrade?.untouchedAt;
}

function isUnderway(pass: Pass, nodegroup: string, oldNames: Set<string>): boolean {
  const nodes = pass.inventory.all('Node').filter(({ metadata }) => metadata.labels?.[NODEGROUP_LABEL] === nodegroup);
  const hasNewNode = nodes.some(
    (node) => !oldNames.has(node.metadata.name) && !node.spec.unschedulable && isNodeReady(node),
  );
  // Under MINIMAL no new node comes first.
  return hasNewNode || nodes.every((node) => node.spec.unschedulable || !oldNames.has(node.metadata.name));
}

function noteChanges(pass: Pass, departure: Departure): void {
  const { status, node } = departure;
  const all = podsToMove(pass, departure);
  const staying = all.filter((pod) => !pass.isStopping(pod) && controllerOf(pod)?.kind !== 'Job');
  const before = status.upgrade ?? { pods: staying.length, promoted: false };
  const hasLostAPod = staying.length < before.pods;
  // A pod that is seen to stop for another reason, as in a rollout, says nothing about EKS.
  const stopping = all.filter(isTerminating);
  const isExplained = stopping.length > 0 && !stopping.some(wasEvicted);
  const isBeingDrained = status.state !== 'running' && node?.spec.unschedulable === true && hasLostAPod && !isExplained;
  const noted = { ...before, pods: staying.length, promoted: before.promoted || isBeingDrained };
  const isUnread = pass.lacks(
    ...staying.map(({ metadata: { namespace } }) => ({ kind: 'PodDisruptionBudget' as const, namespace })),
  );
  const isOpen = isUnread ? before.openSince !== undefined : staying.some((pod) => isEvictable(pass, pod));
  const seenAt = status.seenAt < pass.snapshot.watchingSince ? status.seenAt : pass.now;
  status.upgrade =
    isOpen && !hasLostAPod
      ? { ...noted, openSince: before.openSince ?? pass.now }
      : { ...noted, openSince: undefined, untouchedAt: untouchedAt(departure, seenAt) };
}

function isEvictable(pass: Pass, pod: Pod): boolean {
  const [budget, another] = pass.inventory.budgetsOver(pod);
  return !budget || (!another && allowedNow(budget) > 0);
}
