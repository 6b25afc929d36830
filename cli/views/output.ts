import { createInterface } from 'node:readline/promises';
import { InputError } from '../../shared/contract/errors.js';
import type { CommonOptions } from '../usage/command.js';
import { printable } from './printable.js';
import { wrapped } from './text.js';

/** What the live view needs in order to keep its frame below other messages. */
let eraseFrame: () => void = () => {};

export function widthOf(stream: NodeJS.WriteStream): number {
  return stream.isTTY && stream.columns ? stream.columns : Number.POSITIVE_INFINITY;
}

/** A command's result, on stdout. In a pipe the width is unlimited, so that no line is cut or wrapped. */
export function print(
  { output }: Pick<CommonOptions, 'output'>,
  data: unknown,
  render: (width: number) => string[],
): void {
  const lines = output === 'json' ? [jsonOf(data, 2)] : render(widthOf(process.stdout));
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** JSON escapes only the first 32 control characters, and some terminals obey the others too. */
export function jsonOf(data: unknown, indent = 0): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(data, undefined, indent).replace(/[^\n -~]/g, (each) =>
    printable(each) === each ? each : escaped(each),
  );
}

/** Progress and advice, on stderr. */
export function note(text: string): void {
  eraseFrame();
  const width = widthOf(process.stderr);
  // An indented line is a command to copy, which a line break would spoil.
  const lines = text.startsWith(' ') || text.length <= width ? [printable(text)] : wrapped(text, '', width);
  process.stderr.write(`${lines.join('\n')}\n`);
}

export function beforeEachNote(erase: () => void): void {
  eraseFrame = erase;
}

/** Asks before a bulk change. The default is no, and with nobody to ask it takes `--yes`. */
export async function confirm(
  question: string,
  { output, yes }: Pick<CommonOptions, 'output'> & { yes?: boolean },
): Promise<boolean> {
  if (yes) return true;
  if (output === 'json' || !process.stdin.isTTY)
    throw new InputError(`${question} Nobody can be asked here: add --yes to go ahead.`);
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await prompt.question(`${question} [y/N] `).catch(() => '');
  prompt.close();
  const isAgreed = /^y(es)?$/i.test(answer.trim());
  if (!isAgreed) note('Nothing was changed.');
  return isAgreed;
}
