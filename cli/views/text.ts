import stringWidth from 'fast-string-width';
import pc from 'picocolors';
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
  const lines: string[] = [];
  let used = 0;
  for (const word of printable(text).split(/ +/)) {
    for (const piece of piecesOf(word, room)) {
      const size = stringWidth(piece);
      const fits = used > 0 && used + 1 + size <= room;
      lines.push(fits ? `${lines.pop()} ${piece}` : piece);
      used = fits ? used + 1 + size : size;
    }
  }
  return lines.filter((line) => line !== '' || lines.length === 1).map((line) => indent + line);
}

/** Plain text after a label, with further lines under its start. */
export function labelled(
  label: string,
  text: string,
  width: number,
  indent = ' '.repeat(stringWidth(label)),
): string[] {
  const [first = '', ...rest] = wrapped(text, '', width - stringWidth(label));
  return [label + first, ...rest.map((line) => indent + line)];
}

/** Cut in the middle, because names that share a beginning differ at the end. */
export function shortened(text: string, width: number): string {
  const plain = printable(text);
  if (stringWidth(plain) <= width) return plain;
  const half = Math.floor((width - 1) / 2);
  const [start = ''] = piecesOf(plain, half);
  const [end = ''] = piecesOf([...plain].reverse().join(''), width - 1 - half);
  return `${start}…${[...end].reverse().join('')}`;
}

/** A word that is longer than a line is cut, or the terminal would cut it and lose the indent. */
function piecesOf(word: string, room: number): string[] {
  if (stringWidth(word) <= room) return [word];
  const pieces: string[] = [];
  let [piece, used] = ['', 0];
  for (const character of word) {
    const size = stringWidth(character);
    if (used + size > room) {
      pieces.push(piece);
      [piece, used] = ['', 0];
    }
    piece += character;
    used += size;
  }
  return [...pieces, piece];
}

/** The time of day, in the local zone. */
export function clock(time: number): string {
  return new Date(time).toTimeString().slice(0, 8);
}
