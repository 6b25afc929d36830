/** What `audit` says of a workload wherever its pods are. None of it stops a drain. */
import { allowedWhenWhole, describeRule } from '../budgets/arithmetic.js';
import { hostOf } from '../capacity/hosts.js';
import { remember } from '../capacity/memo.js';
import { nodeRulesKey, selectsNode, untoleratedTaint } from '../capacity/node-rules.js';
import { requiredTerms, selects } from '../capacity/terms.js';
import { resolveAmount } from '../objects/amounts.js';
import { isOurField } from '../objects/owners.js';
import { labelValue } from '../objects/selectors.js';
import type { Node, Pod } from '../objects/types.js';
import type { Profile } from '../planner/profile.js';
import { plural, type Verdict, verdict } from '../reasons/verdict.js';
import { localStorageOf } from '../reclaim/autoscaler.js';
import { COUNT_FIELD } from '../workloads/count-owner.js';
import { hasLoadBalancerGate } from '../workloads/load-balancers.js';

/** How many values of a label the nodes have that could take the pod. */
type DomainCount = (pod: Pod, topologyKey: string) => number;
type Check = (profile: Profile, domains: DomainCount) => Verdict | Verdict[] | undefined;

const CHECKS: Check[] = [
  badAnnotations,
  lostBaseline,
  belowMinimum,
  fullAntiAffinity,
  unguarded,
  ungated,
  localStorage,
];

export function checkerFor(nodes: readonly Node[]): (profile: Profile) => Verdict[] {
  const hosts = nodes.map(hostOf);
  const counts = new Map<string, number>();
  const domains: DomainCount = (pod, topologyKey) =>
    remember(counts, topologyKey + nodeRulesKey(pod), () => {
      const suitable = hosts.filter((host) => selectsNode(pod, host) && !untoleratedTaint(pod, host));
      const values = suitable.map(({ labels }) => labelValue(labels, topologyKey));
      // The rule does not bind on a node that lacks the label.
      return values.includes(undefined) ? Number.POSITIVE_INFINITY : new Set(values).size;
    });
  return (profile) => CHECKS.flatMap((check) => check(profile, domains) ?? []);
}

function badAnnotations({ problems }: Profile): Verdict[] {
  return problems.map((problem) => verdict('bad-annotation', problem));
}

function lostBaseline({ owner, surge }: Profile): Verdict | undefined {
  if (!owner.set || surge || !isOurField(owner.object, COUNT_FIELD)) return undefined;
  return verdict('baseline-lost', `presurge set the count to ${owner.object.spec.replicas}.`);
}

function belowMinimum({ owner, count, midRollout, settings: { minPods = 0 } }: Profile): Verdict | undefined {
  if (!owner.set || midRollout || count === 0 || count >= minPods) return undefined;
  return verdict('below-minimum', `It has ${plural(count, 'pod')}, and minPods is ${minPods}.`);
}

function fullAntiAffinity({ owner, count, members: [pod] }: Profile, domains: DomainCount): Verdict | undefined {
  if (!owner.set || !pod) return undefined;
  const term = requiredTerms(pod, 'podAntiAffinity').find(
    (each) => selects(each, pod) && count >= domains(pod, each.topologyKey),
  );
  if (!term) return undefined;
  const facts = `${plural(count, 'replica')} for ${plural(domains(pod, term.topologyKey), 'value')} of ${term.topologyKey}.`;
  const strategy = owner.kind === 'Deployment' ? owner.object.spec.strategy?.rollingUpdate : undefined;
  const isPerVersion = JSON.stringify(term.selector).includes('pod-template-hash');
  const deadlocks = strategy && !isPerVersion && resolveAmount(strategy.maxUnavailable ?? '25%', count, 'down') === 0;
  const more = ' Its own rollouts deadlock too, since maxUnavailable lets no old pod go first.';
  return verdict('anti-affinity-full', facts + (deadlocks ? more : ''));
}

function unguarded({ owner, forbidden, budgets, count }: Profile): Verdict | undefined {
  if (!owner.set || forbidden || count === 0) return undefined;
  if (budgets.some((budget) => allowedWhenWhole(budget, count) < count)) return undefined;
  const [budget] = budgets;
  const pods = count === 1 ? 'its only pod' : `all its ${count} pods`;
  return verdict('unguarded', budget ? `The ${describeRule(budget)} lets ${pods} go.` : `No budget keeps ${pods}.`);
}

function ungated({ targetTypes, members }: Profile): Verdict | undefined {
  const without = targetTypes.has('ip') ? members.filter((pod) => !hasLoadBalancerGate(pod)).length : 0;
  return without > 0 ? verdict('no-readiness-gate', `No gate on ${plural(without, 'pod')}.`) : undefined;
}

function localStorage({ members }: Profile): Verdict | undefined {
  return members.map(localStorageOf).find(Boolean);
}
