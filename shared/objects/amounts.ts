import { InputError } from '../contract/errors.js';
import type { Amount } from '../policy/policy.js';
import { quote } from './quote.js';

/** A count as a number, or a percentage as text such as `25%`. */
export function parseAmount(text: string): Amount {
  const match = /^(\d{1,9})(?:\.0)? ?(%?)$/.exec(text.trim());
  if (!match) throw new InputError(`${quote(text)} is not a count or a percentage: write a whole one, like 2 or 25%.`);
  return match[2] ? `${Number(match[1])}%` : Number(match[1]);
}

export function resolveAmount(amount: Amount, total: number, round: 'up' | 'down'): number {
  const parsed = typeof amount === 'number' ? amount : parseAmount(amount);
  if (typeof parsed === 'number') return parsed;
  // Dividing last keeps whole results whole: 0.07 * 100 would round up to 8.
  const exact = (Number.parseInt(parsed, 10) * total) / 100;
  return round === 'up' ? Math.ceil(exact) : Math.floor(exact);
}
