import type { KubeObject } from '../objects/types.js';
import type { Amount } from '../policy/policy.js';

export interface CanaryScale {
  replicas?: number;
  weight?: number;
  matchTrafficWeight?: boolean;
}

export interface CanaryStep {
  setWeight?: number;
  setCanaryScale?: CanaryScale;
  pause?: object;
  analysis?: object;
  experiment?: object;
}

export interface CanaryStrategy {
  steps?: CanaryStep[];
  maxSurge?: Amount;
  trafficRouting?: { maxTrafficWeight?: number };
  dynamicStableScale?: boolean;
  minPodsPerReplicaSet?: number;
  abortScaleDownDelaySeconds?: number;
}

export interface BlueGreenStrategy {
  previewReplicaCount?: number;
  abortScaleDownDelaySeconds?: number;
}

export interface RolloutStatus {
  /** The template hash of the newest ReplicaSet. */
  currentPodHash?: string;
  /** The template hash of the last fully promoted ReplicaSet. */
  stableRS?: string;
  currentStepIndex?: number;
  availableReplicas?: number;
  abort?: boolean;
  promoteFull?: boolean;
  pauseConditions?: { reason: string }[];
  canary?: { weights?: { stable: { weight: number } } };
  blueGreen?: { activeSelector?: string; scaleUpPreviewCheckPoint?: boolean };
}

/** An Argo Rollout, as far as the sizes of its ReplicaSets depend on it. */
export interface Rollout extends KubeObject {
  spec: {
    replicas?: number;
    paused?: boolean;
    progressDeadlineAbort?: boolean;
    strategy?: { canary?: CanaryStrategy; blueGreen?: BlueGreenStrategy };
  };
  status?: RolloutStatus;
}
