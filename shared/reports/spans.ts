/** From one time up to another, in epoch milliseconds. */
export interface Span {
  from: number;
  to: number;
}

export function lengthOf(spans: Span[]): number {
  return spans.reduce((sum, { from, to }) => sum + to - from, 0);
}

/** The parts of the spans that lie inside the window. */
export function within<T extends Span>(spans: T[], window: Span): T[] {
  return spans
    .map((span) => ({ ...span, from: Math.max(span.from, window.from), to: Math.min(span.to, window.to) }))
    .filter(({ from, to }) => from < to);
}

/** The parts of the span that none of the others cover. */
export function outside<T extends Span>(span: T, others: Span[]): T[] {
  const parts: T[] = [];
  let from = span.from;
  for (const other of within(others, span).sort(byStart)) {
    if (other.from > from) parts.push({ ...span, from, to: other.from });
    from = Math.max(from, other.to);
  }
  return from < span.to ? [...parts, { ...span, from }] : parts;
}

/** In order of time and without overlap. Where two overlap, the one listed first keeps the time. */
export function disjoint<T extends Span>(spans: T[]): T[] {
  const kept: T[] = [];
  for (const span of spans) kept.push(...outside(span, kept));
  return kept.sort(byStart);
}

function byStart(a: Span, b: Span): number {
  return a.from - b.from;
}
