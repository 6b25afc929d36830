import { createInterface } from 'node:readline/promises';
import { InputError } from '../../shared/contract/errors.js';
import type { CommonOptions } from '../usage/command.js';
import { printable } from './printable.js';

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
  const lines = output === 'json' ? [JSON.stringify(data, undefined, 2)] : render(widthOf(process.stdout));
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** Progress and advice, on stderr. */
export function note(text: string): void {
  eraseFrame();
  process.stderr.write(`${printable(text)}\n`);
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
  return /^y(es)?$/i.test(answer.trim());
}
