import { GUARD_LABEL } from '../contract/names.js';
import { resolveAmount } from '../objects/amounts.js';
import type { Budget } from '../objects/types.js';

export function isGuard(budget: Budget): boolean {
  return budget.metadata.labels?.[GUARD_LABEL] !== undefined;
}

/** Every form but an integer `minAvailable` is measured against the replica counts of the pods' controllers. */
export function followsCount({ spec }: Budget): boolean {
  return typeof spec.minAvailable !== 'number';
}

/** The disruption controller's sum. `expected` is the controllers' replicas, or the selected pods for an integer. */
export function allowedAt({ minAvailable, maxUnavailable }: Budget['spec'], healthy: number, expected: number): number {
  if (expected === 0) return 0;
  if (maxUnavailable !== undefined) {
    return Math.max(0, healthy - Math.max(0, expected - resolveAmount(maxUnavailable, expected, 'up')));
  }
  return minAvailable === undefined ? 0 : Math.max(0, healthy - resolveAmount(minAvailable, expected, 'up'));
}

/** What the budget would allow with every pod healthy, and `extra` more that do, or do not, raise the count. */
export function allowedWhenWhole(budget: Budget, count: number, extra = 0, raisesCount = false): number {
  const whole = Math.max(budget.status?.expectedPods ?? 0, count);
  return allowedAt(budget.spec, whole + extra, whole + (raisesCount ? extra : 0));
}

/** The fewest extra pods at which one eviction passes, if `limit` or fewer do it. */
export function extraNeeded(budget: Budget, count: number, raisesCount: boolean, limit: number): number | undefined {
  return leastUpTo(limit, (extra) => allowedWhenWhole(budget, count, extra, raisesCount) > 0);
}

/** The least rise of the count at which the budget requires every pod that it has now, if `limit` or less does it. */
export function raiseThatCloses(budget: Budget, count: number, raisedBy: number, limit: number): number | undefined {
  const whole = Math.max((budget.status?.expectedPods ?? 0) - raisedBy, count);
  return leastUpTo(limit, (raise) => allowedAt(budget.spec, whole, whole + raise) === 0);
}

function leastUpTo(limit: number, suffices: (pods: number) => boolean): number | undefined {
  for (let pods = 1; pods <= limit; pods++) if (suffices(pods)) return pods;
  return undefined;
}

/** The API server refuses every eviction while the status is behind the spec. */
export function allowedNow({ metadata, status }: Budget): number {
  return (status?.observedGeneration ?? 0) < (metadata.generation ?? 0) ? 0 : (status?.disruptionsAllowed ?? 0);
}

/** False while the budget has pods to spare, and only its status has yet to catch up with an eviction. */
export function isExhausted({ status }: Budget): boolean {
  return (status?.currentHealthy ?? 0) <= (status?.desiredHealthy ?? 0) || !status?.expectedPods;
}

/** An unready pod uses no budget while the rest are healthy enough. */
export function admitsUnready(budget: Budget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  return (
    budget.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
    (desiredHealthy > 0 && currentHealthy >= desiredHealthy) ||
    allowedNow(budget) > 0
  );
}

export function syncFailureOf({ status }: Budget): string | undefined {
  return status?.conditions?.find(({ reason }) => reason === 'SyncFailed')?.message;
}

export function describeRule({ metadata, spec }: Budget): string {
  const field = (['maxUnavailable', 'minAvailable'] as const).find((name) => spec[name] !== undefined);
  return `budget ${metadata.name} (${field ? `${field}: ${spec[field]}` : 'neither limit set'})`;
}

export function describeStanding(budget: Budget): string {
  const { currentHealthy = 0, desiredHealthy = 0, disruptedPods = {} } = budget.status ?? {};
  const standing = `${describeRule(budget)} has ${currentHealthy} healthy and requires ${desiredHealthy}`;
  // If the controller missed a StatefulSet's pod going, it takes the successor of the same name for that pod.
  const [evicted] = Object.keys(disruptedPods);
  return evicted ? `${standing}, not counting ${evicted} for up to two minutes after its eviction` : standing;
}
