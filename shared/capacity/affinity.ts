/** Required affinity and anti-affinity between pods. */
import { labelValue } from '../objects/selectors.js';
import type { Pod } from '../objects/types.js';
import { answers, byDomain, type Question } from './census.js';
import { type Refusal, refusal } from './fit.js';
import type { Host, Resident } from './hosts.js';
import type { Layers, Overlay } from './overlay.js';
import { requiredTerms, selects, type Term } from './terms.js';

/** Judges a node by the pods around it, as if the victims, which are on that node, were gone. */
export type PodRule = (host: Host, victims: Resident[]) => Refusal | undefined;

const NO_COMPANION = refusal('unsuitable', 'does', 'do', "not meet the pod's affinity");
const OWN_AVERSION = refusal('unsuitable', 'breaks', 'break', "the pod's anti-affinity");
const OTHERS_AVERSION = refusal('unsuitable', 'breaks', 'break', "another pod's anti-affinity");
const POSSIBLE_AVERSION = refusal(
  'doubtful',
  'may',
  'may',
  "break another pod's anti-affinity, which selects namespaces by label",
);

/** Doubtful rules come last, so that a doubt is reported only for a node that nothing else rules out. */
export function affinityRules(pod: Pod, overlay: Overlay): PodRule[] {
  const own = requiredTerms(pod, 'podAntiAffinity').map((term) => {
    const question: Question = { terms: [term], withTerminating: true };
    return keepAway(term, overlay.count(question), (victim) => answers(question, victim), OWN_AVERSION);
  });
  const others = overlay
    .aversionsTo(pod)
    .sort((a, b) => Number(a.term.doubtful) - Number(b.term.doubtful))
    .map(({ term, holders }) =>
      keepAway(term, holders, (victim) => holds(victim, term), term.doubtful ? POSSIBLE_AVERSION : OTHERS_AVERSION),
    );
  return [...keepNear(pod, overlay), ...own, ...others];
}

function holds({ pod }: Resident, term: Term): boolean {
  return requiredTerms(pod, 'podAntiAffinity').some(({ key }) => key === term.key);
}

function keepAway(
  { topologyKey }: Term,
  pods: Layers,
  counted: (victim: Resident) => boolean,
  reason: Refusal,
): PodRule {
  const domains = byDomain(pods, topologyKey);
  return (host, victims) => {
    const domain = labelValue(host.labels, topologyKey);
    return domain !== undefined && (domains.get(domain) ?? 0) > victims.filter(counted).length ? reason : undefined;
  };
}

/** The scheduler counts only pods that match all of the terms at once. */
function keepNear(pod: Pod, overlay: Overlay): PodRule[] {
  const terms = requiredTerms(pod, 'podAffinity');
  const [first, ...rest] = terms;
  if (!first) return [];
  const companions = overlay.count({ terms: [first, ...rest], withTerminating: true });
  const topologies = terms.map(({ topologyKey }) => ({ topologyKey, domains: byDomain(companions, topologyKey) }));
  // The first of a group of pods that attract each other may start anywhere.
  const isFirst = topologies.every(({ domains }) => domains.size === 0) && terms.every((term) => selects(term, pod));
  return topologies.map(({ topologyKey, domains }) => (host) => {
    const domain = labelValue(host.labels, topologyKey);
    return domain !== undefined && (isFirst || domains.has(domain)) ? undefined : NO_COMPANION;
  });
}
