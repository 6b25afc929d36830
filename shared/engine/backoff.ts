/** The pause after the nth failure in a row: it starts at `firstMs` and doubles. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), longestMs);
}
