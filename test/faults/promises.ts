/** Judges a finished run by presurge's promises, from the lab's observer, the proxy's log and the cluster itself. */
import type { LifecycleAction } from '../lab/aws/auto-scaling.js';
import type { LabNode, Observer, Scene } from '../lab/lab.js';
import type { PodRecord } from '../lab/observer.js';
import type { Kind } from '../lab/paths.js';
import { isReady, isTerminating } from '../lab/pods.js';
import { until } from '../lab/until.js';
import { leftoversIn } from '../product/leftovers.js';
import type { LoggedWrite, Rig } from './rig.js';

export interface Workload {
  kind: Kind;
  name: string;
  /** The count that it must end with. Undefined once a person has deleted it. */
  count?: number;
  /** The fewest pods that may serve, not counting those that die with a node. */
  floor: number;
  /** The most pods that may run at once. */
  ceiling?: number;
}

export interface Leaving extends LabNode {
  hook?: LifecycleAction;
  /** The machine died before its time, at this moment. */
  diedAt?: number;
}

export interface Run {
  scene: Scene;
  observer: Observer;
  nodes: Leaving[];
  workloads: Workload[];
  /** Someone besides presurge has changed a workload. */
  isMeddled?: boolean;
}

const SETTLE_MS = 60_000;
/** Before the deadline: the default grace period, and presurge's margin. */
const CUT_OFF_MS = 35_000;
/** After a gap the observer gets everything at once, in no useful order. */
const RELIST_MS = 20;

/** Every workflow has answered its latest request with an end, and every hook has had its answer. */
export function hasEnded(rig: Rig, { nodes }: Pick<Run, 'nodes'>): boolean {
  return nodes.every((node) => {
    const { status, request } = rig.recordOf(node) ?? {};
    const isOver = ['done', 'stuck', 'aborted'].includes(status?.state) && status.revision === request.revision;
    return isOver && (!node.hook || node.hook.result !== undefined);
  });
}

/** One sentence for each broken promise. */
export async function brokenPromises(rig: Rig, run: Run, settleMs = SETTLE_MS): Promise<string[]> {
  let lasting: string[] = [];
  const isSettled = async (): Promise<boolean> => {
    lasting = await leftBehind(rig, run);
    return lasting.length === 0;
  };
  // The controllers need a moment after presurge's last write, and a guard may be left to the sweep.
  await until(isSettled, 'the cluster to be as it was', settleMs).catch((error) => {
    if (lasting.length === 0) throw error;
  });
  await run.observer.stop();
  return [
    ...run.workloads.flatMap((workload) => capacityFaults(rig, run, workload)),
    ...budgetFaults(rig, run),
    ...run.nodes.flatMap((node) => outcomeFaults(rig, run, node)),
    ...lasting,
  ];
}

function capacityFaults(
  rig: Rig,
  { observer, nodes, isMeddled }: Run,
  { name, count, floor, ceiling = Infinity }: Workload,
): string[] {
  const pods = observer.pods(name);
  const { lowestServing, peakPods } = observer.workload(name);
  const died = pods.filter((pod) => {
    const node = nodes.find(({ name }) => name === pod.node);
    // A workload that may not surge loses at the cut-off whatever its budget has held until then.
    const cutOff = node && ceiling === count ? rig.recordOf(node)?.status.deadline - CUT_OFF_MS : Number.NaN;
    return (
      (pod.terminatingAt ?? Infinity) >= cutOff ||
      (node?.diedAt !== undefined && (pod.terminatingAt ?? Infinity) >= node.diedAt)
    );
  }).length;
  const servingAt = (time: number): number =>
    pods.filter((pod) => (pod.readyAt ?? Infinity) <= time && time < (pod.terminatingAt ?? Infinity)).length;
  const moments = pods.flatMap((pod) => [pod.createdAt, pod.terminatingAt ?? []].flat()).map((at) => at + RELIST_MS);
  const lowest = observer.gaps
    ? Math.min(...moments.map(servingAt)) + (isMeddled ? 0 : removedUnasked(rig, name, pods))
    : lowestServing;
  // A controller whose create lost its reply in a restart of the API server makes the pod twice.
  const peak = observer.gaps ? mostAskedFor(rig, name, pods) : peakPods;
  return [
    lowest < floor - died && `lost capacity: ${name} fell to ${lowest} serving, below ${floor - died}`,
    peak > ceiling && `too many pods: ${name} ran ${peak} at once, above ${ceiling}`,
  ].filter((fault) => fault !== false);
}

/**
 * A controller whose delete lost its reply in a restart of the API server picks other pods and deletes those too.
 * These are its deletions beyond all that presurge's lower counts and hand-backs asked for.
 */
function removedUnasked({ writes }: Rig, workload: string, pods: PodRecord[]): number {
  const isWritten = (pod: PodRecord, { name, resource, method }: LoggedWrite): boolean =>
    name === pod.name && (resource === 'pods/eviction' || method === 'DELETE');
  const deleted = pods.filter((pod) => pod.leftBy === 'deletion' && !writes.some((write) => isWritten(pod, write)));
  let [count, asked] = [0, 0];
  for (const { name, body, status } of writes) {
    if (status >= 300) continue;
    const next = name === workload ? (body.spec?.replicas ?? count) : count;
    const isHandBack = body?.metadata?.annotations?.['presurge/handed-over'] === null;
    asked += Math.max(0, count - next) + Number(isHandBack && pods.some((pod) => pod.name === name));
    count = next;
  }
  return asked > 0 ? Math.max(0, deleted.length - asked) : 0;
}

