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
