import type { Pod, Quota } from '../objects/types.js';
import { type Aversion, type Baseline, countAversions } from './baseline.js';
import { Census, type Question } from './census.js';
import { type Host, namespaceOf, type Resident } from './hosts.js';
import type { Load } from './load.js';
import { remember } from './memo.js';
import { chargeOf } from './quotas.js';
import { addTo, type Resources } from './resources.js';
import { requiredTerms, selects, type Term } from './terms.js';

/** Counts by node, to be added up: the baseline's and a trial's. */
export type Layers = Map<Host, number>[];

/** One trial's changes, laid over the baseline. Nothing is copied until it changes. */
export class Overlay {
  readonly quotaUse = new Map<Quota, Resources>();
  private readonly loads = new Map<Host, Load>();
  private readonly census = new Census();
  private readonly aversions = new Map<string, Aversion>();
  /** Terms that came with a pod that was on no node, so that the baseline's index lacks them. */
  private readonly newTerms = new Map<string, Term>();

  constructor(
    readonly baseline: Baseline,
    readonly leaving: Set<Host>,
  ) {}

  change(resident: Resident, sign: 1 | -1): void {
    const { host, pod } = resident;
    remember(this.loads, host, () => this.baseline.loadOf(host).copy()).change(resident, sign);
    this.census.change(resident, sign);
    countAversions(this.aversions, resident, sign);
    for (const term of requiredTerms(pod, 'podAntiAffinity')) {
      if (!this.baseline.aversions.has(term.key)) this.newTerms.set(term.key, term);
    }
    for (const quota of this.quotasOver(pod)) {
      addTo(
        remember(this.quotaUse, quota, () => new Map()),
        chargeOf(quota, pod),
        sign,
      );
    }
  }

  changedHosts(): Set<Host> {
    return new Set([...this.leaving, ...this.loads.keys()]);
  }

  loadOf(host: Host): Load {
    return this.loads.get(host) ?? this.baseline.loadOf(host);
  }

  quotasOver(pod: Pod): Quota[] {
    return this.baseline.quotasByNamespace.get(namespaceOf(pod)) ?? [];
  }

  count(question: Question): Layers {
    return [this.baseline.count(question), this.census.count(question)];
  }

  /** Other pods' anti-affinity terms that select this pod, and where their holders are. */
  aversionsTo(pod: Pod): { term: Term; holders: Layers }[] {
    const known = this.baseline.aversionIndex.matching(pod.metadata.labels).map(({ term }) => term);
    return [...known, ...this.newTerms.values()]
      .filter((term) => selects(term, pod))
      .map((term) => ({
        term,
        holders: [this.baseline.aversions, this.aversions].flatMap((layer) => layer.get(term.key)?.holders ?? []),
      }));
  }
}
