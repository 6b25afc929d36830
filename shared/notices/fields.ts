import * as z from 'zod/mini';
import { InputError } from '../contract/errors.js';
import { quote } from '../objects/quote.js';

// `Date.parse` alone takes "1" for a date, and a time with no zone for local time.
const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:?\d\d)$/i;
const HEALTH_TIME = /^[a-z]{3}, \d\d? [a-z]{3} \d{4} \d\d:\d\d:\d\d GMT$/i;

export const INSTANCE_ID = /^i-[\w-]{1,64}$/;

function textThat(expected: string, holds: (value: string) => boolean): z.ZodMiniString<string> {
  return z.string(expected).check(z.refine(holds, expected));
}

export const text = textThat('text of 1 to 1024 characters', (value) => value.length > 0 && value.length <= 1024);

export const instanceId = textThat('an instance id such as i-0a1b2c3d4e5f60001', (value) => INSTANCE_ID.test(value));

/** Read as epoch milliseconds. */
export const time = z.pipe(
  textThat(
    'a time such as 2027-01-05T09:30:00Z',
    (value) => (ISO_TIME.test(value) || HEALTH_TIME.test(value)) && !Number.isNaN(Date.parse(value)),
  ),
  z.transform((value: string) => Date.parse(value)),
);

/** Checks `event` against `schema`, or names the first field at fault. */
export function read<T>(schema: z.ZodMiniType<T>, event: unknown): T {
  const result = schema.safeParse(event, { reportInput: true });
  if (result.success) return result.data;
  const [issue] = result.error.issues as [z.core.$ZodIssue];
  throw badField(issue.path.join('.'), issue.input === undefined ? 'is missing' : `must be ${expectation(issue)}`);
}

function expectation(issue: z.core.$ZodIssue): string {
  const isContainer = issue.code === 'invalid_type' && (issue.expected === 'object' || issue.expected === 'array');
  return isContainer ? `an ${issue.expected}` : issue.message;
}

export function badField(field: string, problem: string): InputError {
  return new InputError(`The event's field "${field}" ${problem}. Pass the event whole, as AWS sends it.`);
}

/** Quotes a field that no schema has checked. */
export function quoteAny(value: unknown): string {
  return quote(typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));
}
