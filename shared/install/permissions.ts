import { LEASE_NAME } from '../contract/names.js';
import { apiGroupOf, KINDS, type Kind } from '../objects/kinds.js';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'patch' | 'delete';

/** One row of RBAC, in the terms of a SelfSubjectAccessReview. */
export interface Permission {
  group: string;
  resource: string;
  subresource?: string;
  /** Limits the verbs to the object of this name. */
  name?: string;
  verbs: Verb[];
}

const READ: Verb[] = ['get', 'list', 'watch'];

export const CLUSTER_PERMISSIONS: Permission[] = [
  on('Node', [...READ, 'patch']),
  on('Pod', [...READ, 'patch', 'delete']),
  { ...on('Pod', ['create']), subresource: 'eviction' },
  ...(['Deployment', 'ReplicaSet', 'StatefulSet'] as const).flatMap((kind) => [
    on(kind, [...READ, 'patch']),
    { ...on(kind, ['patch']), subresource: 'scale' },
  ]),
  on('Rollout', [...READ, 'patch']),
  on('HorizontalPodAutoscaler', [...READ, 'patch']),
  on('ScaledObject', [...READ, 'patch']),
  on('PodDisruptionBudget', [...READ, 'create', 'patch', 'delete']),
  on('VolumeAttachment', READ),
  on('PersistentVolumeClaim', READ),
  on('PersistentVolume', READ),
  on('ResourceQuota', READ),
  on('Service', ['list', 'watch']),
  on('Ingress', ['list', 'watch']),
  on('TargetGroupBinding', ['list', 'watch']),
  on('NodeClaim', ['list']),
  { group: '', resource: 'events', verbs: ['create'] },
];

/** In `HOME_NAMESPACE` only. */
export const HOME_PERMISSIONS: Permission[] = [
  on('ConfigMap', [...READ, 'create', 'patch', 'delete']),
  // RBAC cannot limit a create by name, so admission does.
  on('Lease', ['create']),
  { ...on('Lease', ['get', 'patch']), name: LEASE_NAME },
];

/** As RBAC and admission rules spell it, such as `pods/eviction`. */
export function resourcePath({ resource, subresource }: Pick<Permission, 'resource' | 'subresource'>): string {
  return subresource ? `${resource}/${subresource}` : resource;
}

function on(kind: Kind, verbs: Verb[]): Permission {
  return { group: apiGroupOf(KINDS[kind].apiVersion), resource: KINDS[kind].plural, verbs };
}
