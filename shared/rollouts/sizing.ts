import { resolveAmount } from '../objects/amounts.js';
import type { ReplicaSet } from '../objects/types.js';
import { haltOf, hashOf, isRouted, isUpdating, maxSurgeOf } from './state.js';
import { canaryScaleOf, fullWeightOf, sizingWeightOf } from './steps.js';
import type { Rollout } from './types.js';

/** What presurge may turn on a Rollout: `spec.replicas` and the canary strategy's `minPodsPerReplicaSet`. */
export interface Knobs {
  replicas: number;
  minPods?: number;
}

/** The sizes of the two ReplicaSets that Argo keeps. Outside an update there is only the newest. */
export interface Split {
  newest: number;
  stable: number;
}

/** From 1.10 Argo caps `minPodsPerReplicaSet` at `spec.replicas`. A Rollout does not show which release runs it. */
export const ARGO_RELEASES = ['before-1.10', 'from-1.10'] as const;
export type ArgoRelease = (typeof ARGO_RELEASES)[number];

export function knobsOf({ spec }: Rollout): Knobs {
  const replicas = spec.replicas ?? 1;
  const minPods = spec.strategy?.canary?.minPodsPerReplicaSet;
  return minPods === undefined ? { replicas } : { replicas, minPods };
}

/** The size, by UID, that Argo settles each of these ReplicaSets on, in the Rollout's present state. */
export function sizesAt(rollout: Rollout, replicaSets: ReplicaSet[], knobs: Knobs): Map<string, number> {
  const split = splitAt(rollout, knobs, 'from-1.10');
  const sizeOf = (replicaSet: ReplicaSet): number => {
    if (haltOf(rollout)) return replicaSet.spec.replicas ?? 1;
    const side = sideOf(rollout, replicaSet);
    return side ? split[side] : 0;
  };
  return new Map(replicaSets.map((replicaSet) => [replicaSet.metadata.uid, sizeOf(replicaSet)]));
}

export function sideOf({ status }: Rollout, replicaSet: ReplicaSet): keyof Split | undefined {
  const hash = hashOf(replicaSet);
  if (!hash) return undefined;
  if (hash === status?.currentPodHash) return 'newest';
  return hash === status?.stableRS ? 'stable' : undefined;
}

export function splitAt(rollout: Rollout, knobs: Knobs, release: ArgoRelease): Split {
  const minPods = isRouted(rollout) ? (knobs.minPods ?? 0) : 0;
  const floor = release === 'from-1.10' ? Math.min(minPods, knobs.replicas) : minPods;
  if (!isUpdating(rollout)) return { newest: lift(knobs.replicas, floor), stable: 0 };
  if (rollout.spec.strategy?.blueGreen) return blueGreenSplit(rollout, knobs.replicas);
  return isRouted(rollout) ? routedSplit(rollout, knobs.replicas, floor) : basicSplit(rollout, knobs.replicas);
}

/** The `previewReplicaCount`, for as long as it holds the preview at that size. */
export function fixedPreviewOf({ spec, status }: Rollout): number | undefined {
  const promoted = status?.promoteFull || status?.blueGreen?.activeSelector === status?.currentPodHash;
  const paused = spec.paused || Boolean(status?.pauseConditions?.length);
  const scalingUp = status?.blueGreen?.scaleUpPreviewCheckPoint && !paused;
  return promoted || scalingUp ? undefined : spec.strategy?.blueGreen?.previewReplicaCount;
}

function lift(size: number, floor: number): number {
  return size === 0 ? 0 : Math.max(size, floor);
}

function blueGreenSplit(rollout: Rollout, replicas: number): Split {
  const dropped = rollout.status?.abort && rollout.spec.strategy?.blueGreen?.abortScaleDownDelaySeconds !== 0;
  return { newest: dropped ? 0 : (fixedPreviewOf(rollout) ?? replicas), stable: replicas };
}

function routedSplit(rollout: Rollout, replicas: number, floor: number): Split {
  const full = fullWeightOf(rollout);
  const podsFor = (share: number): number => Math.ceil((share * replicas) / full);
  const weight = sizingWeightOf(rollout);
  const pinned = canaryScaleOf(rollout)?.replicas;
  if (!rollout.spec.strategy?.canary?.dynamicStableScale) {
    return { newest: pinned ?? lift(podsFor(weight), floor), stable: replicas };
  }
  const stableWeight = Math.max(full - weight, rollout.status?.canary?.weights?.stable.weight ?? 0);
  return { newest: lift(pinned ?? podsFor(weight), floor), stable: lift(podsFor(stableWeight), floor) };
}

/** Without a router the pods are the weights, so Argo takes the split whose share is nearest, the first on a draw. */
function basicSplit(rollout: Rollout, replicas: number): Split {
  if (replicas === 0) return { newest: 0, stable: 0 };
  const weight = sizingWeightOf(rollout);
  const maySurge = resolveAmount(maxSurgeOf(rollout), replicas, 'up') > 0;
  const miss = ({ newest, stable }: Split): number => Math.abs((newest * 100) / (newest + stable) - weight);
  const [nearest] = basicCandidates(replicas, weight, maySurge).sort((a, b) => miss(a) - miss(b));
  return nearest ?? { newest: 0, stable: replicas };
}

function basicCandidates(replicas: number, weight: number, maySurge: boolean): Split[] {
  const high = Math.ceil((replicas * weight) / 100);
  const low = Math.floor((replicas * weight) / 100);
  const mayEmpty = weight === 0 || weight === 100 || (replicas === 1 && !maySurge);
  // The order of the floating-point operations decides what counts as a half, so it is Argo's.
  const mayRoundDown = (total: number): boolean => (total * (weight / 100)) % 1 !== 0.5 && (low > 0 || mayEmpty);
  const candidates = [
    { newest: high, total: replicas, allowed: high < replicas || mayEmpty },
    { newest: low, total: replicas, allowed: mayRoundDown(replicas) },
    { newest: high, total: replicas + 1, allowed: maySurge },
    { newest: low, total: replicas + 1, allowed: maySurge && mayRoundDown(replicas + 1) },
  ];
  return candidates.filter(({ allowed }) => allowed).map(({ newest, total }) => ({ newest, stable: total - newest }));
}
