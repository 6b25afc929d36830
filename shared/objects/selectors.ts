import { InputError } from '../contract/errors.js';
import { append } from './multimap.js';
import { quote } from './quote.js';
import type { LabelSelector, Labels } from './types.js';

export type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

/** Reads own keys only: `constructor` is a valid label key. */
export function labelValue(labels: Labels | undefined, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}

/** Whether a label's value, or its absence, meets a requirement. `Gt` and `Lt` occur in node affinity only. */
export function satisfies({ operator, values }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && (values ?? []).includes(value);
    case 'NotIn':
      return value === undefined || !(values ?? []).includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return integerOf(value) > integerOf(values?.[0]);
    case 'Lt':
      return integerOf(value) < integerOf(values?.[0]);
    default:
      return false;
  }
}

function integerOf(text: string | undefined): number {
  return /^[+-]?\d+$/.test(text ?? '') ? Number(text) : Number.NaN;
}

/** As in the API, an absent selector selects nothing and an empty one selects everything. */
export function matches(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  if (!selector) return false;
  const { matchLabels, matchExpressions } = selector;
  for (const key in matchLabels) {
    if (labelValue(labels, key) !== matchLabels[key]) return false;
  }
  return matchExpressions?.every((requirement) => satisfies(requirement, labelValue(labels, requirement.key))) ?? true;
}

const NAME = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;
const DNS_LABEL = /^[a-z\d]([a-z\d-]*[a-z\d])?$/;
const NAME_RULE = 'use up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export function checkLabelKey(key: string): string {
  const slash = key.indexOf('/');
  const prefixIsValid =
    slash < 0 ||
    (slash <= 253 &&
      key
        .slice(0, slash)
        .split('.')
        .every((part) => DNS_LABEL.test(part)));
  if (prefixIsValid && NAME.test(key.slice(slash + 1))) return key;
  throw new InputError(`${quote(key)} is not a label key: after an optional prefix like example.com/, ${NAME_RULE}.`);
}

export function checkLabelValue(value: string): string {
  if (value === '' || NAME.test(value)) return value;
  throw new InputError(`${quote(value)} is not a label value: ${NAME_RULE}.`);
}

/** Reads the syntax of `kubectl -l`. As there, empty text selects everything. */
export function parseSelector(text: string): LabelSelector {
  if (text.trim() === '') return {};
  const equalities = new Map<string, string>();
  const expressions: Requirement[] = [];
  for (const term of splitTerms(text)) {
    const requirement = parseTerm(term.trim());
    const { key, values = [] } = requirement;
    if (requirement.operator !== '=') expressions.push(requirement);
    else if (equalities.has(key)) expressions.push({ key, operator: 'In', values });
    else equalities.set(key, values[0] ?? '');
  }
  return {
    ...(equalities.size > 0 && { matchLabels: Object.fromEntries(equalities) }),
    ...(expressions.length > 0 && { matchExpressions: expressions }),
  };
}

function splitTerms(text: string): string[] {
  const terms: string[] = [];
  let inSet = false;
  for (const piece of text.split(',')) {
    terms.push(inSet ? `${terms.pop()},${piece}` : piece);
    inSet = (inSet || piece.includes('(')) && !piece.includes(')');
  }
  return terms;
}

function parseTerm(term: string): Requirement {
  const presence = /^(?:(!)\s*)?([^\s!=<>()]+)$/.exec(term);
  if (presence) return requirementOf(presence[2], presence[1] ? 'DoesNotExist' : 'Exists');
  const equality = /^([^\s!=<>()]+)\s*(!=|==?)\s*(\S*)$/.exec(term);
  if (equality) return requirementOf(equality[1], equality[2] === '!=' ? 'NotIn' : '=', [equality[3] ?? '']);
  const set = /^([^\s!=<>()]+)\s+(in|notin)\s*\(([^()]*)\)$/i.exec(term);
  if (set) return requirementOf(set[1], set[2]?.toLowerCase() === 'in' ? 'In' : 'NotIn', set[3]?.split(','));
  throw new InputError(
    `${quote(term)} is not a selector term: write key=value, key!=value, key, !key, key in (a,b) or key notin (a,b), with commas between terms.`,
  );
}

function requirementOf(key: string | undefined, operator: string, values?: string[]): Requirement {
  return {
    key: checkLabelKey(key ?? ''),
    operator,
    ...(values && { values: values.map((value) => checkLabelValue(value.trim())) }),
  };
}

/** The text form, for `labelSelector=` and for people. The empty selector is the empty string. */
export function formatSelector(selector: LabelSelector): string {
  const equalities = Object.entries(selector.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [...equalities, ...(selector.matchExpressions ?? []).map(formatRequirement)].join(',');
}

function formatRequirement({ key, operator, values }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  return `${key} ${operator.toLowerCase()} (${(values ?? []).join(',')})`;
}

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
