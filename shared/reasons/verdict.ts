import { REASONS, type ReasonCode } from './catalogue.js';

/** A decision or a wait. The message holds no countdown, so that it changes only when the facts do. */
export interface Verdict {
  code: ReasonCode;
  message: string;
}

/** Messages quote schedulers and webhooks, which can be long, and 250 of them must fit a record. */
export const MAX_MESSAGE_LENGTH = 400;

export function verdict(code: ReasonCode, message: string = REASONS[code].meaning): Verdict {
  return { code, message: message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message };
}

/** A record from a later release may hold a code that this one does not know. */
export function remedyFor({ code }: Verdict): string | undefined {
  return REASONS[code]?.remedy;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
