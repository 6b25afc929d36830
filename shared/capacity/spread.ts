/** Topology spread constraints with `DoNotSchedule`. */

import { CORDON_TAINT } from '../objects/nodes.js';
import { labelValue } from '../objects/selectors.js';
import { tolerates } from '../objects/tolerations.js';
import type { Pod } from '../objects/types.js';
import type { PodRule } from './affinity.js';
import { answers, byDomain, type Question } from './census.js';
import { refusal } from './fit.js';
import type { Host } from './hosts.js';
import { remember } from './memo.js';
import { nodeRulesKey, selectsNode, untoleratedTaint } from './node-rules.js';
import type { Overlay } from './overlay.js';
import { isEmpty, selects, termOf } from './terms.js';

type Constraint = NonNullable<Pod['spec']['topologySpreadConstraints']>[number];

/** The nodes that a constraint spreads over, and how many of them each domain has. */
export interface Domains {
  hosts: Set<Host>;
  sizes: Map<string, number>;
}

export function spreadRules(pod: Pod, overlay: Overlay): PodRule[] {
  const hard = (pod.spec.topologySpreadConstraints ?? []).filter((each) => each.whenUnsatisfiable === 'DoNotSchedule');
  const topologyKeys = hard.map(({ topologyKey }) => topologyKey);
  return hard.map((constraint) =>
    spreadRule(pod, constraint, domainsOf(pod, constraint, topologyKeys, overlay), overlay),
  );
}

function domainsOf(pod: Pod, constraint: Constraint, topologyKeys: string[], { baseline }: Overlay): Domains {
  const { topologyKey, nodeAffinityPolicy, nodeTaintsPolicy } = constraint;
  const key = JSON.stringify([topologyKey, topologyKeys, nodeAffinityPolicy, nodeTaintsPolicy]) + nodeRulesKey(pod);
  return remember(baseline.domains, key, () => {
    const hosts = baseline.hosts.filter(
      (host) =>
        topologyKeys.every((required) => labelValue(host.labels, required) !== undefined) &&
        (nodeAffinityPolicy === 'Ignore' || selectsNode(pod, host)) &&
        (nodeTaintsPolicy !== 'Honor' || !untoleratedTaint(pod, host)),
    );
    return { hosts: new Set(hosts), sizes: countHosts(hosts, topologyKey) };
  });
}

function countHosts(hosts: Host[], topologyKey: string): Map<string, number> {
  return byDomain([hosts.map((host) => [host, 1])], topologyKey);
}

function spreadRule(pod: Pod, constraint: Constraint, { hosts, sizes }: Domains, overlay: Overlay): PodRule {
  const { topologyKey, maxSkew, minDomains = 1 } = constraint;
  // Unless taints are honoured, a cordoned node still makes a domain, however empty it gets.
  const dropsLeaving = constraint.nodeTaintsPolicy === 'Honor' && !tolerates(pod.spec.tolerations, CORDON_TAINT);
  const dropped = new Set(dropsLeaving ? [...overlay.leaving].filter((host) => hosts.has(host)) : []);
  const lostDomains = [...countHosts([...dropped], topologyKey)].filter(([domain, lost]) => lost === sizes.get(domain));
  const domainCount = sizes.size - lostDomains.length;

  const term = termOf(pod, constraint);
  const question: Question = { terms: [term], withTerminating: false };
  // Here, and nowhere else, the scheduler takes an empty selector to match no pod.
  const pods = term.selector && !isEmpty(term.selector) ? overlay.count(question) : [];
  const counts = byDomain(pods, topologyKey, (host) => hosts.has(host) && !dropped.has(host));
  const fewest = domainCount < minDomains || counts.size < domainCount ? 0 : Math.min(...counts.values());
  const most = fewest + maxSkew - Number(selects(term, pod));

  const unlabelled = refusal('unsuitable', 'lacks', 'lack', `the label ${topologyKey} that the pod spreads over`);
  const skewed = refusal('unsuitable', 'breaks', 'break', `the pod's spread over ${topologyKey}`);
  return (host, victims) => {
    const domain = labelValue(host.labels, topologyKey);
    if (domain === undefined) return unlabelled;
    return (counts.get(domain) ?? 0) - victims.filter((victim) => answers(question, victim)).length > most
      ? skewed
      : undefined;
  };
}
