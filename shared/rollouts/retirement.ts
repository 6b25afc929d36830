/** ReplicaSets that Argo is done with, but has yet to scale down. */
import type { ReplicaSet } from '../objects/types.js';
import { knobsOf, sizesAt } from './sizing.js';
import { isRouted, roleOf } from './state.js';
import type { Rollout } from './types.js';

export function isOnItsWayOut(rollout: Rollout, replicaSet: ReplicaSet): boolean {
  return sizesAt(rollout, [replicaSet], knobsOf(rollout)).get(replicaSet.metadata.uid) === 0;
}

/** Where the stable set shrank for the canary, an aborted canary keeps its traffic until that has grown back. */
export function standsInForStable(rollout: Rollout, replicaSet: ReplicaSet): boolean {
  const canary = rollout.spec.strategy?.canary;
  if (!canary || roleOf(rollout, replicaSet) !== 'aborted' || (isRouted(rollout) && !canary.dynamicStableScale))
    return false;
  const stable = (rollout.status?.availableReplicas ?? 0) - (replicaSet.status?.availableReplicas ?? 0);
  return stable < knobsOf(rollout).replicas;
}
