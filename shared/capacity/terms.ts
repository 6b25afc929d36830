/** Affinity terms and spread constraints, as questions about other pods. */
import { labelValue, matches } from '../objects/selectors.js';
import type { LabelSelector, Pod } from '../objects/types.js';
import { namespaceOf } from './hosts.js';

export interface Term {
  /** Undefined: all of them. */
  namespaces: string[] | undefined;
  selector: LabelSelector | undefined;
  topologyKey: string;
  /** Its namespaces depend on their labels, which the forecast does not have. */
  doubtful: boolean;
  /** The same for equal terms. */
  key: string;
}

interface WrittenTerm {
  topologyKey: string;
  labelSelector?: LabelSelector;
  matchLabelKeys?: string[];
  mismatchLabelKeys?: string[];
  namespaces?: string[];
  namespaceSelector?: LabelSelector;
}

export function requiredTerms(pod: Pod, kind: 'podAffinity' | 'podAntiAffinity'): Term[] {
  return (pod.spec.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) =>
    termOf(pod, term),
  );
}

export function termOf(pod: Pod, written: WrittenTerm): Term {
  const { topologyKey, namespaceSelector } = written;
  const listed = written.namespaces?.length ? written.namespaces : [namespaceOf(pod)];
  const namespaces = namespaceSelector ? undefined : [...new Set(listed)];
  const selector = selectorOf(pod, written);
  const doubtful = namespaceSelector !== undefined && !isEmpty(namespaceSelector);
  return {
    namespaces,
    selector,
    topologyKey,
    doubtful,
    key: JSON.stringify([namespaces, selector, topologyKey, doubtful]),
  };
}

export function selects({ namespaces, selector }: Term, pod: Pod): boolean {
  return (!namespaces || namespaces.includes(namespaceOf(pod))) && matches(selector, pod.metadata.labels);
}

export function isEmpty({ matchLabels = {}, matchExpressions = [] }: LabelSelector): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

/** Newer API servers have merged these keys into the selector already. Doing it twice is harmless. */
function selectorOf(
  pod: Pod,
  { labelSelector, matchLabelKeys, mismatchLabelKeys }: WrittenTerm,
): LabelSelector | undefined {
  if (!labelSelector) return undefined;
  const fromOwnLabels = (
    keys: string[] | undefined,
    operator: string,
  ): NonNullable<LabelSelector['matchExpressions']> =>
    (keys ?? []).flatMap((key) => {
      const value = labelValue(pod.metadata.labels, key);
      return value === undefined ? [] : [{ key, operator, values: [value] }];
    });
  const added = [...fromOwnLabels(matchLabelKeys, 'In'), ...fromOwnLabels(mismatchLabelKeys, 'NotIn')];
  return { ...labelSelector, matchExpressions: [...(labelSelector.matchExpressions ?? []), ...added] };
}
