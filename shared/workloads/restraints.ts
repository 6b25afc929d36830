import { syncFailureOf } from '../budgets/arithmetic.js';
import { parseDuration } from '../objects/durations.js';
import type { Budget, Pod } from '../objects/types.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import type { Group } from './group.js';

export const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
export const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

/** Something that keeps a pod in place, whatever stands ready to replace it. Without `until`, no waiting lifts it. */
export interface Restraint {
  verdict: Verdict;
  until?: number;
}

export interface Circumstances {
  pod: Pod;
  group: Group;
  /** The user's budgets over the pod. */
  budgets: Budget[];
  /** When running Jobs have had their time. */
  jobsUntil: number;
  force: boolean;
  now: number;
}

type Rule = (circumstances: Circumstances) => Restraint | undefined;

const RULES: Rule[] = [overlappingBudgets, uncomputableBudget];
const UNLESS_FORCED: Rule[] = [doNotDisrupt, notSafeToEvict, noController, runningJob];

/** All that apply, the lasting ones first. */
export function restraintsOn(circumstances: Circumstances): Restraint[] {
  return [...RULES, ...(circumstances.force ? [] : UNLESS_FORCED)]
    .flatMap((rule) => rule(circumstances) ?? [])
    .filter(({ until }) => until === undefined || circumstances.now < until)
    .sort((a, b) => (b.until ?? Number.MAX_SAFE_INTEGER) - (a.until ?? Number.MAX_SAFE_INTEGER));
}

function overlappingBudgets({ pod, budgets }: Circumstances): Restraint | undefined {
  if (budgets.length < 2 || skipsBudgets(pod)) return undefined;
  const names = budgets.map(({ metadata }) => metadata.name).sort();
  return { verdict: verdict('budgets-overlap', `The budgets ${names.join(' and ')} all select ${pod.metadata.name}.`) };
}

function uncomputableBudget({ pod, budgets: [budget] }: Circumstances): Restraint | undefined {
  const failure = budget && syncFailureOf(budget);
  if (!failure || skipsBudgets(pod)) return undefined;
  return {
    verdict: verdict('budget-uncomputable', `The budget ${budget.metadata.name} cannot be computed: ${failure}`),
  };
}

/** Karpenter takes "true", or a duration from the pod's start, and ignores anything else. */
function doNotDisrupt({ pod }: Circumstances): Restraint | undefined {
  const value = pod.metadata.annotations?.[DO_NOT_DISRUPT];
  if (value === undefined) return undefined;
  const why = verdict('do-not-evict', `${pod.metadata.name} is annotated ${DO_NOT_DISRUPT}: "${value}".`);
  if (value === 'true') return { verdict: why };
  if (!/^(\d+(\.\d+)?(ms|s|m|h)){1,4}$/.test(value) || value.length > 12) return undefined;
  const startedAt = Date.parse(pod.status?.startTime ?? pod.metadata.creationTimestamp ?? '');
  return { verdict: why, until: startedAt + parseDuration(value) };
}

function notSafeToEvict({ pod }: Circumstances): Restraint | undefined {
  if (pod.metadata.annotations?.[SAFE_TO_EVICT] !== 'false') return undefined;
  return { verdict: verdict('do-not-evict', `${pod.metadata.name} is annotated ${SAFE_TO_EVICT}: "false".`) };
}

function noController({ pod, group }: Circumstances): Restraint | undefined {
  const consent = pod.metadata.annotations?.[SAFE_TO_EVICT];
  if (group.owner.kind !== 'Pod' || consent === 'true') return undefined;
  if (consent === 'on-completion') return untilCompletion(pod);
  return { verdict: verdict('no-controller', `Nothing would recreate ${pod.metadata.name}.`) };
}

function runningJob({ pod, group, jobsUntil }: Circumstances): Restraint | undefined {
  const consent = pod.metadata.annotations?.[SAFE_TO_EVICT];
  if (consent === 'on-completion') return group.owner.kind === 'Pod' ? undefined : untilCompletion(pod);
  if (group.owner.kind !== 'Job' || consent === 'true' || skipsBudgets(pod)) return undefined;
  return { verdict: verdict('awaiting-job', `${pod.metadata.name} is still running.`), until: jobsUntil };
}

/** cluster-autoscaler never evicts such a pod, so only the workflow's own limit ends the wait. */
function untilCompletion(pod: Pod): Restraint {
  const message = `${pod.metadata.name} is annotated ${SAFE_TO_EVICT}: "on-completion" and is still running.`;
  return { verdict: verdict('awaiting-job', message), until: Number.MAX_SAFE_INTEGER };
}

/** The Eviction API checks no budget for a pod that has not started. */
export function skipsBudgets(pod: Pod): boolean {
  return pod.status?.phase === 'Pending';
}
