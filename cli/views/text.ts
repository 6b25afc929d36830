import pc from 'picocolors';
import stringWidth from 'string-width';
import { printable } from './printable.js';

/** The library would colour a pipe too wherever `CI` is set. */
export const colors = pc.createColors(
  !process.env.NO_COLOR && (Boolean(process.env.FORCE_COLOR) || process.stdout.isTTY === true),
);

/** Pads the cells so that columns line up. The last cell of a row is left as it is. */
export function aligned(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  }
  const padded = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
  return rows.map((row) =>
    row
      .map(padded)
      .filter((_, column) => widths[column] !== 0)
      .join('  ')
      .trimEnd(),
  );
}

/** Plain text as lines of at most `width`, each after `indent`. */
export function wrapped(text: string, indent: string, width: number): string[] {
  const room = Math.max(20, width - stringWidth(indent));
  const lines = [''];
  for (const word of printable(text).split(/ +/)) {
    const last = lines.at(-1) ?? '';
    if (last && stringWidth(last) + 1 + stringWidth(word) > room) lines.push(word);
    else lines[lines.length - 1] = last ? `${last} ${word}` : word;
  }
  return lines.map((line) => indent + line);
}

/** The time of day, in the local zone. */
export function clock(time: number): string {
  return new Date(time).toTimeString().slice(0, 8);
}
