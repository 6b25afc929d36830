import type { Rollout } from '../rollouts/types.js';
import type * as objects from './types.js';

export interface Objects {
  Node: objects.Node;
  Pod: objects.Pod;
  ConfigMap: objects.ConfigMap;
  Service: objects.Service;
  PersistentVolumeClaim: objects.Claim;
  PersistentVolume: objects.Volume;
  ResourceQuota: objects.Quota;
  Deployment: objects.Deployment;
  ReplicaSet: objects.ReplicaSet;
  StatefulSet: objects.StatefulSet;
  PodDisruptionBudget: objects.Budget;
  HorizontalPodAutoscaler: objects.Autoscaler;
  Ingress: objects.Ingress;
  VolumeAttachment: objects.VolumeAttachment;
  Lease: objects.Lease;
  Rollout: Rollout;
  ScaledObject: objects.ScaledObject;
  TargetGroupBinding: objects.TargetGroupBinding;
  NodeClaim: objects.NodeClaim;
}

export type Kind = keyof Objects;

export interface KindInfo {
  apiVersion: string;
  plural: string;
  /** Defined by an add-on that a cluster may lack. */
  custom?: true;
}

export const KINDS: Record<Kind, KindInfo> = {
  Node: { apiVersion: 'v1', plural: 'nodes' },
  Pod: { apiVersion: 'v1', plural: 'pods' },
  ConfigMap: { apiVersion: 'v1', plural: 'configmaps' },
  Service: { apiVersion: 'v1', plural: 'services' },
  PersistentVolumeClaim: { apiVersion: 'v1', plural: 'persistentvolumeclaims' },
  PersistentVolume: { apiVersion: 'v1', plural: 'persistentvolumes' },
  ResourceQuota: { apiVersion: 'v1', plural: 'resourcequotas' },
  Deployment: { apiVersion: 'apps/v1', plural: 'deployments' },
  ReplicaSet: { apiVersion: 'apps/v1', plural: 'replicasets' },
  StatefulSet: { apiVersion: 'apps/v1', plural: 'statefulsets' },
  PodDisruptionBudget: { apiVersion: 'policy/v1', plural: 'poddisruptionbudgets' },
  HorizontalPodAutoscaler: { apiVersion: 'autoscaling/v2', plural: 'horizontalpodautoscalers' },
  Ingress: { apiVersion: 'networking.k8s.io/v1', plural: 'ingresses' },
  VolumeAttachment: { apiVersion: 'storage.k8s.io/v1', plural: 'volumeattachments' },
  Lease: { apiVersion: 'coordination.k8s.io/v1', plural: 'leases' },
  Rollout: { apiVersion: 'argoproj.io/v1alpha1', plural: 'rollouts', custom: true },
  ScaledObject: { apiVersion: 'keda.sh/v1alpha1', plural: 'scaledobjects', custom: true },
  TargetGroupBinding: { apiVersion: 'elbv2.k8s.aws/v1beta1', plural: 'targetgroupbindings', custom: true },
  NodeClaim: { apiVersion: 'karpenter.sh/v1', plural: 'nodeclaims', custom: true },
};

/** The API group, which is empty for the core kinds. */
export function apiGroupOf(apiVersion: string): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}

/** Other projects reuse kind names such as StatefulSet and Rollout, so the group has to match too. */
export function refersTo(reference: { apiVersion: string; kind: string }, kind: Kind): boolean {
  return reference.kind === kind && apiGroupOf(reference.apiVersion) === apiGroupOf(KINDS[kind].apiVersion);
}
