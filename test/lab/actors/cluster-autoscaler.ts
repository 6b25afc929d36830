import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab, Scene } from '../lab.js';
import { type NodeRef, nodeName } from '../nodes.js';
import { type Actor, startActor } from './actor.js';
import { drain, occupantsOf, removeNode, setTaint } from './draining.js';

export const TO_BE_DELETED = 'ToBeDeletedByClusterAutoscaler';
export const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';

export interface ClusterAutoscalerOptions {
  /** From the taint to the first eviction. Default 100; the real one is 5 s. */
  pauseMs?: number;
  /** Default 200; the real one is 10 s. */
  retryMs?: number;
  /** When it gives up. Default 30 s; the real one is 2 min. */
  limitMs?: number;
  /** Cordons as well as taints, as releases after 1.32 do. Default false. */
  cordons?: boolean;
  /** Removes a node of the scene that has been empty for this long. Default never. */
  unneededMs?: number;
}

export interface ClusterAutoscaler extends Actor {
  readonly removed: string[];
  /** Acts on a node that it has already chosen: the budgets that would have stopped the choice are not checked. */
  scaleDown(node: NodeRef): Promise<'removed' | 'gave-up'>;
}

export async function startClusterAutoscaler(
  lab: Lab,
  scene: Scene,
  options: ClusterAutoscalerOptions = {},
): Promise<ClusterAutoscaler> {
  const { pauseMs = 100, retryMs = 200, limitMs = 30_000, cordons, unneededMs } = options;
  const stopping = new AbortController();
  const { signal } = stopping;
  const removed: string[] = [];
  const emptySince = new Map<string, number>();

  async function scaleDown(node: NodeRef): Promise<'removed' | 'gave-up'> {
    const name = nodeName(node);
    await setTaint(lab, name, TO_BE_DELETED, { effect: 'NoSchedule', value: String(Math.floor(Date.now() / 1000)) });
    if (cordons) await scene.cordon(name);
    await sleep(pauseMs, undefined, { signal });
    if (await drain(lab, name, { retryMs: () => retryMs, limitMs, signal })) {
      await removeNode(lab, name);
      removed.push(name);
      return 'removed';
    }
    await setTaint(lab, name, TO_BE_DELETED);
    if (cordons) await scene.uncordon(name);
    return 'gave-up';
  }

  async function removeUnneeded(afterMs: number): Promise<void> {
    for (const { metadata } of await scene.list('Node')) {
      const { name, annotations } = metadata;
      const isNeeded = annotations?.[SCALE_DOWN_DISABLED] === 'true' || (await occupantsOf(lab, name)).length > 0;
      if (isNeeded) emptySince.delete(name);
      else if (!emptySince.has(name)) emptySince.set(name, Date.now());
      else if (Date.now() - (emptySince.get(name) as number) >= afterMs) await scaleDown(name);
    }
  }

  const scanner = unneededMs === undefined ? undefined : await startActor(lab, () => removeUnneeded(unneededMs));
  const stop = async () => {
    const scanned = scanner?.stop();
    stopping.abort();
    await scanned;
  };
  return { removed, scaleDown, stop };
}
