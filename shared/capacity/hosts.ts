/** Nodes and pods, reduced to what scheduling looks at. */
import { CORDON_TAINT, isNodeReady } from '../objects/nodes.js';
import type { Labels, Node, Pod, Taint } from '../objects/types.js';
import { isSidecar, type Resources, requestsOf, resourcesOf } from './resources.js';

const NOT_READY: Taint = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };
const ANY_ADDRESS = '0.0.0.0';

export interface Host {
  name: string;
  labels: Labels;
  ready: boolean;
  cordoned: boolean;
  /** The taints that forbid scheduling, with those that the node controller derives from the two flags. */
  taints: Taint[];
  softTaints: Taint[];
  allocatable: Resources;
}

export interface HostPort {
  port: string;
  address: string;
}

/** What a pod takes of any node. */
export interface Footprint {
  requests: Resources;
  ports: HostPort[];
  priority: number;
}

/** A pod on a node: one that is there, or a replacement that a trial has booked. */
export interface Resident extends Footprint {
  pod: Pod;
  host: Host;
  terminating: boolean;
}

export function hostOf(node: Node): Host {
  const { metadata, spec, status } = node;
  const ready = isNodeReady(node);
  const cordoned = spec.unschedulable ?? false;
  const taints = [...(spec.taints ?? []), ...(cordoned ? [CORDON_TAINT] : []), ...(ready ? [] : [NOT_READY])];
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    ready,
    cordoned,
    taints: taints.filter(({ effect }) => effect !== 'PreferNoSchedule'),
    softTaints: taints.filter(({ effect }) => effect === 'PreferNoSchedule'),
    allocatable: resourcesOf(status?.allocatable),
  };
}

export function footprintOf(pod: Pod): Footprint {
  const ports = [...(pod.spec.initContainers ?? []).filter(isSidecar), ...pod.spec.containers]
    .flatMap((container) => container.ports ?? [])
    .filter(({ hostPort }) => hostPort)
    .map(({ hostPort, protocol, hostIP }) => ({
      port: `${hostPort}/${protocol ?? 'TCP'}`,
      address: hostIP || ANY_ADDRESS,
    }));
  return { requests: requestsOf(pod), ports, priority: pod.spec.priority ?? 0 };
}

export function portsCollide(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && (a.address === b.address || a.address === ANY_ADDRESS || b.address === ANY_ADDRESS);
}

export function namespaceOf({ metadata }: { metadata: { namespace?: string } }): string {
  return metadata.namespace ?? 'default';
}
