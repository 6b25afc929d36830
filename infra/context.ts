import { distance } from 'fastest-levenshtein';
import { InputError } from '../shared/contract/errors.js';

export const CONTEXT_KEYS = [
  'cluster',
  'stackName',
  'signals',
  'groups',
  'launchHook',
  'hooks',
  'vpc',
  'subnets',
  'securityGroups',
  'key',
  'logRetention',
  'topic',
  'alarmTopic',
  'webhookSecret',
  'alarms',
  'dashboard',
  'retain',
] as const;
export type ContextKey = (typeof CONTEXT_KEYS)[number];

export interface Format {
  pattern: RegExp;
  expected: string;
}

/** Reads the app's context, where a value is text from `-c`, or any JSON from a file. */
export class Context {
  private readonly values: Record<string, unknown>;

  constructor(values: Record<string, unknown>) {
    this.values = values;
    for (const key of Object.keys(values)) refuseMisspelling(key);
  }

  text(key: ContextKey, format?: Format): string | undefined {
    const value = this.values[key];
    return value === undefined ? undefined : checked(key, String(value).trim(), format);
  }

  list(key: ContextKey, format?: Format): string[] | undefined {
    // An array's text is its items with commas between, too.
    const items = this.text(key)?.split(',');
    return items?.filter((item) => item.trim() !== '').map((item) => checked(key, item.trim(), format));
  }

  flag(key: ContextKey): boolean | undefined {
    const value = this.text(key, { pattern: /^(true|false)$/i, expected: 'true or false' });
    return value === undefined ? undefined : value.toLowerCase() === 'true';
  }
}

function checked(key: ContextKey, value: string, format?: Format): string {
  if (!format || format.pattern.test(value)) return value;
  // The likeliest wrong value for the secret is the webhook's address itself.
  const shown = key === 'webhookSecret' ? 'The value' : JSON.stringify(value);
  throw new InputError(`${shown} is not valid for -c ${key}. Give ${format.expected}.`);
}

/** Context also holds other tools' keys, so only one that is close to ours counts as a mistake. */
function refuseMisspelling(key: string): void {
  if (CONTEXT_KEYS.some((known) => known === key)) return;
  const meant = CONTEXT_KEYS.find((known) => distance(known.toLowerCase(), key.toLowerCase()) <= known.length / 3);
  if (meant) throw new InputError(`Unknown context key ${JSON.stringify(key)}. Did you mean "${meant}"?`);
}
