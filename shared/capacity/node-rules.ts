/** The rules that depend on the node alone, not on the pods around it. */

import { CORDON_TAINT } from '../objects/nodes.js';
import { labelValue, matches, satisfies } from '../objects/selectors.js';
import { tolerates } from '../objects/tolerations.js';
import type { Pod, Taint, Volume } from '../objects/types.js';
import { type Refusal, refusal } from './fit.js';
import type { Host } from './hosts.js';

export type NodeSelector = NonNullable<NonNullable<Volume['spec']['nodeAffinity']>['required']>;
type NodeSelectorTerm = NodeSelector['nodeSelectorTerms'][number];

const LEAVING = refusal('out-of-service', 'is', 'are', 'leaving');
const CORDONED = refusal('out-of-service', 'is', 'are', 'cordoned');
const NOT_READY = refusal('out-of-service', 'is', 'are', 'not Ready');
const NOT_SELECTED = refusal('unsuitable', 'does', 'do', "not match the pod's node selector or affinity");
const NO_VOLUME = refusal('unsuitable', 'is', 'are', "out of reach of the pod's volumes");

export function refuseByNode(pod: Pod, volumes: NodeSelector[], host: Host, leaving: boolean): Refusal | undefined {
  if ((leaving || host.cordoned) && !tolerates(pod.spec.tolerations, CORDON_TAINT)) return leaving ? LEAVING : CORDONED;
  if (!host.ready) return NOT_READY;
  const taint = untoleratedTaint(pod, host);
  if (taint) return refusal('unsuitable', 'has', 'have', `the untolerated taint ${taint.key}`);
  if (!selectsNode(pod, host)) return NOT_SELECTED;
  return volumes.every((selector) => matchesAnyTerm(selector, host)) ? undefined : NO_VOLUME;
}

export function untoleratedTaint(pod: Pod, host: Host): Taint | undefined {
  return host.taints.find((taint) => !tolerates(pod.spec.tolerations, taint));
}

export function selectsNode({ spec }: Pod, host: Host): boolean {
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return matches({ matchLabels: spec.nodeSelector }, host.labels) && (!required || matchesAnyTerm(required, host));
}

/** The same for any two pods that these rules treat alike. */
export function nodeRulesKey({ spec }: Pod): string {
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return JSON.stringify([spec.nodeSelector, required, spec.tolerations]);
}

function matchesAnyTerm({ nodeSelectorTerms }: NodeSelector, host: Host): boolean {
  return nodeSelectorTerms.some((term) => matchesTerm(term, host));
}

/** Unlike a label selector, an empty term matches nothing. The only field is `metadata.name`. */
export function matchesTerm({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, host: Host): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => satisfies(requirement, labelValue(host.labels, requirement.key))) &&
    matchFields.every((requirement) => satisfies(requirement, host.name))
  );
}
