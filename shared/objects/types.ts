import type * as k8s from '@kubernetes/client-node';

/** An API type as it is on the wire: timestamps are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Wire<T[Key]> } : T;

export type Metadata = Wire<k8s.V1ObjectMeta> & { name: string; uid: string; resourceVersion: string };

export interface KubeObject {
  metadata: Metadata;
}

/** An object that the API server has stored, so that its metadata and spec are there. */
type Stored<T extends { spec?: unknown }> = Omit<Wire<T>, 'metadata' | 'spec'> &
  KubeObject & { spec: Wire<NonNullable<T['spec']>> };

export type Node = Stored<k8s.V1Node>;
export type Pod = Stored<k8s.V1Pod>;
export type ReplicaSet = Stored<k8s.V1ReplicaSet>;
export type Deployment = Stored<k8s.V1Deployment>;
export type StatefulSet = Stored<k8s.V1StatefulSet>;
export type Budget = Stored<k8s.V1PodDisruptionBudget>;
export type Autoscaler = Stored<k8s.V2HorizontalPodAutoscaler>;
export type Service = Stored<k8s.V1Service>;
export type Ingress = Stored<k8s.V1Ingress>;
export type Claim = Stored<k8s.V1PersistentVolumeClaim>;
export type Volume = Stored<k8s.V1PersistentVolume>;
export type VolumeAttachment = Stored<k8s.V1VolumeAttachment>;
export type Quota = Stored<k8s.V1ResourceQuota>;
export type Lease = Stored<k8s.V1Lease>;
export type ConfigMap = KubeObject & { data?: Record<string, string> };

export type LabelSelector = k8s.V1LabelSelector;
export type OwnerReference = k8s.V1OwnerReference;
export type Taint = Wire<k8s.V1Taint>;
export type Toleration = k8s.V1Toleration;
export type Labels = Record<string, string>;

export interface ScaledObject extends KubeObject {
  spec: { scaleTargetRef: { kind?: string; name: string }; minReplicaCount?: number; maxReplicaCount?: number };
}

export interface TargetGroupBinding extends KubeObject {
  spec: { targetType?: 'ip' | 'instance'; serviceRef: { name: string } };
}

export interface NodeClaim extends KubeObject {
  status?: { providerID?: string; conditions?: { type: string; status: string }[] };
}
