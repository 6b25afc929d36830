/** A failure with a known cause, shown without a stack trace. The message names the cause and the fix. */
export class Fault extends Error {}

/** Input that no retry can make valid. */
export class InputError extends Fault {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
