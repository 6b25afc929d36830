import type { ReplicaSet } from '../objects/types.js';
import { fixedPreviewOf } from './sizing.js';
import { haltOf, isUpdating, roleOf } from './state.js';
import { canaryScaleOf, stepsReached } from './steps.js';
import type { Rollout } from './types.js';

/** Why raising this Rollout would do nothing or do harm, whichever ReplicaSet is to grow. */
export function rolloutObstacle(rollout: Rollout): string | undefined {
  const halt = haltOf(rollout);
  if (halt === 'paused') return 'The Rollout is paused (spec.paused), so Argo starts no pod until it is resumed.';
  if (halt === 'inconclusive') return 'The Rollout is halted by an inconclusive analysis, so Argo starts no pod.';
  if (rollout.status?.abort && rollout.spec.strategy?.canary?.dynamicStableScale) {
    return 'The update was aborted under dynamicStableScale, so a higher count would start pods of the aborted version.';
  }
  if (rollout.spec.progressDeadlineAbort && isProgressTimed(rollout)) {
    return 'The update is progressing under progressDeadlineAbort, so an extra pod that is slow to start could abort it.';
  }
  return undefined;
}

/** Why no raise makes this ReplicaSet grow. */
export function replicaSetObstacle(rollout: Rollout, replicaSet: ReplicaSet): string | undefined {
  const role = roleOf(rollout, replicaSet);
  const { name } = replicaSet.metadata;
  if (role === 'old') return `ReplicaSet ${name} is an old revision, which Argo only scales down.`;
  if (role === 'aborted') return `ReplicaSet ${name} runs the aborted version, which gets no new pods.`;
  const preview = fixedPreviewOf(rollout);
  if (role === 'preview' && preview !== undefined) {
    return `The preview is fixed at ${preview} by previewReplicaCount, whatever the Rollout's count.`;
  }
  const pinned = canaryScaleOf(rollout)?.replicas;
  if (role === 'canary' && pinned !== undefined && !rollout.spec.strategy?.canary?.dynamicStableScale) {
    return `The canary is pinned at ${pinned} by setCanaryScale, whatever the Rollout's count.`;
  }
  return undefined;
}

/** Argo stops the progress deadline's clock during a pause, an analysis step or an experiment step. */
function isProgressTimed(rollout: Rollout): boolean {
  const { spec, status } = rollout;
  if (!isUpdating(rollout) || status?.abort || spec.paused || status?.pauseConditions?.length) return false;
  const step = stepsReached(rollout).at(-1);
  return !(step?.pause || step?.analysis || step?.experiment);
}
