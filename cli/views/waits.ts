import { formatDuration } from '../../shared/objects/durations.js';
import type { ReasonCode } from '../../shared/reasons/catalogue.js';
import type { Verdict } from '../../shared/reasons/verdict.js';

/** These waits are cut short at their limit. The others give up. */
const CUT_SHORT: ReasonCode[] = ['awaiting-deregistration', 'awaiting-detach', 'awaiting-job', 'stopping', 'restoring'];

export function limitOf({ verdict, until }: { verdict: Verdict; until?: number }, now: number): string {
  if (until === undefined) return '';
  if (CUT_SHORT.includes(verdict.code)) return `at most ${span(until - now)} more`;
  return `gives up ${countdown(Math.max(until, now), now)}`;
}

export function countdown(time: number, now: number): string {
  if (Math.abs(time - now) < 500) return 'now';
  return time > now ? `in ${span(time - now)}` : `${span(now - time)} ago`;
}

/** In whole seconds, so that a redrawn line holds still. */
export function span(milliseconds: number): string {
  return formatDuration(Math.max(0, Math.round(milliseconds / 1000) * 1000));
}
