import { apiGroupOf, KINDS, type Kind } from '../../objects/kinds.js';

export function literal(value: string | string[]): string {
  return JSON.stringify(value).replaceAll('"', "'");
}

export function allOf(...conditions: string[]): string {
  return conditions.map((condition) => `(${condition})`).join(' && ');
}

export function anyOf(...conditions: string[]): string {
  return conditions.map((condition) => `(${condition})`).join(' || ');
}

/** The field at a dotted path, or the CEL value `fallback` if any part of the path is absent. */
export function field(root: string, path: string, fallback: string): string {
  return `${root}.?${path.replaceAll('.', '.?')}.orValue(${fallback})`;
}

/** The variables `oldNAME` and `newNAME`: one expression, over the stored object and over the one to be stored. */
export function oldAndNew(name: string, read: (root: string) => string): Record<string, string> {
  return { [`old${name}`]: `dyn(${read('oldObject')})`, [`new${name}`]: `dyn(${read('object')})` };
}

/** Whether an owner reference is to one of these kinds, in its own API group. */
export function refersToOneOf(reference: string, kinds: Kind[]): string {
  const isKind = (kind: Kind): string => {
    const group = literal(`${apiGroupOf(KINDS[kind].apiVersion)}/`);
    return `${reference}.kind == ${literal(kind)} && ${reference}.apiVersion.startsWith(${group})`;
  };
  return anyOf(...kinds.map(isKind));
}

export function isController(reference: string): string {
  return field(reference, 'controller', 'false');
}
