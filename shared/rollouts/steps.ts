import { isRouted } from './state.js';
import type { CanaryScale, CanaryStep, Rollout } from './types.js';

export function fullWeightOf(rollout: Rollout): number {
  return rollout.spec.strategy?.canary?.trafficRouting?.maxTrafficWeight ?? 100;
}

/** The steps up to and including the current one; none once they are done or skipped. */
export function stepsReached({ spec, status }: Rollout): CanaryStep[] {
  const steps = spec.strategy?.canary?.steps ?? [];
  const index = status?.currentStepIndex ?? 0;
  return status?.promoteFull || index >= steps.length ? [] : steps.slice(0, index + 1);
}

/** The `setCanaryScale` in force. */
export function canaryScaleOf(rollout: Rollout): CanaryScale | undefined {
  const keptOnAbort = rollout.spec.strategy?.canary?.abortScaleDownDelaySeconds === 0;
  if (!isRouted(rollout) || (rollout.status?.abort && !keptOnAbort)) return undefined;
  const scale = stepsReached(rollout).findLast((step) => step.setCanaryScale)?.setCanaryScale;
  return scale?.matchTrafficWeight ? undefined : scale;
}

/** The weight that the canary is sized by, which `setCanaryScale` can part from its share of the traffic. */
export function sizingWeightOf(rollout: Rollout): number {
  const scale = canaryScaleOf(rollout);
  if (scale?.replicas !== undefined) return 0;
  if (scale?.weight !== undefined) return scale.weight;
  if (rollout.status?.abort) return 0;
  const steps = stepsReached(rollout);
  if (steps.length === 0) return fullWeightOf(rollout);
  return steps.findLast((step) => step.setWeight !== undefined)?.setWeight ?? 0;
}
