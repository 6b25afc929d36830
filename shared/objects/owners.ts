import { FIELD_MANAGER } from '../contract/names.js';
import type { KubeObject, OwnerReference } from './types.js';

export interface FieldOwner {
  manager: string;
  /** True for server-side apply. */
  applies: boolean;
  time?: string;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** The field managers that own the field at `path`, such as `['spec', 'replicas']`. */
export function ownersOfField(object: KubeObject, path: readonly string[]): FieldOwner[] {
  return (object.metadata.managedFields ?? [])
    .filter((entry) => valueAt(entry.fieldsV1, path.map(fieldKey)) !== undefined)
    .map((entry) => ({ manager: entry.manager ?? '', applies: entry.operation === 'Apply', time: entry.time }));
}

export function isOurField(object: KubeObject, path: readonly string[]): boolean {
  const owners = ownersOfField(object, path);
  return owners.length > 0 && owners.every((owner) => owner.manager === FIELD_MANAGER);
}

export function bearsOurManager(object: KubeObject): boolean {
  return object.metadata.managedFields?.some((entry) => entry.manager === FIELD_MANAGER) ?? false;
}

export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], root);
}

function fieldKey(name: string): string {
  return `f:${name}`;
}
