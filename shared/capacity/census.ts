import { append } from '../objects/multimap.js';
import { rarestTerms, termsOf } from '../objects/selector-index.js';
import { labelValue } from '../objects/selectors.js';
import { type Host, namespaceOf, type Resident } from './hosts.js';
import { selects, type Term } from './terms.js';

/** The pods that all of the terms select. */
export interface Question {
  terms: [Term, ...Term[]];
  withTerminating: boolean;
}

export function answers({ terms, withTerminating }: Question, resident: Resident): boolean {
  return (withTerminating || !resident.terminating) && terms.every((term) => selects(term, resident.pod));
}

export function increase<Key>(counts: Map<Key, number>, key: Key, by: number): void {
  const total = (counts.get(key) ?? 0) + by;
  if (total === 0) counts.delete(key);
  else counts.set(key, total);
}

/** Sums counts by the value of a node label. Domains with none are left out. */
export function byDomain(
  layers: Iterable<[Host, number]>[],
  topologyKey: string,
  counted: (host: Host) => boolean = () => true,
): Map<string, number> {
  const domains = new Map<string, number>();
  for (const layer of layers) {
    for (const [host, count] of layer) {
      const domain = labelValue(host.labels, topologyKey);
      if (domain !== undefined && counted(host)) increase(domains, domain, count);
    }
  }
  return domains;
}

const EVERY_NAMESPACE = '*';
const EVERY_POD = '';

/** Pods by namespace and label. A trial keeps one of its own, where a pod that left weighs -1. */
export class Census {
  private readonly weights = new Map<Resident, number>();
  private readonly shelves = new Map<string, Map<string, Resident[]>>();
  /** Most pods ask nothing about others, so the index is filled only when a question comes. */
  private readonly unshelved: Resident[] = [];

  change(resident: Resident, sign: 1 | -1): void {
    const weight = this.weights.get(resident);
    if (weight === undefined) this.unshelved.push(resident);
    this.weights.set(resident, (weight ?? 0) + sign);
  }

  count(question: Question): Map<Host, number> {
    for (const resident of this.unshelved.splice(0)) this.shelve(resident);
    const counts = new Map<Host, number>();
    for (const resident of this.candidates(question.terms[0])) {
      if (answers(question, resident)) increase(counts, resident.host, this.weights.get(resident) ?? 0);
    }
    return counts;
  }

  private shelve(resident: Resident): void {
    const terms = [EVERY_POD, ...termsOf(resident.pod.metadata.labels)];
    for (const namespace of [namespaceOf(resident.pod), EVERY_NAMESPACE]) {
      const shelf = this.shelves.get(namespace) ?? new Map();
      this.shelves.set(namespace, shelf);
      for (const term of terms) append(shelf, term, resident);
    }
  }

  private candidates({ namespaces, selector }: Term): Resident[] {
    if (!selector) return [];
    return (namespaces ?? [EVERY_NAMESPACE]).flatMap((namespace) => {
      const shelf = this.shelves.get(namespace);
      const terms = rarestTerms(selector, (term) => shelf?.get(term)?.length ?? 0) ?? [EVERY_POD];
      return terms.flatMap((term) => shelf?.get(term) ?? []);
    });
  }
}
