const KINDS = {
  ConfigMap: 'v1',
  Event: 'v1',
  Namespace: 'v1',
  Node: 'v1',
  PersistentVolume: 'v1',
  PersistentVolumeClaim: 'v1',
  Pod: 'v1',
  ReplicationController: 'v1',
  ResourceQuota: 'v1',
  Secret: 'v1',
  Service: 'v1',
  DaemonSet: 'apps/v1',
  Deployment: 'apps/v1',
  ReplicaSet: 'apps/v1',
  StatefulSet: 'apps/v1',
  Job: 'batch/v1',
  HorizontalPodAutoscaler: 'autoscaling/v2',
  PodDisruptionBudget: 'policy/v1',
  Lease: 'coordination.k8s.io/v1',
  EndpointSlice: 'discovery.k8s.io/v1',
  Rollout: 'argoproj.io/v1alpha1',
};
const CLUSTER_SCOPED = ['Namespace', 'Node', 'PersistentVolume'];

export type Kind = keyof typeof KINDS;

export function isKnownKind(kind: string): kind is Kind {
  return Object.hasOwn(KINDS, kind);
}

export function apiVersionOf(kind: Kind): string {
  if (!isKnownKind(kind)) throw new Error(`The lab knows no kind "${kind}". Use one of: ${Object.keys(KINDS)}`);
  return KINDS[kind];
}

export function pathOf(kind: Kind, namespace?: string, name?: string): string {
  const apiVersion = apiVersionOf(kind);
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const scope = namespace && !CLUSTER_SCOPED.includes(kind) ? `/namespaces/${namespace}` : '';
  return `${root}${scope}/${kind.toLowerCase()}s${name ? `/${name}` : ''}`;
}
