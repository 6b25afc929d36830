import { resolveAmount } from '../objects/amounts.js';
import type { ReplicaSet } from '../objects/types.js';
import type { Amount } from '../policy/policy.js';
import type { Rollout } from './types.js';

export const ROLLOUT_HASH_LABEL = 'rollouts-pod-template-hash';

const DEFAULT_MAX_SURGE = '25%';

export type Role = 'stable' | 'canary' | 'active' | 'preview' | 'aborted' | 'old';

export function isRouted(rollout: Rollout): boolean {
  return rollout.spec.strategy?.canary?.trafficRouting !== undefined;
}

/** Whether a newer template stands beside the stable one, be it progressing, paused or aborted. */
export function isUpdating({ status }: Rollout): boolean {
  return Boolean(status?.stableRS) && status?.stableRS !== status?.currentPodHash;
}

/** A halted canary Rollout resizes none of its ReplicaSets, even when fully promoted. */
export function haltOf({ spec, status }: Rollout): 'paused' | 'inconclusive' | undefined {
  if (!spec.strategy?.canary) return undefined;
  if (spec.paused) return 'paused';
  return status?.pauseConditions?.some(({ reason }) => reason === 'InconclusiveAnalysisRun')
    ? 'inconclusive'
    : undefined;
}

export function hashOf(replicaSet: ReplicaSet): string {
  return replicaSet.metadata.labels?.[ROLLOUT_HASH_LABEL] ?? '';
}

/** A blue-green set is `stable` only after it has lost the active Service and is kept for a rollback. */
export function roleOf(rollout: Rollout, replicaSet: ReplicaSet): Role {
  const { spec, status } = rollout;
  const hash = hashOf(replicaSet);
  const blueGreen = spec.strategy?.blueGreen;
  if (!hash) return 'old';
  if (blueGreen && hash === status?.blueGreen?.activeSelector) return 'active';
  if (hash === status?.stableRS) return 'stable';
  if (hash !== status?.currentPodHash) return 'old';
  if (!isUpdating(rollout)) return blueGreen ? 'active' : 'stable';
  if (status.abort) return 'aborted';
  return blueGreen ? 'preview' : 'canary';
}

/**
 * With traffic routing Argo ignores `maxSurge` and runs the canary on top of the stable pods,
 * so a zero there does not say that pods must not overlap.
 */
export function maxSurgeOf(rollout: Rollout): Amount {
  const own = rollout.spec.strategy?.canary?.maxSurge ?? DEFAULT_MAX_SURGE;
  return isRouted(rollout) && resolveAmount(own, 1, 'up') === 0 ? DEFAULT_MAX_SURGE : own;
}
