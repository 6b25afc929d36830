import type { Change } from '../../shared/engine/installation.js';
import { aligned, colors } from './text.js';

/** One row for each kind and outcome. */
export function renderChanges(changes: Change[]): string[] {
  const groups = new Map<string, [Change, ...Change[]]>();
  for (const change of changes) {
    const key = `${change.kind} ${change.outcome}`;
    groups.set(key, [change, ...(groups.get(key) ?? [])]);
  }
  return aligned([...groups.values()].map(rowOf));
}

function rowOf([{ kind, name, namespace, outcome }, ...others]: [Change, ...Change[]]): string[] {
  const isChange = outcome === 'created' || outcome === 'updated' || outcome === 'removed';
  const names = others.length > 0 ? `presurge-* (${others.length + 1})` : [namespace, name].filter(Boolean).join('/');
  return [isChange ? colors.green(`✔ ${outcome}`) : colors.dim(`– ${outcome}`), kind, names];
}
