import { randomUUID } from 'node:crypto';
import type { Labels } from './pods.js';

export interface LabNode {
  name: string;
  uid: string;
  instanceId: string;
}

/** A node, or its full name. */
export type NodeRef = string | { name: string };

export interface NodeOptions {
  /** Default 4. */
  cpu?: string | number;
  /** Default 16Gi. */
  memory?: string;
  /** Default 110. */
  pods?: number;
  /** Default eu-west-1a. */
  zone?: string;
  labels?: Labels;
  annotations?: Labels;
  taints?: { key: string; value?: string; effect: string }[];
  /** The full name, in place of a unique one. */
  name?: string;
  instanceId?: string;
}

export function nodeName(node: NodeRef): string {
  return typeof node === 'string' ? node : node.name;
}

export function readyCondition(ready: boolean): object {
  const now = new Date().toISOString();
  const state = ready ? { status: 'True', reason: 'KubeletReady' } : { status: 'Unknown', reason: 'NodeStatusUnknown' };
  return { type: 'Ready', ...state, lastHeartbeatTime: now, lastTransitionTime: now };
}

export function nodeManifest(name: string, instanceId: string, options: NodeOptions): object {
  const { cpu = 4, memory = '16Gi', pods = 110, zone = 'eu-west-1a', annotations, taints } = options;
  const capacity = { cpu: String(cpu), memory, pods: String(pods) };
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'topology.kubernetes.io/zone': zone,
    ...options.labels,
  };
  return {
    metadata: { name, labels, annotations },
    spec: { providerID: `aws:///${zone}/${instanceId}`, taints },
    status: { capacity, allocatable: capacity, conditions: [readyCondition(true)], nodeInfo: { bootID: randomUUID() } },
  };
}
