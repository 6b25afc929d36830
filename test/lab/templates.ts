import type { NodeRef } from './nodes.js';
import { POOL_LABEL } from './placement.js';
import type { Labels } from './pods.js';

export interface PodOptions {
  /** Where the first pods land: all on one node, or on each of a list in turn. Default: the scheduler decides. */
  on?: NodeRef | NodeRef[];
  /** Requested CPU. Default 100m. */
  cpu?: string | number;
  memory?: string;
  /** Default `<namespace>/<name>:1`, so that breaking it affects one workload. */
  image?: string;
  startMs?: number;
  stopMs?: number;
  runMs?: number;
  gateMs?: number;
  /** On the object and on its pods. */
  labels?: Labels;
  /** On the object. */
  annotations?: Labels;
  podLabels?: Labels;
  podAnnotations?: Labels;
  /** Laid over the pod's spec; a `nodeSelector` adds to the pool's. */
  podSpec?: Record<string, any>;
  /** False returns before the pods are Ready. Otherwise the first pods skip their start time. */
  wait?: boolean;
}

export interface WorkloadOptions extends PodOptions {
  /** Default: as many as `on` lists, or one. */
  replicas?: number;
  minReadySeconds?: number;
  /** Laid over the object's spec. */
  spec?: Record<string, any>;
  ownerReferences?: object[];
  /** Creates it by server-side apply, under this field manager. */
  applyAs?: string;
}

export interface DeploymentOptions extends WorkloadOptions {
  /** A DeploymentStrategy, or just its type. */
  strategy?: 'Recreate' | 'RollingUpdate' | Record<string, any>;
  /** Paused once its pods are there. */
  paused?: boolean;
}

export function defaultImage(namespace: string, name: string): string {
  return `${namespace}/${name}:1`;
}

export function podTemplate(namespace: string, name: string, options: PodOptions): { metadata: any; spec: any } {
  const { cpu = '100m', memory, image = defaultImage(namespace, name), podSpec } = options;
  return {
    metadata: {
      labels: { app: name, ...options.labels, ...options.podLabels },
      annotations: { ...timingAnnotations(options), ...options.podAnnotations },
    },
    spec: {
      containers: [{ name: 'main', image, resources: { requests: { cpu: String(cpu), memory } } }],
      ...podSpec,
      nodeSelector: { [POOL_LABEL]: namespace, ...podSpec?.nodeSelector },
    },
  };
}

function timingAnnotations({ startMs, stopMs, runMs, gateMs }: PodOptions): Labels {
  const times = { 'lab/start-ms': startMs, 'lab/stop-ms': stopMs, 'lab/run-ms': runMs, 'lab/gate-ms': gateMs };
  return Object.fromEntries(Object.entries(times).flatMap(([key, ms]) => (ms === undefined ? [] : [[key, `${ms}`]])));
}
