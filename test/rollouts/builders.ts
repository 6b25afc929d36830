export function rollout(replicas, strategy, status = {}, spec = {}): any {
  return {
    metadata: { name: 'web', uid: 'web', resourceVersion: '1' },
    spec: { replicas, strategy, ...spec },
    status: { stableRS: 'stable', currentPodHash: 'newest', ...status },
  };
}

/** A canary waiting at a pause after `steps`. */
export function canaryAfter(replicas, steps, canary = {}, status = {}, spec = {}) {
  const strategy = { canary: { steps: [...steps, { pause: {} }], ...canary } };
  return rollout(replicas, strategy, { currentStepIndex: steps.length, ...status }, spec);
}

export function basic(replicas, weight, canary = {}, status = {}, spec = {}) {
  return canaryAfter(replicas, [{ setWeight: weight }], canary, status, spec);
}

export function routed(replicas, weight, canary = {}, status = {}, spec = {}) {
  return basic(replicas, weight, { trafficRouting: {}, ...canary }, status, spec);
}

export function pinned(replicas, pods, canary = {}, status = {}) {
  return canaryAfter(replicas, [{ setCanaryScale: { replicas: pods } }], { trafficRouting: {}, ...canary }, status);
}

export function blueGreen(replicas, strategy = {}, status = {}, spec = {}) {
  return rollout(replicas, { blueGreen: strategy }, { blueGreen: { activeSelector: 'stable' }, ...status }, spec);
}

/** A ReplicaSet whose name, UID and hash are all `hash`. */
export function replicaSet(hash, replicas = 7): any {
  const labels = { 'rollouts-pod-template-hash': hash };
  return { metadata: { name: hash, uid: hash, resourceVersion: '1', labels }, spec: { replicas } };
}

export const PROMOTED = { stableRS: 'newest' };
export const ABORTED = { abort: true, currentStepIndex: 0 };
export const INCONCLUSIVE = { pauseConditions: [{ reason: 'InconclusiveAnalysisRun' }] };
export const DYNAMIC = { dynamicStableScale: true };
export const SETS = [replicaSet('newest'), replicaSet('stable'), replicaSet('old')];
