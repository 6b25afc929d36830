import type { Scene } from '../lab/lab.js';
import { isReady, isTerminating } from '../lab/pods.js';
import { until } from '../lab/until.js';
import { leftoversIn } from '../product/leftovers.js';
import { capacityFaults } from './capacity.js';
import type { LoggedWrite, Rig } from './rig.js';
import { CUT_OFF_MS, type Leaving, type Run, type Workload } from './run.js';

const SETTLE_MS = 60_000;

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

async function sizeFaults(
  { lab }: Rig,
  scene: Scene,
  { kind, name, count, canaries = 0 }: Workload,
  all: any[],
): Promise<string[]> {
  const pods = all.filter(({ metadata }) => metadata.labels.app === name);
  const replicas = (await lab.api.find(scene.path(kind, name)))?.spec.replicas;
  if (replicas !== count) return [`left behind: ${name} has the count ${replicas}, not ${count}`];
  const ready = pods.filter(isReady).length;
  return pods.length === (count ?? 0) + canaries && ready === pods.length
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
