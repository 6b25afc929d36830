/** The parts that the policy schema is built from. Every scalar reaches them as the text that was written. */
import * as z from 'zod/mini';
import { InputError } from '../contract/errors.js';
import { parseSelector } from '../objects/selector-text.js';
import type { LabelSelector } from '../objects/types.js';
import { misspelling } from './spelling.js';
import { type Kind, labelKey, labelValue, oneOf } from './values.js';

export type Field<T> = z.ZodMiniType<T>;
type Section<Shape extends z.core.$ZodShape> = Field<z.output<z.ZodMiniObject<Shape, z.core.$strict>>>;

/** JSON Schema keywords for what zod cannot see inside a transform. */
export const editorHints: WeakMap<object, Record<string, unknown>> = new WeakMap();

function hinted<Schema extends object>(schema: Schema, hints: Record<string, unknown>): Schema {
  editorHints.set(schema, { ...editorHints.get(schema), ...hints });
  return schema;
}

/** A step whose InputError becomes one of the policy's problems. */
function reading<In, Out>(read: (input: In) => Out): z.ZodMiniTransform<Out, In> {
  return z.transform((input: In, context) => {
    try {
      return read(input);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      context.issues.push({ code: 'custom', message: error.message, input });
      return z.NEVER;
    }
  }) as z.ZodMiniTransform<Out, In>;
}

export function scalar<T>(kind: Kind<T>, description?: string): Field<T> {
  const text = z.string({
    error: ({ input }) => (input == null ? 'Needs a value.' : 'Must be a single value, not a list or a mapping.'),
  });
  return hinted(z.pipe(text, reading(kind.read)), { description, ...kind.json });
}

export function setting<T>(kind: Kind<T>, fallback: T, description: string): Field<T> {
  const written = kind.write?.(fallback) ?? fallback;
  return hinted(z.prefault(scalar(kind), String(written)), { description, ...kind.json, default: written });
}

export function mapping<Shape extends z.core.$ZodShape>(shape: Shape, description?: string): Section<Shape> {
  const keys = Object.keys(shape);
  const error: z.core.$ZodErrorMap = (issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => misspelling('key', key, keys)).join('\n')
      : `Must be a mapping, with keys such as "${keys[0]}: ...".`;
  return hinted(z.strictObject(shape, { error }), { description });
}

export function list<T>(item: Field<T>, description?: string): Field<T[]> {
  return hinted(z.array(item, { error: 'Must be a list: write [a, b], or start each item with "- ".' }), {
    description,
  });
}

export function nonEmpty<T>(items: Field<T[]>): Field<T[]> {
  const checked = items.check(z.refine((value) => value.length > 0, 'Is empty: add an item, or remove the key.'));
  return hinted(checked, { ...editorHints.get(items), minItems: 1 });
}

/** A key that is absent, or whose contents are all commented out, reads as `empty`. */
export function orEmpty<T>(field: Field<T>, empty: [] | Record<string, never>): Field<T> {
  const filled = z.pipe(
    z.transform((input): unknown => input ?? empty),
    field,
  );
  return hinted(z.prefault(filled, empty), { type: [Array.isArray(empty) ? 'array' : 'object', 'null'] });
}

export function selector(description: string): Field<LabelSelector> {
  const structured = mapping({
    matchLabels: z.optional(labels()),
    matchExpressions: z.optional(list(requirement())),
  });
  return hinted(z.pipe(reading(expandSelector), structured), { description, type: ['string', 'object'] });
}

function expandSelector(input: unknown): unknown {
  // A forgotten value, or an unset template variable, must not select the whole cluster.
  if (input === null || (typeof input === 'string' && input.trim() === '')) {
    throw new InputError('Is empty: write a selector such as "app=web", or {} to select everything.');
  }
  return typeof input === 'string' ? parseSelector(input) : input;
}

function labels(): Field<Record<string, string>> {
  return z.record(scalar(labelKey), scalar(labelValue), {
    error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : 'Must be a mapping of label: value.'),
  });
}

function requirement(): Field<{ key: string; operator: string; values?: string[] }> {
  return mapping({
    key: scalar(labelKey),
    operator: scalar(oneOf(['In', 'NotIn', 'Exists', 'DoesNotExist'])),
    values: z.optional(list(scalar(labelValue))),
  }).check(
    z.refine(
      ({ operator, values = [] }) => (operator === 'In' || operator === 'NotIn') === values.length > 0,
      'In and NotIn need values; Exists and DoesNotExist take none.',
    ),
  );
}
