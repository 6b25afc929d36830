// What the drainers have in common. Like the real ones, they wait for a budget and for nothing else.
import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { ApiError } from '../api.js';
import type { Lab } from '../lab.js';
import { pathOf } from '../paths.js';
import { isFinished, isTerminating, podPath } from '../pods.js';

export interface DrainOptions {
  /** The pause after each round of evictions, counted from 0. */
  retryMs(round: number): number;
  limitMs?: number;
  signal: AbortSignal;
  /** Pods that are waited for but not evicted. */
  spares?(pod: any): boolean;
}

export function nodePath(node: string): string {
  return pathOf('Node', undefined, node);
}

/** All but DaemonSet, mirror and finished pods. */
export async function occupantsOf(lab: Lab, node: string): Promise<any[]> {
  const belongsToNode = (pod) => pod.metadata.ownerReferences?.some(({ kind }) => ['DaemonSet', 'Node'].includes(kind));
  return (await podsOn(lab, node)).filter((pod) => !belongsToNode(pod) && !isFinished(pod));
}

/** False if a budget refuses. */
export async function evict(lab: Lab, pod, { dryRun = false } = {}): Promise<boolean> {
  const path = `${podPath(pod)}/eviction${dryRun ? '?dryRun=All' : ''}`;
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.metadata.name } };
  const reply = await lab.api.request('POST', path, eviction);
  if (reply.status < 300 || reply.status === 404) return true;
  // A pod under two budgets gets 500.
  if ([409, 429, 500].includes(reply.status)) return false;
  throw new ApiError('POST', path, reply);
}

/** False if pods are left at the limit. */
export async function drain(lab: Lab, node: string, options: DrainOptions): Promise<boolean> {
  const { retryMs, limitMs = Number.POSITIVE_INFINITY, signal, spares } = options;
  const deadline = Date.now() + limitMs;
  for (let round = 0; ; round++) {
    const pods = await occupantsOf(lab, node);
    signal.throwIfAborted();
    if (pods.length === 0) return true;
    if (Date.now() >= deadline) return false;
    await Promise.all(pods.filter((pod) => !isTerminating(pod) && !spares?.(pod)).map((pod) => evict(lab, pod)));
    await sleep(retryMs(round), undefined, { signal });
  }
}

export function setTaint(
  lab: Lab,
  node: string,
  key: string,
  taint?: { effect: string; value?: string },
): Promise<void> {
  const write = async () => {
    const { metadata, spec } = await lab.api.get(nodePath(node));
    const others = (spec.taints ?? []).filter((other) => other.key !== key);
    const taints = taint ? [...others, { key, ...taint }] : others;
    await lab.api.patch(nodePath(node), { metadata: { resourceVersion: metadata.resourceVersion }, spec: { taints } });
  };
  return pRetry(write, {
    minTimeout: 10,
    shouldRetry: ({ error }) => error instanceof ApiError && error.status === 409,
  });
}

/** The machine ends, and its pods with it, without the minute that the pod garbage collector would take. */
export async function removeNode(lab: Lab, node: string): Promise<void> {
  await lab.api.delete(nodePath(node));
  await Promise.all((await podsOn(lab, node)).map((pod) => lab.api.delete(podPath(pod), { gracePeriodSeconds: 0 })));
}

function podsOn(lab: Lab, node: string): Promise<any[]> {
  return lab.api.list(pathOf('Pod'), { fieldSelector: `spec.nodeName=${node}` });
}