/** The count that presurge set, with the pods that it had handed over and not yet evicted, at its highest. */
function mostAskedFor({ writes }: Rig, workload: string, pods: PodRecord[]): number {
  const handedOver = new Set<PodRecord>();
  let count = pods.filter(({ createdAt }) => createdAt === Math.min(...pods.map((pod) => pod.createdAt))).length;
  let most = count;
  for (const { name, resource, body, status, at } of writes) {
    if (status >= 300) continue;
    const pod = pods.find((each) => each.name === name);
    if (name === workload) count = body.spec?.replicas ?? count;
    if (pod && resource === 'pods' && body.metadata?.annotations?.['presurge/handed-over']) handedOver.add(pod);
    else if (pod) handedOver.delete(pod);
    most = Math.max(most, count + [...handedOver].filter(({ terminatingAt = Infinity }) => terminatingAt > at).length);
  }
  return most;
}

function budgetFaults(rig: Rig, run: Run): string[] {
  const writes = rig.writes.filter(({ namespace }) => namespace === run.scene.namespace);
  return writes.flatMap((write) => {
    const { method, resource, name } = write;
    if (resource === 'pods' && method === 'DELETE' && !mayDelete(rig, run, write, writes))
      return `budget passed by: ${name} was deleted`;
    const isUsersBudget = resource === 'poddisruptionbudgets' && !name?.startsWith('presurge-guard-');
    return isUsersBudget ? `budget edited: ${method} ${name}` : [];
  });
}

/** The one exception: the pod's machine is dead, or is about to die and the eviction has been refused. */
function mayDelete(
  rig: Rig,
  { observer, nodes }: Run,
  { name, body, at }: LoggedWrite,
  writes: LoggedWrite[],
): boolean {
  const pod = observer.pods().find(({ uid }) => uid === body.preconditions.uid);
  const node = nodes.find((each) => each.name === pod?.node);
  if (!node) return false;
  const wasRefused = writes.some(
    (each) => each.resource === 'pods/eviction' && each.name === name && each.status === 429,
  );
  return at >= (node.diedAt ?? Infinity) || (wasRefused && at >= rig.recordOf(node).status.deadline - CUT_OFF_MS);
}

function outcomeFaults(rig: Rig, { observer }: Run, node: Leaving): string[] {
  const { status, request } = rig.recordOf(node) ?? {};
  const expected = request?.abortedBy ? 'aborted' : 'done';
  const { hook, diedAt = Infinity } = node;
  const releasedAt = hook?.endedAt ?? Infinity;
  const cutShort = observer
    .pods()
    .filter(
      (pod) => pod.node === node.name && (pod.terminatingAt ?? Infinity) > releasedAt + 1_000 && releasedAt < diedAt,
    );
  return [
    status?.state !== expected &&
      `not ${expected}: ${node.name} is ${status?.state}: ${JSON.stringify(status?.verdict)}`,
    hook !== undefined && hook.result !== 'CONTINUE' && `hook unanswered: ${node.name} has ${hook.result}`,
    cutShort.length > 0 && `hook completed early: ${node.name} still ran ${cutShort[0].name}`,
  ].filter((fault) => fault !== false);
}

async function leftBehind(rig: Rig, run: Run): Promise<string[]> {
  const { scene } = run;
  const pods = (await scene.pods()).filter((pod) => !isTerminating(pod));
  const faults = await Promise.all([
    ...run.workloads.map((workload) => sizeFaults(rig, scene, workload, pods)),
    ...run.nodes.map((node) => nodeFaults(rig, scene, node, pods)),
  ]);
  // Listing every kind is the costly part, so it waits until the rest is in order.
  if (faults.flat().length > 0) return faults.flat();
  return (await leftoversIn(rig.lab, scene.namespace)).map((leftover) => `left behind: ${leftover}`);
}

async function sizeFaults({ lab }: Rig, scene: Scene, { kind, name, count }: Workload, all: any[]): Promise<string[]> {
  const pods = all.filter(({ metadata }) => metadata.labels.app === name);
  const replicas = (await lab.api.find(scene.path(kind, name)))?.spec.replicas;
  if (replicas !== count) return [`left behind: ${name} has the count ${replicas}, not ${count}`];
  const ready = pods.filter(isReady).length;
  return pods.length === (count ?? 0) && ready === pods.length
    ? []
    : [`not whole: ${name} has ${pods.length} pods, ${ready} Ready, for the count ${count}`];
}

async function nodeFaults(rig: Rig, scene: Scene, node: Leaving, pods: any[]): Promise<string[]> {
  if (node.diedAt !== undefined) return [];
  const { metadata, spec } = await scene.get('Node', node.name);
  if (rig.recordOf(node)?.request.abortedBy) {
    const marks = JSON.stringify([metadata.annotations, metadata.labels, spec.taints]);
    return spec.unschedulable || marks.includes('presurge') ? [`left behind: marks on the aborted ${node.name}`] : [];
  }
  const staying = pods.filter((pod) => pod.spec.nodeName === node.name);
  if (staying.length > 0) return [`not drained: ${node.name} runs ${staying[0].metadata.name}`];
  return spec.unschedulable ? [] : [`not drained: ${node.name} is not cordoned`];
}
