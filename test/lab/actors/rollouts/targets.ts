// What the stand-in controller aims for. It shares nothing with the product, so that each can catch the other out.

export const HASH_LABEL = 'rollouts-pod-template-hash';
export const INCONCLUSIVE = 'InconclusiveAnalysisRun';

export function isHalted({ spec }, status): boolean {
  const inconclusive = status.pauseConditions?.some(({ reason }) => reason === INCONCLUSIVE);
  return Boolean(spec.strategy.canary && (spec.paused || inconclusive));
}

export function isWhole(replicaSet, size = replicaSet.spec.replicas): boolean {
  const { replicas, availableReplicas = 0 } = replicaSet.status;
  return [replicaSet.spec.replicas, replicas, availableReplicas].every((count) => count === size);
}

/** Plays the steps up to the current one. */
export function playSteps(rollout, status) {
  const { steps = [], trafficRouting, abortScaleDownDelaySeconds } = rollout.spec.strategy.canary;
  const full = trafficRouting?.maxTrafficWeight ?? 100;
  if (status.abort && abortScaleDownDelaySeconds !== 0) return { full, traffic: 0, scale: {} };
  if (status.currentStepIndex >= steps.length) return { full, traffic: full, scale: {} };
  let traffic = 0;
  let scale: any = {};
  for (const step of steps.slice(0, status.currentStepIndex + 1)) {
    traffic = step.setWeight ?? traffic;
    scale = step.setCanaryScale ?? scale;
  }
  return { full, traffic: status.abort ? 0 : traffic, scale };
}

/** The sizes of the newest ReplicaSet and of the stable one, in that order. */
export function targetSizes(rollout, status) {
  const { replicas = 1, strategy } = rollout.spec;
  if (status.stableRS === status.currentPodHash) return [replicas, replicas];
  if (strategy.blueGreen) return [previewSize(strategy.blueGreen, status, replicas), replicas];
  const played = playSteps(rollout, status);
  if (strategy.canary.trafficRouting) return routedSizes(strategy.canary, played, status, replicas);
  return basicSizes(replicas, played.traffic, Number.parseInt(strategy.canary.maxSurge ?? '25', 10) > 0);
}

function previewSize(blueGreen, status, replicas) {
  if (status.abort && blueGreen.abortScaleDownDelaySeconds !== 0) return 0;
  return status.blueGreen?.scaleUpPreviewCheckPoint ? replicas : (blueGreen.previewReplicaCount ?? replicas);
}

function routedSizes(canary, { full, traffic, scale }, status, replicas) {
  const least = Math.min(canary.minPodsPerReplicaSet ?? 0, replicas);
  const atLeast = (pods) => pods && Math.max(pods, least);
  const share = (weight) => Math.ceil((replicas * weight) / full);
  const weight = scale.replicas === undefined ? (scale.weight ?? traffic) : 0;
  if (!canary.dynamicStableScale) return [scale.replicas ?? atLeast(share(weight)), replicas];
  const inForce = status.canary?.weights ?? { canary: { weight: 0 }, stable: { weight: full } };
  const newest = scale.replicas ?? share(status.abort ? inForce.canary.weight : weight);
  return [atLeast(newest), atLeast(Math.max(share(full - weight), share(inForce.stable.weight)))];
}

function basicSizes(replicas, weight, maySurge) {
  const exact = (replicas * weight) / 100;
  const mayBeEmpty = weight % 100 === 0 || (replicas === 1 && !maySurge);
  let best = { miss: Number.POSITIVE_INFINITY, sizes: [0, replicas] };
  for (const total of maySurge && replicas > 0 ? [replicas, replicas + 1] : [replicas]) {
    const tied = (total * (weight / 100)) % 1 === 0.5;
    const options: number[] = [];
    if (mayBeEmpty || Math.ceil(exact) < total) options.push(Math.ceil(exact));
    if (!tied && (mayBeEmpty || exact >= 1)) options.push(Math.floor(exact));
    for (const canary of options) {
      const miss = Math.abs((canary * 100) / total - weight);
      if (miss < best.miss) best = { miss, sizes: [canary, total - canary] };
    }
  }
  return best.sizes;
}
