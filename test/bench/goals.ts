export type Bound = 'under' | 'at most' | 'at least';

export interface Goal {
  name: string;
  /** Undefined if this run could not show it. */
  value: number | undefined;
  bound: Bound;
  limit: number;
  unit: string;
}

export function goal(name: string, value: number | undefined, bound: Bound, limit: number, unit = ''): Goal {
  return { name, value, bound, limit, unit };
}

export function verdictOn({ value, bound, limit }: Goal): 'met' | 'MISSED' | 'not measured' {
  if (value === undefined) return 'not measured';
  return { under: value < limit, 'at most': value <= limit, 'at least': value >= limit }[bound] ? 'met' : 'MISSED';
}
