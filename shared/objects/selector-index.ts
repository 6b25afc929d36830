import { append } from './multimap.js';
import { matches } from './selectors.js';
import type { LabelSelector, Labels } from './types.js';

/** The index terms that a set of labels carries: `key` and `key=value` for each label. */
export function termsOf(labels: Labels | undefined): string[] {
  return Object.entries(labels ?? {}).flatMap(([key, value]) => [key, `${key}=${value}`]);
}

/**
 * Index terms of which every match carries exactly one, taken from the requirement whose terms are least frequent.
 * Undefined when the selector requires no label.
 */
export function rarestTerms(selector: LabelSelector, frequency: (term: string) => number): string[] | undefined {
  let rarest: string[] | undefined;
  let lowest = Number.POSITIVE_INFINITY;
  for (const terms of requiredTerms(selector)) {
    const total = terms.reduce((sum, term) => sum + frequency(term), 0);
    if (total < lowest) [rarest, lowest] = [terms, total];
  }
  return rarest;
}

function requiredTerms({ matchLabels, matchExpressions }: LabelSelector): string[][] {
  const required = Object.entries(matchLabels ?? {}).map(([key, value]) => [`${key}=${value}`]);
  for (const { key, operator, values } of matchExpressions ?? []) {
    if (operator === 'In') required.push([...new Set(values)].map((value) => `${key}=${value}`));
    if (operator === 'Exists') required.push([key]);
  }
  return required;
}

interface Entry<T> {
  item: T;
  selector: LabelSelector;
  position: number;
}

/** Finds the items that select a set of labels without trying them all. Namespaces are the caller's business. */
export class SelectorIndex<T> {
  private readonly byTerm = new Map<string, Entry<T>[]>();
  private readonly unindexed: Entry<T>[] = [];

  constructor(items: Iterable<T>, selectorOf: (item: T) => LabelSelector | undefined) {
    const entries = [...items].flatMap((item, position) => {
      const selector = selectorOf(item);
      return selector ? [{ item, selector, position }] : [];
    });
    const uses = new Map<string, number>();
    for (const term of entries.flatMap(({ selector }) => requiredTerms(selector).flat())) {
      uses.set(term, (uses.get(term) ?? 0) + 1);
    }
    for (const entry of entries) {
      const terms = rarestTerms(entry.selector, (term) => uses.get(term) ?? 0);
      if (!terms) this.unindexed.push(entry);
      for (const term of terms ?? []) append(this.byTerm, term, entry);
    }
  }

  /** In the order that the items were given. */
  matching(labels: Labels | undefined): T[] {
    const indexed = this.byTerm.size > 0 ? termsOf(labels).flatMap((term) => this.byTerm.get(term) ?? []) : [];
    return [...this.unindexed, ...indexed]
      .filter(({ selector }) => matches(selector, labels))
      .sort((a, b) => a.position - b.position)
      .map(({ item }) => item);
  }
}
