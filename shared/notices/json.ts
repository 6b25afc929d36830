import { InputError, messageOf } from '../contract/errors.js';
import { quote } from '../objects/quote.js';

/** Lambda's largest input, in characters. One SQS message is a sixth of this at most. */
export const MAX_EVENT_LENGTH = 6 * 1024 * 1024;
/** Levels of objects and arrays. AWS's own events have fewer than ten. */
export const MAX_EVENT_DEPTH = 64;

export function parseObject(text: string): Record<string, unknown> {
  if (text.length > MAX_EVENT_LENGTH) {
    throw new InputError(`The event is longer than ${MAX_EVENT_LENGTH} characters. Pass one AWS event at a time.`);
  }
  const value = parseJson(text);
  if (!isObject(value)) throw new InputError('The event is not a JSON object. Pass one event, as AWS sends it.');
  if (isDeeperThan(MAX_EVENT_DEPTH, value)) {
    throw new InputError(`The event is nested deeper than ${MAX_EVENT_DEPTH} levels. Pass it as AWS sends it.`);
  }
  return value;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function parseJson(text: string): unknown {
  try {
    // An event that a person saved may have comment lines, a web page's no-break spaces, or a byte order mark.
    return JSON.parse(
      text
        .replaceAll('\u00A0', ' ')
        .replace(/^\uFEFF?[ \t]*\/\/.*/gm, '')
        .trim(),
    );
  } catch (error) {
    throw new InputError(`The event is not JSON: ${quote(messageOf(error))}. Pass one event, as AWS sends it.`);
  }
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(levels - 1, child));
}
