import { messageOf } from '../contract/errors.js';
import { PREFIX } from '../contract/names.js';
import { resolveAmount } from '../objects/amounts.js';
import { quote } from '../objects/quote.js';
import { remembered } from '../objects/remembered.js';
import { SelectorIndex } from '../objects/selector-index.js';
import type { Labels } from '../objects/types.js';
import type { Amount, Override, Policy, WorkloadSettings } from './policy.js';
import { namespaceInScope } from './scope.js';
import { nearest } from './spelling.js';
import { type Kind, SETTING_KINDS } from './values.js';

export interface Subject {
  namespace: string;
  /** The pod's labels. */
  labels: Labels | undefined;
  /** Later maps win. */
  annotations: (Labels | undefined)[];
  /** The replica count that percentages refer to. */
  count: number;
}

export interface Resolution {
  settings: WorkloadSettings;
  /** Annotations that were ignored or lowered to their ceiling, a sentence each. */
  problems: string[];
}

export const SETTING_ANNOTATIONS: ReadonlyMap<string, keyof WorkloadSettings> = new Map([
  [`${PREFIX}method`, 'method'],
  [`${PREFIX}max-surge`, 'maxSurge'],
  [`${PREFIX}max-unavailable`, 'maxUnavailable'],
  [`${PREFIX}min-pods`, 'minPods'],
  [`${PREFIX}surge-timeout`, 'surgeTimeout'],
  [`${PREFIX}settle`, 'settle'],
  [`${PREFIX}job-timeout`, 'jobTimeout'],
]);

const indexOf = remembered((overrides: Override[]) => new SelectorIndex(overrides, ({ selector }) => selector ?? {}));

/** The policy's defaults, then its overrides, then the workload's annotations within the ceilings. */
export function settingsFor(policy: Policy, subject: Subject): Resolution {
  const settings = { ...policy.workloads };
  for (const { namespaces, selector: _, ...values } of indexOf(policy.overrides).matching(subject.labels)) {
    if (!namespaces || namespaces.includes(subject.namespace)) Object.assign(settings, values);
  }
  // A Deployment's annotations are copied to its ReplicaSets, so the same mistake comes more than once.
  const problems = new Set<string>();
  for (const annotations of subject.annotations) {
    for (const key in annotations) {
      if (!key.startsWith(PREFIX)) continue;
      const { values, problem } = readAnnotation(key, annotations[key] ?? '', policy, subject.count);
      Object.assign(settings, values);
      if (problem) problems.add(problem);
    }
  }
  if (!namespaceInScope(policy, subject.namespace)) settings.method = 'evict';
  return { settings, problems: [...problems] };
}

interface Reading {
  values?: Partial<WorkloadSettings>;
  problem?: string;
}

function readAnnotation(key: string, text: string, policy: Policy, count: number): Reading {
  const name = SETTING_ANNOTATIONS.get(key);
  if (!name) return misspeltAnnotation(key);
  try {
    if (name === 'method') return { values: { method: SETTING_KINDS.method.read(text) } };
    const kind: Kind<Amount> = SETTING_KINDS[name];
    const [asked, ceiling] = [kind.read(text), policy.ceilings[name]];
    const total = Math.max(count, 1);
    if (resolveAmount(asked, total, 'up') <= resolveAmount(ceiling, total, 'up')) return { values: { [name]: asked } };
    const problem = `${key} is lowered from ${quote(text)} to the policy's ceiling, ${kind.write?.(ceiling) ?? ceiling}.`;
    return { values: { [name]: ceiling }, problem };
  } catch (error) {
    // It may be a misspelt opt-out, and an overlap cannot be taken back.
    if (name === 'method')
      return { values: { method: 'evict' }, problem: `${key} counts as evict. ${messageOf(error)}` };
    return { problem: `${key} is ignored. ${messageOf(error)}` };
  }
}

/** presurge's own marks share the prefix, so only a near miss is reported. */
function misspeltAnnotation(key: string): Reading {
  const { word, edits } = nearest(key, [...SETTING_ANNOTATIONS.keys()]);
  return edits <= 2 ? { problem: `${quote(key)} is ignored. Did you mean ${quote(word)}?` } : {};
}
