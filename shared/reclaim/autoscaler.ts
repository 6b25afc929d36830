/** What keeps an autoscaler from removing a node. Nothing forces a reclaimed node out, so `reclaim` keeps to it too. */
import { allowedNow, describeRule } from '../budgets/arithmetic.js';
import { HOUR } from '../objects/durations.js';
import type { Budget, Node, Pod } from '../objects/types.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { DO_NOT_DISRUPT, SAFE_TO_EVICT } from '../workloads/restraints.js';

export const LOCAL_VOLUMES = `${SAFE_TO_EVICT}-local-volumes`;
const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';

export function pinOn({ metadata }: Node): Verdict | undefined {
  const key = [SCALE_DOWN_DISABLED, DO_NOT_DISRUPT].find((each) => metadata.annotations?.[each] === 'true');
  return key === undefined ? undefined : verdict('scale-down-disabled', `The node is annotated ${key}: "true".`);
}

/** The rules that are stricter than a drain's. */
export function objectionsTo(pod: Pod, budgets: Budget[], now: number): Verdict[] {
  return [localStorageOf(pod), systemPod(pod, budgets, now), budgetPin(budgets)].filter(
    (objection) => objection !== undefined,
  );
}

export function localVolumesOf({ spec }: Pod): string[] {
  const local = spec.volumes?.filter(
    ({ hostPath, emptyDir }) => hostPath || (emptyDir && emptyDir.medium !== 'Memory'),
  );
  return local?.map(({ name }) => name) ?? [];
}

export function localStorageOf(pod: Pod): Verdict | undefined {
  // cluster-autoscaler does not trim the names.
  const listed = pod.metadata.annotations?.[LOCAL_VOLUMES]?.split(',') ?? [];
  const unlisted = localVolumesOf(pod).filter((name) => !listed.includes(name));
  if (unlisted.length === 0 || isSafeToEvict(pod)) return undefined;
  return verdict('local-storage', `Local storage in ${unlisted.join(' and ')}.`);
}

function systemPod(pod: Pod, budgets: Budget[], now: number): Verdict | undefined {
  const { namespace, creationTimestamp = '' } = pod.metadata;
  const isYoung = now - Date.parse(creationTimestamp) < HOUR;
  if (namespace !== 'kube-system' || budgets.length > 0 || !isYoung || isSafeToEvict(pod)) return undefined;
  return verdict('system-pod', 'It has no budget and is less than an hour old.');
}
function budgetPin(budgets: Budget[]): Verdict | undefined {
  const budget = budgets.find((each) => allowedNow(each) === 0);
  return budget && verdict('pinned-by-budget', `The ${describeRule(budget)} allows no eviction.`);
}

function isSafeToEvict({ metadata }: Pod): boolean {
  return metadata.annotations?.[SAFE_TO_EVICT] === 'true';
}
