import prettyMilliseconds from 'pretty-ms';
import { InputError } from '../contract/errors.js';
import { quote } from './quote.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
/** Of any flag or setting. */
export const LONGEST_DURATION = 365 * DAY;

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h|d) */gy;

/** Whole milliseconds from Go's syntax, such as `1h30m` or `500ms`, with `d` for 24 hours and no sign. */
export function parseDuration(text: string): number {
  const written = text.trim().toLowerCase();
  if (written === '0') return 0;
  let total = 0;
  let read = 0;
  for (const [part, count, unit = ''] of written.matchAll(PART)) {
    total += Number(count) * (UNITS[unit] ?? Number.NaN);
    read += part.length;
  }
  if (read === 0 || read < written.length) {
    throw new InputError(`${quote(text)} is not a duration: give each number a unit, as in 90s, 15m, 1h30m or 7d.`);
  }
  if (total > Number.MAX_SAFE_INTEGER) throw new InputError(`${quote(text)} is too long a duration: shorten it.`);
  return Math.round(total);
}

/** The two largest units, such as `1h 30m`. */
export function formatDuration(ms: number): string {
  if (ms === 0) return '0s';
  return prettyMilliseconds(ms, { unitCount: 2, hideYear: true, secondsDecimalDigits: ms < 10 * SECOND ? 1 : 0 });
}
