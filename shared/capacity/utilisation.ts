import { isFinished, staysOnNode } from '../objects/pods.js';
import type { Node, Pod } from '../objects/types.js';
import { addTo, type Resources, requestsOf, resourcesOf } from './resources.js';

/** Requests as a fraction of what is allocatable. */
export interface Share {
  cpu: number;
  memory: number;
}

export interface Utilisation {
  all: Share;
  /** As cluster-autoscaler can be told to count: pods that stay are taken out of both sides of the fraction. */
  movable: Share;
}

/** Pods of other nodes are ignored. */
export function utilisation(node: Node, pods: Pod[]): Utilisation {
  const all: Resources = new Map();
  const movable: Resources = new Map();
  const allocatable = resourcesOf(node.status?.allocatable);
  const leftForMovable = new Map(allocatable);
  for (const pod of pods) {
    if (pod.spec.nodeName !== node.metadata.name || isFinished(pod)) continue;
    const requests = requestsOf(pod);
    addTo(all, requests);
    if (staysOnNode(pod)) addTo(leftForMovable, requests, -1);
    else addTo(movable, requests);
  }
  return { all: shareOf(all, allocatable), movable: shareOf(movable, leftForMovable) };
}

function shareOf(used: Resources, available: Resources): Share {
  const fraction = (name: string): number => {
    const [part, whole] = [used.get(name) ?? 0, available.get(name) ?? 0];
    // With nothing to divide by, any use is full use.
    return whole > 0 ? part / whole : Math.sign(part);
  };
  return { cpu: fraction('cpu'), memory: fraction('memory') };
}
