import { HANDOVER_MARK } from '../contract/names.js';
import { controllerOf } from './owners.js';
import { remembered } from './remembered.js';
import type { OwnerReference, Pod } from './types.js';

const CRITICAL_CLASSES = ['system-cluster-critical', 'system-node-critical'];
const DEFAULT_GRACE_SECONDS = 30;

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

export function isTerminating(pod: Pod): boolean {
  return pod.metadata.deletionTimestamp !== undefined;
}

export function wasEvicted(pod: Pod): boolean {
  return (
    pod.status?.conditions?.some(
      ({ type, reason }) => type === 'DisruptionTarget' && reason === 'EvictionByEvictionAPI',
    ) ?? false
  );
}

/** DaemonSet, mirror and finished pods never block a drain and are not evicted. */
export function staysOnNode(pod: Pod): boolean {
  const annotations = pod.metadata.annotations;
  return (
    isFinished(pod) ||
    controllerOf(pod)?.kind === 'DaemonSet' ||
    annotations?.['kubernetes.io/config.mirror'] !== undefined ||
    annotations?.['cluster-autoscaler.kubernetes.io/daemonset-pod'] === 'true'
  );
}

/** When the pod last turned Ready, or undefined while it is not. */
export const readySince = remembered((pod: Pod): number | undefined => {
  const ready = pod.status?.conditions?.find((condition) => condition.type === 'Ready');
  if (ready?.status !== 'True') return undefined;
  return ready.lastTransitionTime ? Date.parse(ready.lastTransitionTime) : 0;
});

export const createdAt = remembered(({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp ?? '') || 0);

export function isReady(pod: Pod): boolean {
  return readySince(pod) !== undefined;
}

export function isUp(pod: Pod): boolean {
  return isReady(pod) && !isTerminating(pod);
}

/** Other pods need these while they move, so they leave last. */
export function isCritical(pod: Pod): boolean {
  return (
    CRITICAL_CLASSES.includes(pod.spec.priorityClassName ?? '') ||
    pod.metadata.labels?.['app.kubernetes.io/name'] === 'aws-load-balancer-controller'
  );
}

export function graceSecondsOf(pod: Pod): number {
  return pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
}

/** Of a StatefulSet's pod. */
export function ordinalOf({ metadata }: Pod): number {
  return Number(metadata.name.split('-').at(-1));
}

export function claimNamesOf(pod: Pod): string[] {
  return (pod.spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
}

/** The ReplicaSet that a handed-over pod came from. Anyone who may annotate the pod can write the mark. */
export const formerOwnerOf = remembered((pod: Pod): OwnerReference | undefined => {
  const [name, uid, ...rest] = pod.metadata.annotations?.[HANDOVER_MARK]?.split('/') ?? [];
  const holder = controllerOf(pod)?.kind;
  if (!name || !uid || rest.length > 0 || (holder !== 'Deployment' && holder !== 'Rollout')) return undefined;
  return { apiVersion: 'apps/v1', kind: 'ReplicaSet', name, uid, controller: true, blockOwnerDeletion: true };
});

export function isHandedOver(pod: Pod): boolean {
  return formerOwnerOf(pod) !== undefined;
}

/** An eviction whose answer was lost may not have happened, so only the pod itself can say that it is going. */
export function staysHandedOver(pod: Pod): boolean {
  return isHandedOver(pod) && !isTerminating(pod);
}

/** The controller whose template the pod came from, handed over or not. */
export function originOf(pod: Pod): OwnerReference | undefined {
  return formerOwnerOf(pod) ?? controllerOf(pod);
}
