import * as z from 'zod/mini';
import { InputError } from '../contract/errors.js';
import type { ReasonCode } from '../reasons/catalogue.js';

/** The version of every stored format: messages, workflow records and surge records. */
export const FORMAT_VERSION = 1;

export const version = z.literal(FORMAT_VERSION);
/** Epoch milliseconds. */
export const time = z.number();
export const maybeTime = z.optional(time);
export const maybeText = z.optional(z.string());
export const verdictSchema = z.object({
  code: z.custom<ReasonCode>((code) => typeof code === 'string'),
  message: z.string(),
});

export function decode<T>(schema: z.ZodMiniType<T>, what: string, text: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new InputError(`The ${what} is not JSON.`);
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const stored = (value as { version?: unknown } | null)?.version;
  if (typeof stored === 'number' && stored > FORMAT_VERSION) {
    throw new InputError(`The ${what} has format version ${stored}, from a later presurge. Upgrade this one.`);
  }
  throw new InputError(`The ${what} has no valid "${result.error.issues[0]?.path.join('.') || 'version'}".`);
}
