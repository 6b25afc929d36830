import { stripVTControlCharacters } from 'node:util';
import pc from 'picocolors';
import { colors } from '../../cli/views/text.js';

export const WIDTH = 112;

/** Always colours, for the picture. `say` takes them out again for a pipe. */
export const paint = pc.createColors(true);

/** All that was said, in colour. */
export const transcript: string[] = [];

export function say(...lines: string[]): void {
  transcript.push(...lines);
  const text = lines.join('\n');
  console.log(colors.isColorSupported ? text : stripVTControlCharacters(text));
}

export function sayHeading(text: string): void {
  say('', paint.bold(text));
}

export function indented(lines: string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}
