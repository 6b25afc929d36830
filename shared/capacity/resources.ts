import { parseQuantity } from '../objects/quantities.js';
import type { Pod } from '../objects/types.js';

/** Whole numbers, so that sums are exact: cpu in thousandths, everything else in its base unit. */
export type Resources = Map<string, number>;

type Container = Pod['spec']['containers'][number];

export function amountOf(resource: string, quantity: string): number {
  const scale = resource === 'cpu' ? 1000 : 1;
  // Kubernetes rounds up, but 1.1 * 1000 must stay 1100.
  return Math.max(0, Math.ceil(parseQuantity(quantity) * scale - 1e-6));
}

export function resourcesOf(quantities: Record<string, string> | undefined): Resources {
  return new Map(Object.entries(quantities ?? {}).map(([name, quantity]) => [name, amountOf(name, quantity)]));
}

export function addTo(total: Resources, more: Resources, sign = 1): Resources {
  for (const [name, amount] of more) total.set(name, (total.get(name) ?? 0) + sign * amount);
  return total;
}

function raiseTo(total: Resources, least: Resources): Resources {
  for (const [name, amount] of least) total.set(name, Math.max(total.get(name) ?? 0, amount));
  return total;
}

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === 'Always';
}

/** What the pod takes of a node's allocatable resources, its slot in `pods` included. */
export function requestsOf(pod: Pod): Resources {
  return addTo(totalOf(pod, 'requests'), resourcesOf(pod.spec.overhead)).set('pods', 1);
}

export function cpuOf(pod: Pod): number {
  return requestsOf(pod).get('cpu') ?? 0;
}

export function limitsOf(pod: Pod): Resources {
  const limits = totalOf(pod, 'limits');
  const overhead = [...resourcesOf(pod.spec.overhead)].filter(([name]) => limits.has(name));
  return addTo(limits, new Map(overhead));
}

/** Init containers run one at a time, each beside the sidecars that started before it. */
function totalOf({ spec }: Pod, side: 'requests' | 'limits'): Resources {
  const running: Resources = new Map();
  const startUp: Resources = new Map();
  for (const container of spec.initContainers ?? []) {
    const own = resourcesOf(container.resources?.[side]);
    if (isSidecar(container)) addTo(running, own);
    else raiseTo(startUp, addTo(own, running));
  }
  for (const container of spec.containers) addTo(running, resourcesOf(container.resources?.[side]));
  return new Map([...raiseTo(running, startUp), ...resourcesOf(spec.resources?.[side])]);
}
