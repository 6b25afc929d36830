/** Judges a workload's fewest serving pods, and its most. */
import type { PodRecord } from '../lab/observer.js';
import type { LoggedWrite, Rig } from './rig.js';
import { CUT_OFF_MS, type Run, type Workload } from './run.js';

/** After a gap the observer gets everything at once, in no useful order. */
const RELIST_MS = 20;

/** Where one of presurge's writes left a workload. */
interface Asked {
  /** Its count, with the pods that were handed over and not yet evicted. */
  pods: number;
  /** How many pods the write told the controller to remove. */
  removals: number;
}

export function capacityFaults(rig: Rig, run: Run, workload: Workload): string[] {
  const { observer, isMeddled } = run;
  const { name, floor, ceiling = Infinity, canaries } = workload;
  const pods = observer.pods(name);
  const asked = askedOf(rig, name, pods);
  const { lowestServing, peakPods } = observer.workload(name);
  const excused = pods.filter((pod) => isExcused(rig, run, workload, pod)).length;
  const lowest = observer.gaps
    ? lowestAcrossGaps(pods) + (isMeddled ? 0 : removedUnasked(rig, pods, asked))
    : lowestServing;
  // A controller whose create lost its reply in a restart of the API server makes the pod twice.
  const peak = observer.gaps ? Math.max(0, ...asked.map((each) => each.pods)) : peakPods;
  const templates = canaries && !observer.gaps && excused === 0 ? Object.entries(observer.templates(name)) : [];
  return [
    lowest < floor - excused && `lost capacity: ${name} fell to ${lowest} serving, below ${floor - excused}`,
    peak > ceiling && `too many pods: ${name} ran ${peak} at once, above ${ceiling}`,
    ...templates.map(
      ([hash, each]) => each.lowestServing < each.initialServing && `lost capacity: ${name} in the template ${hash}`,
    ),
  ].filter((fault) => fault !== false);
}

/** It died with its node, or its workload may not surge and so loses at the cut-off what its budget held until then. */
function isExcused(rig: Rig, { nodes }: Run, { count, ceiling }: Workload, pod: PodRecord): boolean {
  const { terminatingAt = Infinity } = pod;
  const node = nodes.find(({ name }) => name === pod.node);
  if (!node) return false;
  const isCutOff = ceiling === count && terminatingAt >= rig.recordOf(node)?.status.deadline - CUT_OFF_MS;
  return isCutOff || (node.diedAt !== undefined && terminatingAt >= node.diedAt);
}

function lowestAcrossGaps(pods: PodRecord[]): number {
  const servingAt = (time: number): number =>
    pods.filter((pod) => (pod.readyAt ?? Infinity) <= time && time < (pod.terminatingAt ?? Infinity)).length;
  const moments = pods.flatMap((pod) => [pod.createdAt, pod.terminatingAt ?? []].flat());
  return Math.min(...moments.map((at) => servingAt(at + RELIST_MS)));
}

/**
 * A controller whose delete lost its reply in a restart of the API server picks other pods and deletes those too.
 * These are its deletions beyond all that presurge's lower counts and hand-backs asked for.
 */
function removedUnasked({ writes }: Rig, pods: PodRecord[], asked: Asked[]): number {
  const isWritten = (pod: PodRecord, { name, resource, method }: LoggedWrite): boolean =>
    name === pod.name && (resource === 'pods/eviction' || method === 'DELETE');
  const deleted = pods.filter((pod) => pod.leftBy === 'deletion' && !writes.some((write) => isWritten(pod, write)));
  const removals = asked.reduce((sum, each) => sum + each.removals, 0);
  return removals > 0 ? Math.max(0, deleted.length - removals) : 0;
}

function askedOf({ writes }: Rig, workload: string, pods: PodRecord[]): Asked[] {
  const handedOver = new Set<PodRecord>();
  let count = pods.filter(({ createdAt }) => createdAt === pods[0].createdAt).length;
  let hasWritten = false;
  return writes
    .filter(({ status }) => status < 300)
    .map(({ name, body, at }) => {
      const pod = pods.find((each) => each.name === name);
      const mark = body?.metadata?.annotations?.['presurge/handed-over'];
      const next = name === workload ? body.spec?.replicas : undefined;
      const lowered = hasWritten && next !== undefined ? Math.max(0, count - next) : 0;
      hasWritten ||= next !== undefined;
      count = next ?? count;
      if (pod && mark) handedOver.add(pod);
      else if (pod) handedOver.delete(pod);
      const running = [...handedOver].filter(({ terminatingAt = Infinity }) => terminatingAt > at);
      return { pods: count + running.length, removals: lowered + Number(pod !== undefined && mark === null) };
    });
}
