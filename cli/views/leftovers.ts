import type { Leftover } from '../../shared/leftovers/leftover.js';
import { printable } from './printable.js';
import { colors, wrapped } from './text.js';

const STATES: Record<Leftover['state'], { symbol: string; word: string; paint: (text: string) => string }> = {
  undone: { symbol: '✔', word: 'undone', paint: colors.green },
  undoable: { symbol: '○', word: 'to undo', paint: colors.cyan },
  kept: { symbol: '–', word: 'kept', paint: colors.dim },
  manual: { symbol: '✖', word: 'manual', paint: colors.red },
};
const INDENT = ' '.repeat(11);

/** As `-o json` gives it. */
export function leftoverSummaryOf({ write: _, ...summary }: Leftover): Omit<Leftover, 'write'> {
  return summary;
}

export function renderLeftovers(leftovers: Leftover[], width: number): string[] {
  if (leftovers.length === 0) return ["Nothing of presurge's is left on nodes or workloads."];
  const tally = Object.entries(STATES).flatMap(([state, { word }]) => {
    const count = leftovers.filter((each) => each.state === state).length;
    return count > 0 ? `${count} ${word}` : [];
  });
  return [tally.join(', '), '', ...leftovers.flatMap((each) => renderOne(each, width)), ...advice(leftovers, width)];
}

function renderOne({ state, subject, message, fix }: Leftover, width: number): string[] {
  const { symbol, word, paint } = STATES[state];
  return [
    paint(`${symbol} ${word}`.padEnd(INDENT.length)) + printable(subject),
    ...wrapped(message, INDENT, width),
    // A command is never wrapped, so that it can be copied.
    ...(fix ? [`${INDENT}→ ${printable(fix)}`] : []),
  ];
}

function advice(leftovers: Leftover[], width: number): string[] {
  if (!leftovers.some(({ type, state }) => type === 'count' && state === 'manual')) return [];
  const text =
    'Take each N from your manifests; in a patch, null stands for a field that was not set. ' +
    'Where the present values are right, run `presurge cleanup --accept-counts`.';
  return ['', ...wrapped(text, '', width)];
}
