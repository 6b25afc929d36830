import { createReadStream } from 'node:fs';
import { InputError, messageOf } from '../shared/contract/errors.js';
import { parsePolicy } from '../shared/policy/parse.js';
import type { PolicyFile } from '../shared/workflows/request.js';

/** Above every format's own limit, so that a wrong path such as /dev/zero ends quickly. */
const MAX_BYTES = 8 * 1024 * 1024;

/** A file's text, or standard input's for `-`. */
async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += (chunk as Buffer).length;
      if (size > MAX_BYTES) throw new Error('it is larger than 8 MiB');
      chunks.push(chunk as Buffer);
    }
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}. Check the path.`);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Parses a file, and names it in any refusal. */
export async function parseFile<T>(path: string, parse: (text: string) => T): Promise<{ text: string; value: T }> {
  const text = await readText(path);
  try {
    return { text, value: parse(text) };
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${path}: ${error.message}`) : error;
  }
}

/** The file of `--config`, if one was given. */
export async function readConfig(path: string | undefined): Promise<PolicyFile | undefined> {
  return path === undefined ? undefined : parseFile(path, parsePolicy);
}
