import type { ReplicaSet } from '../objects/types.js';
import { replicaSetObstacle, rolloutObstacle } from './obstacles.js';
import { ARGO_RELEASES, type Knobs, type Split, sideOf, splitAt } from './sizing.js';
import { isRouted } from './state.js';
import { fullWeightOf, sizingWeightOf } from './steps.js';
import type { Rollout } from './types.js';

/** `exact` says that the knobs start no pod but those asked for, anywhere in the Rollout. */
export type Raise = { knobs: Knobs; exact: boolean } | { obstacle: string };

/**
 * The cheapest knobs that give each ReplicaSet in `extra` (by UID) that many more pods than at `baseline`,
 * and shrink none, on every Argo release. The Rollout's own knobs are not read: they may be raised already.
 */
export function findRaise(
  rollout: Rollout,
  replicaSets: ReplicaSet[],
  baseline: Knobs,
  extra: Map<string, number>,
): Raise {
  const growing = replicaSets.filter(({ metadata }) => (extra.get(metadata.uid) ?? 0) > 0);
  if (growing.length === 0) return { knobs: baseline, exact: true };
  const obstacle = rolloutObstacle(rollout) ?? growing.map((set) => replicaSetObstacle(rollout, set)).find(Boolean);
  if (obstacle) return { obstacle };
  const wanted: Split = { newest: 0, stable: 0 };
  for (const replicaSet of growing) {
    const side = sideOf(rollout, replicaSet);
    if (side) wanted[side] += extra.get(replicaSet.metadata.uid) ?? 0;
  }
  return cheapestRaise(rollout, baseline, wanted) ?? { obstacle: outOfReach(rollout, baseline, wanted) };
}

function cheapestRaise(rollout: Rollout, baseline: Knobs, wanted: Split): Raise | undefined {
  let cheapest: Raise | undefined;
  let affordable = Math.max(2 * (wanted.newest + wanted.stable), slackOf(baseline));
  for (const knobs of candidates(rollout, baseline, wanted)) {
    const needless = needlessPods(rollout, baseline, knobs, wanted);
    if (needless === 0) return { knobs, exact: true };
    if (needless > affordable) continue;
    cheapest = { knobs, exact: false };
    affordable = needless - 1;
  }
  return cheapest;
}

/** How far rounding may push a raise past what was asked for. */
function slackOf(baseline: Knobs): number {
  return Math.max(2, Math.ceil(baseline.replicas / 2));
}

function highestCount(baseline: Knobs, wanted: Split): number {
  return baseline.replicas + Math.max(wanted.newest, wanted.stable) + slackOf(baseline);
}

/** In order of preference among equals: the count alone comes first, because it needs only `/scale`. */
function* candidates(rollout: Rollout, baseline: Knobs, wanted: Split): Generator<Knobs> {
  const floors = usefulFloors(rollout, baseline, wanted).map((minPods) => ({ minPods }));
  for (const floor of [baseline, ...floors]) {
    for (let replicas = baseline.replicas; replicas <= highestCount(baseline, wanted); replicas++) {
      yield { ...floor, replicas };
    }
  }
}

/** A higher `minPodsPerReplicaSet` helps only as the very size that a ReplicaSet is to reach. */
function usefulFloors(rollout: Rollout, baseline: Knobs, wanted: Split): number[] {
  if (!isRouted(rollout)) return [];
  const targets = ARGO_RELEASES.flatMap((release) => {
    const { newest, stable } = splitAt(rollout, baseline, release);
    return [newest + wanted.newest, stable + wanted.stable];
  });
  return [...new Set(targets)].filter((floor) => floor > (baseline.minPods ?? 0)).sort((a, b) => a - b);
}

/** Pods beyond those wanted, on the release where there are most. Infinite if a ReplicaSet falls short on any. */
function needlessPods(rollout: Rollout, baseline: Knobs, knobs: Knobs, wanted: Split): number {
  const counts = ARGO_RELEASES.map((release) => {
    const before = splitAt(rollout, baseline, release);
    const after = splitAt(rollout, knobs, release);
    const newest = after.newest - before.newest - wanted.newest;
    const stable = after.stable - before.stable - wanted.stable;
    return newest < 0 || stable < 0 ? Number.POSITIVE_INFINITY : newest + stable;
  });
  return Math.max(...counts);
}

function outOfReach(rollout: Rollout, baseline: Knobs, wanted: Split): string {
  return (
    `At a canary weight of ${sizingWeightOf(rollout)} in ${fullWeightOf(rollout)}, no count from ` +
    `${baseline.replicas} to ${highestCount(baseline, wanted)} adds ${wanted.newest} canary and ` +
    `${wanted.stable} stable pods without too many needless ones.`
  );
}
