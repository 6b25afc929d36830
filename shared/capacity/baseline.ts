import { append } from '../objects/multimap.js';
import { claimNamesOf, isFinished, isTerminating } from '../objects/pods.js';
import { SelectorIndex } from '../objects/selector-index.js';
import type { Claim, Node, Pod, Quota, Volume } from '../objects/types.js';
import { Census, increase, type Question } from './census.js';
import { footprintOf, type Host, hostOf, namespaceOf, type Resident } from './hosts.js';
import { Load } from './load.js';
import { remember } from './memo.js';
import type { NodeSelector } from './node-rules.js';
import type { Domains } from './spread.js';
import type { Survey } from './survey.js';
import { requiredTerms, type Term } from './terms.js';

export interface Cluster {
  nodes: Node[];
  pods: Pod[];
  quotas: Quota[];
  claims: Claim[];
  volumes: Volume[];
}

/** One required anti-affinity term, and how many pods on each node hold it. */
export interface Aversion {
  term: Term;
  holders: Map<Host, number>;
}

/** The cluster as it is, indexed once and shared by every trial. */
export class Baseline {
  readonly hosts: Host[];
  readonly hostsByName: Map<string, Host>;
  readonly residentsByUid = new Map<string, Resident>();
  readonly quotasByNamespace = new Map<string, Quota[]>();
  readonly aversions = new Map<string, Aversion>();
  readonly aversionIndex: SelectorIndex<Aversion>;
  readonly surveys = new Map<string, Survey>();
  readonly domains = new Map<string, Domains>();
  lowestPriority = Number.POSITIVE_INFINITY;
  private readonly loads = new Map<Host, Load>();
  private readonly census = new Census();
  private readonly counts = new Map<string, Map<Host, number>>();
  private readonly volumesByClaim = new Map<string, Volume | undefined>();

  constructor({ nodes, pods, quotas, claims, volumes }: Cluster) {
    this.hosts = nodes.map(hostOf);
    this.hostsByName = new Map(this.hosts.map((host) => [host.name, host]));
    for (const pod of pods) this.settle(pod);
    this.aversionIndex = new SelectorIndex(this.aversions.values(), ({ term }) => term.selector);
    for (const quota of quotas) append(this.quotasByNamespace, namespaceOf(quota), quota);
    const volumesByName = new Map(volumes.map((volume) => [volume.metadata.name, volume]));
    for (const claim of claims) {
      this.volumesByClaim.set(
        `${namespaceOf(claim)}/${claim.metadata.name}`,
        volumesByName.get(claim.spec.volumeName ?? ''),
      );
    }
  }

  loadOf(host: Host): Load {
    return remember(this.loads, host, () => Load.emptyOn(host));
  }

  count(question: Question): Map<Host, number> {
    const key = `${question.withTerminating}${question.terms.map((term) => term.key).join()}`;
    return remember(this.counts, key, () => this.census.count(question));
  }

  /** Where the pod's volumes can be reached from, or the first claim whose volume is not known. */
  reachOf(pod: Pod): NodeSelector[] | { unboundClaim: string } {
    const selectors: NodeSelector[] = [];
    for (const claim of claimNamesOf(pod)) {
      const volume = this.volumesByClaim.get(`${namespaceOf(pod)}/${claim}`);
      if (!volume) return { unboundClaim: claim };
      if (volume.spec.nodeAffinity?.required) selectors.push(volume.spec.nodeAffinity.required);
    }
    return selectors;
  }

  private settle(pod: Pod): void {
    const host = this.hostsByName.get(pod.spec.nodeName ?? '');
    if (!host || isFinished(pod)) return;
    const resident = { ...footprintOf(pod), pod, host, terminating: isTerminating(pod) };
    this.residentsByUid.set(pod.metadata.uid, resident);
    this.loadOf(host).change(resident, 1);
    this.census.change(resident, 1);
    this.lowestPriority = Math.min(this.lowestPriority, resident.priority);
    countAversions(this.aversions, resident, 1);
  }
}

export function countAversions(aversions: Map<string, Aversion>, { pod, host }: Resident, sign: 1 | -1): void {
  for (const term of requiredTerms(pod, 'podAntiAffinity')) {
    increase(remember(aversions, term.key, () => ({ term, holders: new Map() })).holders, host, sign);
  }
}
