import type { Receipt, Sample } from '../workflows/record.js';

export type Totals = Pick<Receipt, 'belowMs' | 'extraPodMs'>;

export function isBelow([, serving, , count]: Sample): boolean {
  return serving < count;
}

/** What a sample adds up to when it lasts this long. A pod that is not replaced has no count to exceed. */
export function totalsOver(sample: Sample, milliseconds: number): Totals {
  const [, , running, count] = sample;
  return {
    belowMs: isBelow(sample) ? milliseconds : 0,
    extraPodMs: count === 0 ? 0 : Math.max(0, running - count) * milliseconds,
  };
}

/** The stored totals, with the time since the current sample. */
export function totalsAt({ belowMs, extraPodMs, current }: Receipt, now: number): Totals {
  if (!current) return { belowMs, extraPodMs };
  const added = totalsOver(current, Math.max(0, now - current[0]));
  return { belowMs: belowMs + added.belowMs, extraPodMs: extraPodMs + added.extraPodMs };
}
