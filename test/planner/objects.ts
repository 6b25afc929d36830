/** The objects of a made-up cluster, as the planner reads them. */
import { createHash } from 'node:crypto';

export interface Shape {
  kind: 'Deployment' | 'ReplicaSet' | 'StatefulSet';
  /** For each pod, the index of its node. */
  places: number[];
  /** For a Deployment. */
  strategy?: 'Recreate' | { maxSurge: number | string };
  budget?: { minAvailable: number | string } | { maxUnavailable: number | string };
  /** Its count belongs to server-side apply. */
  isApplied?: boolean;
  hasDisk?: boolean;
  minReadySeconds?: number;
}

export function uidOf(text: string): string {
  return createHash('md5')
    .update(text)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function object(kind: string, name: string, namespace: string | undefined, rest: any = {}): any {
  const metadata = {
    name,
    namespace,
    uid: uidOf(`${kind}/${name}`),
    resourceVersion: '1',
    generation: 1,
    ...rest.metadata,
  };
  return { kind, status: {}, ...rest, metadata };
}

export function referenceTo({ kind, metadata: { name, uid } }: any): object {
  return { apiVersion: 'apps/v1', kind, name, uid, controller: true };
}

export function countOwnedBy(manager: string, operation = 'Update'): object[] {
  return [{ manager, operation, fieldsV1: { 'f:spec': { 'f:replicas': {} } } }];
}

export function nodeNamed(name: string, labels: object = {}): any {
  const allocatable = { cpu: '1000', memory: '1000Gi', pods: '10000' };
  const status = { allocatable, conditions: [{ type: 'Ready', status: 'True' }], nodeInfo: { bootID: 'boot' } };
  return object('Node', name, undefined, {
    metadata: { labels },
    spec: { providerID: 'aws:///a/i-0123456789abcdef0' },
    status,
  });
}

/** `set` owns the pods, and is `top` itself unless that is a Deployment. */
export function workloadOf(name: string, namespace: string, shape: Shape): { top: any; set: any; budget?: any } {
  const { kind, places, strategy, minReadySeconds } = shape;
  const selector = { matchLabels: { app: name } };
  const spec = { replicas: places.length, selector, minReadySeconds };
  const managedFields = shape.isApplied ? countOwnedBy('gitops', 'Apply') : countOwnedBy('kubectl');
  const update = strategy === 'Recreate' ? { type: strategy } : { type: 'RollingUpdate', rollingUpdate: strategy };
  const top = object(kind, name, namespace, { metadata: { managedFields }, spec: { ...spec, strategy: update } });
  const set =
    kind === 'Deployment'
      ? object('ReplicaSet', `${name}-5d8f7c9b6d`, namespace, {
          metadata: { ownerReferences: [referenceTo(top)] },
          spec,
        })
      : top;
  const budget =
    shape.budget && object('PodDisruptionBudget', name, namespace, { spec: { selector, ...shape.budget } });
  return { top, set, budget };
}

export function podOf(set: any, shape: Shape, serial: number, nodeName: string | undefined): any {
  const { name, namespace } = set.metadata;
  const volumes = shape.hasDisk ? [{ name: 'data', awsElasticBlockStore: { volumeID: 'vol-1' } }] : undefined;
  // The API server shortens a generated name to 63 characters.
  return object('Pod', `${name.slice(0, 57)}-${String(serial).padStart(5, '0')}`, namespace, {
    metadata: { labels: set.spec.selector.matchLabels, ownerReferences: [referenceTo(set)] },
    spec: { nodeName, volumes, containers: [{ name: 'main' }] },
    status: { phase: 'Pending' },
  });
}
