import { FIELD_MANAGER } from '../../contract/names.js';
import { allOf, anyOf, field, literal, oldAndNew } from './cel.js';
import type { Check, Confinement } from './confinement.js';

/** The keys that may change, by the dotted path of the map that holds them. */
type Openings = Record<string, string[]>;

/** The API server rewrites these before admission sees the object. */
const BOOKKEEPING: Openings = { metadata: ['generation', 'managedFields'] };

/**
 * Confines an update to `openings`. It walks the keys that are there instead of naming those that
 * must stay, so fields of future versions are pinned too. Each map on the way becomes a pair of
 * variables that further checks can use: `spec` gives `oldSpec` and `newSpec`.
 */
export function pinnedExcept(
  openings: Openings,
  more: Partial<Confinement> = {},
): Pick<Confinement, 'variables' | 'checks'> {
  const levels = [...levelsOf([...Object.entries(BOOKKEEPING), ...Object.entries(openings)])];
  const maps = levels.map(([path]) => oldAndNew(nameOf(path), (root) => (path ? field(root, path, '{}') : root)));
  return {
    variables: Object.assign({}, ...maps, more.variables),
    checks: [...levels.map(([path, open]) => pin(path, open)), ...(more.checks ?? [])],
  };
}

/** A write takes its fields from their managers, so their entries can be pinned only while the spec stays. */
export function keepsOthersManagedFields(): Check {
  const others = (root: string): string =>
    `${field(root, 'metadata.managedFields', '[]')}.filter(entry, ${field('entry', 'manager', "''")} != ${literal(FIELD_MANAGER)})`;
  return {
    expression: anyOf('object.spec != oldObject.spec', `sets.equivalent(${others('object')}, ${others('oldObject')})`),
    message: 'presurge may remove only its own entries from metadata.managedFields',
  };
}

/** Adds the maps above each opening, in which only the way down is open. The object itself has the empty path. */
function levelsOf(openings: [string, string[]][]): Map<string, string[]> {
  const levels = new Map<string, string[]>();
  const open = (path: string, keys: string[]): void => {
    levels.set(path, [...new Set([...(levels.get(path) ?? []), ...keys])]);
  };
  for (const [path, keys] of openings) {
    const steps = path.split('.');
    for (const [depth, step] of steps.entries()) open(steps.slice(0, depth).join('.'), [step]);
    open(path, keys);
  }
  return levels;
}

function nameOf(path: string): string {
  const last = path.split('.').at(-1) || 'root';
  return last.charAt(0).toUpperCase() + last.slice(1);
}

function pin(path: string, open: string[]): Check {
  const [before, after] = [`variables.old${nameOf(path)}`, `variables.new${nameOf(path)}`];
  const isOpen = `key in ${literal(open)}`;
  return {
    expression: allOf(
      `${after}.all(key, ${isOpen} || (key in ${before} && ${before}[key] == ${after}[key]))`,
      `${before}.all(key, ${isOpen} || key in ${after})`,
    ),
    message: `presurge may change nothing in ${path || 'the object'} except ${open.join(', ')}`,
  };
}
