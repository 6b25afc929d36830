import type { Inventory, Need } from '../objects/inventory.js';
import { KINDS, type Kind, type Objects, refersTo } from '../objects/kinds.js';
import { controllerOf } from '../objects/owners.js';
import { claimNamesOf, isFinished, originOf } from '../objects/pods.js';
import { formatSelector } from '../objects/selector-text.js';
import type { Deployment, KubeObject, Pod, ReplicaSet, StatefulSet } from '../objects/types.js';
import { ROLLOUT_HASH_LABEL } from '../rollouts/state.js';
import type { Rollout } from '../rollouts/types.js';
import type { Move } from '../workflows/record.js';

export type Reference = Move['controller'];

/** Enough to find a group again after its last pod has left the node. */
export type Seed = Pick<Move, 'namespace' | 'controller' | 'hashLabel'>;

/** `set` owns the pods and `object` holds the replica count. They differ for a Deployment or a Rollout. */
export type Scalable =
  | { kind: 'Deployment'; object: Deployment; set: ReplicaSet }
  | { kind: 'Rollout'; object: Rollout; set: ReplicaSet }
  | { kind: 'ReplicaSet'; object: ReplicaSet; set: ReplicaSet }
  | { kind: 'StatefulSet'; object: StatefulSet; set: StatefulSet };

/** `Orphan`: the controller has been deleted, and the garbage collector is coming for its pods. */
export type Owner = Scalable | { kind: 'Job' | 'Pod' | 'Orphan' | 'Unknown'; object?: undefined; set?: undefined };

/** Pods that can stand in for one another: those of one ReplicaSet, or of one other controller. */
export interface Group extends Seed {
  owner: Owner;
  workload: Reference;
  /** Terminating pods too. */
  members: Pod[];
}

/** Answers whether any of the needs is still unread, and asks for those that are. */
export type Lacks = (...needs: Need[]) => boolean;

const HASH_LABELS = [ROLLOUT_HASH_LABEL, 'pod-template-hash'];

export function seedOf(pod: Pod): Seed {
  const { namespace = '', labels } = pod.metadata;
  const { apiVersion, kind, name, uid } = originOf(pod) ?? referenceTo('Pod', pod);
  const key = kind === 'ReplicaSet' ? HASH_LABELS.find((label) => labels?.[label]) : undefined;
  const hashLabel: Seed['hashLabel'] = key ? [key, labels?.[key] ?? ''] : undefined;
  return { namespace, controller: { apiVersion, kind, name, uid }, hashLabel };
}

/** Undefined until all that bears on the group has been read. As much as possible is asked for at once. */
export function resolveGroup(inventory: Inventory, lacks: Lacks, seed: Seed): Group | undefined {
  const { namespace, controller, hashLabel } = seed;
  const members = inventory.podsFrom(controller.uid).filter((pod) => !isFinished(pod));
  const lacksContext = lacks(...contextOf(inventory, namespace, members));
  const found = findOwner(inventory, lacks, seed);
  return found && !lacksContext ? { namespace, controller, hashLabel, members, ...found } : undefined;
}

export function nameOf({ namespace, workload, role }: Pick<Move, 'namespace' | 'workload' | 'role'>): string {
  return `${namespace}/${workload.name}${role ? ` (${role})` : ''}`;
}

export function isBeingDeleted({ owner, workload }: Group): boolean {
  if (owner.kind === 'Unknown') return refersTo(workload, 'Deployment') || refersTo(workload, 'Rollout');
  return owner.kind === 'Orphan' || [owner.object, owner.set].some((each) => each?.metadata.deletionTimestamp);
}

function contextOf(inventory: Inventory, namespace: string, members: Pod[]): Need[] {
  const kinds: Kind[] = ['PodDisruptionBudget', 'HorizontalPodAutoscaler', 'ScaledObject', 'Service'];
  const [sample] = members;
  if (sample && inventory.servicesOver(sample).length > 0) kinds.push('TargetGroupBinding', 'Ingress');
  if (sample && claimNamesOf(sample).length > 0) kinds.push('PersistentVolumeClaim');
  return kinds.map((kind) => ({ kind, namespace }));
}

type Found = Pick<Group, 'owner' | 'workload'>;

function findOwner(inventory: Inventory, lacks: Lacks, seed: Seed): Found | undefined {
  const { namespace, controller } = seed;
  if (refersTo(controller, 'ReplicaSet')) return findReplicaSetOwner(inventory, lacks, seed);
  if (refersTo(controller, 'Pod')) return { owner: { kind: 'Pod' }, workload: controller };
  if (controller.kind === 'Job') return { owner: { kind: 'Job' }, workload: controller };
  if (!refersTo(controller, 'StatefulSet')) {
    // Its selector is not known, so its other pods have to be picked out of the namespace.
    return lacks({ kind: 'Pod', namespace }) ? undefined : { owner: { kind: 'Unknown' }, workload: controller };
  }
  if (lacks({ kind: 'StatefulSet', namespace, name: controller.name })) return undefined;
  const set = inventory.find('StatefulSet', controller.uid);
  if (set && lacks(podsOf(set))) return undefined;
  return { owner: set ? { kind: 'StatefulSet', object: set, set } : { kind: 'Orphan' }, workload: controller };
}

function findReplicaSetOwner(inventory: Inventory, lacks: Lacks, seed: Seed): Found | undefined {
  const { namespace, controller, hashLabel: label } = seed;
  if (label && !inventory.find('ReplicaSet', controller.uid)) prefetchParent(lacks, seed, label);
  if (label && lacks({ kind: 'ReplicaSet', label }, { kind: 'Pod', label })) return undefined;
  const set = inventory.find('ReplicaSet', controller.uid);
  if (!(label && set) && lacks({ kind: 'ReplicaSet', namespace, name: controller.name })) return undefined;
  if (!set) return { owner: { kind: 'Orphan' }, workload: controller };
  if (!label && lacks(podsOf(set))) return undefined;
  const parent = controllerOf(set);
  if (!parent) return { owner: { kind: 'ReplicaSet', object: set, set }, workload: controller };
  const workload = { apiVersion: parent.apiVersion, kind: parent.kind, name: parent.name, uid: parent.uid };
  const kind = (['Deployment', 'Rollout'] as const).find((known) => refersTo(parent, known));
  if (!kind) return { owner: { kind: 'Unknown' }, workload };
  if (lacks({ kind, namespace, name: parent.name })) return undefined;
  const object: Objects[typeof kind] | undefined = inventory.find(kind, parent.uid);
  // Not `Orphan`: a Rollout that we may not read looks the same, and its pods still matter.
  return { owner: object ? ({ kind, object, set } as Scalable) : { kind: 'Unknown' }, workload };
}

/** A ReplicaSet is nearly always named after its parent, and guessing so saves a round trip. */
function prefetchParent(lacks: Lacks, { namespace, controller }: Seed, [key, hash]: [string, string]): void {
  if (!controller.name.endsWith(`-${hash}`)) return;
  const name = controller.name.slice(0, -hash.length - 1);
  lacks({ kind: key === ROLLOUT_HASH_LABEL ? 'Rollout' : 'Deployment', namespace, name });
}

function podsOf({ metadata, spec }: ReplicaSet | StatefulSet): Need {
  return { kind: 'Pod', namespace: metadata.namespace, selector: formatSelector(spec.selector) };
}

function referenceTo(kind: Kind, { metadata }: KubeObject): Reference {
  return { apiVersion: KINDS[kind].apiVersion, kind, name: metadata.name, uid: metadata.uid };
}
