import { InputError } from '../contract/errors.js';
import { quote } from './quote.js';
import type { Requirement } from './selectors.js';
import type { LabelSelector } from './types.js';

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
