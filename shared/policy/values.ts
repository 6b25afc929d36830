/** The kinds of single value in a policy. The schema and the annotations read them alike, from text. */
import { InputError } from '../contract/errors.js';
import { parseAmount } from '../objects/amounts.js';
import { formatDuration, LONGEST_DURATION, parseDuration, SECOND } from '../objects/durations.js';
import { quote } from '../objects/quote.js';
import { checkLabelKey, checkLabelValue } from '../objects/selector-text.js';
import type { Amount, MaintenanceWindow, MethodChoice, WorkloadSettings } from './policy.js';
import { misspelling, nearest } from './spelling.js';
import { clockIn, WEEKDAYS } from './window.js';

export interface Kind<T> {
  /** Throws an InputError that names the fix. */
  read(text: string): T;
  /** How a value is written in a file, where that is not the value itself. */
  write?(value: T): string;
  /** The JSON Schema keywords that describe it to an editor. */
  json: Record<string, unknown>;
}

function refuse(text: string, reason: string): never {
  throw new InputError(`${quote(text)} ${reason}.`);
}

export function oneOf<const Word extends string>(words: readonly Word[]): Kind<Word> {
  return {
    json: { enum: words },
    read(text) {
      const word = words.find((candidate) => candidate.toLowerCase() === text.trim().toLowerCase());
      if (word === undefined) throw new InputError(misspelling('value', text, words));
      return word;
    },
  };
}

export function count(least: number): Kind<number> {
  return {
    json: { type: 'integer', minimum: least },
    read: (text) =>
      /^\d{1,9}(\.0)?$/.test(text.trim()) && Number(text) >= least
        ? Number(text)
        : refuse(text, `is not a count: write a whole number, ${least} or more`),
  };
}

export function duration(shortest: number, longest: number = LONGEST_DURATION): Kind<number> {
  return {
    json: { type: ['string', 'integer'], maximum: 0, pattern: '^(0|([0-9.]+(ms|s|m|h|d) ?)+)$' },
    write: formatDuration,
    read(text) {
      const ms = parseDuration(text);
      if (ms < shortest) refuse(text, `is too short: write ${formatDuration(shortest)} or more`);
      if (ms > longest) refuse(text, `is too long: write ${formatDuration(longest)} or less`);
      return ms;
    },
  };
}

export const wait: Kind<number> = duration(0);
export const timeout: Kind<number> = duration(SECOND);

export const surge: Kind<Amount> = {
  json: { type: ['integer', 'string'], minimum: 0, pattern: '^[0-9]+%?$' },
  read(text) {
    const amount = parseAmount(text);
    return amount === '0%' ? 0 : amount;
  },
};

export const unavailable: Kind<Amount> = {
  json: { type: ['integer', 'string'], minimum: 1, pattern: '^([1-9][0-9]*|([1-9][0-9]?|100)%)$' },
  read(text) {
    const amount = surge.read(text);
    if (amount === 0) refuse(text, 'would let nothing move: write at least 1 or 1%');
    if (typeof amount === 'string' && Number.parseInt(amount, 10) > 100) refuse(text, 'is too much: 100% is the most');
    return amount;
  },
};

export const fraction: Kind<number> = {
  json: { type: 'string', pattern: '^([1-9][0-9]?|100)%$' },
  write: (value) => `${Math.round(value * 100)}%`,
  read(text) {
    const percent = /^([1-9]\d?|100) ?%$/.exec(text.trim())?.[1];
    return percent ? Number(percent) / 100 : refuse(text, 'is not a percentage: write a whole one, from 1% to 100%');
  },
};

export const flag: Kind<boolean> = {
  json: { type: 'boolean' },
  read(text) {
    // kubectl reads YAML 1.1, where these words are booleans too.
    if (/^(yes|on)$/i.test(text)) return true;
    if (/^(no|off)$/i.test(text)) return false;
    return oneOf(['true', 'false']).read(text) === 'true';
  },
};

export const version: Kind<1> = {
  json: { const: 1 },
  read: (text) => (/^1(\.0)?$/.test(text.trim()) ? 1 : refuse(text, 'is not a policy version: write 1')),
};

export const namespace: Kind<string> = {
  json: { type: 'string', pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$' },
  read(text) {
    const name = text.trim().toLowerCase();
    return /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name)
      ? name
      : refuse(text, 'is not a namespace: list each by its exact name, without patterns');
  },
};

export const labelKey: Kind<string> = { json: { type: 'string' }, read: checkLabelKey };
export const labelValue: Kind<string> = { json: { type: ['string', 'number', 'boolean'] }, read: checkLabelValue };

export const weekday: Kind<MaintenanceWindow['days'][number]> = {
  json: { enum: WEEKDAYS },
  read: (text) =>
    oneOf(WEEKDAYS).read(/^(mon|tues|wednes|thurs|fri|satur|sun)day$/i.test(text) ? text.slice(0, 3) : text),
};

export const timeOfDay: Kind<string> = {
  json: { type: 'string', pattern: '^([01]?[0-9]|2[0-3]):[0-5][0-9]$' },
  read: (text) =>
    /^([01]?\d|2[0-3]):[0-5]\d$/.test(text.trim())
      ? text.trim().padStart(5, '0')
      : refuse(text, 'is not a time of day: write HH:MM, from 00:00 to 23:59'),
};

export const timeZone: Kind<string> = {
  json: { type: 'string' },
  read(text) {
    try {
      clockIn(text.trim());
      return text.trim();
    } catch {
      const { word } = nearest(text, ['UTC', ...Intl.supportedValuesOf('timeZone')]);
      return refuse(text, `is not a time zone: write an IANA name, such as ${word}`);
    }
  },
};

/** One kind for each setting, whether the policy or an annotation gives it. */
export const SETTING_KINDS: { [Name in keyof Required<WorkloadSettings>]: Kind<Required<WorkloadSettings>[Name]> } = {
  method: oneOf<MethodChoice>(['auto', 'replicas', 'handover', 'evict']),
  maxSurge: surge,
  maxUnavailable: unavailable,
  minPods: count(0),
  surgeTimeout: timeout,
  settle: wait,
  jobTimeout: wait,
};
