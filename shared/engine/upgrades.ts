import type { NodegroupInfo } from '../aws/nodegroups.js';
import type { NodegroupUpdate } from '../notices/signal.js';
import { resolveAmount } from '../objects/amounts.js';
import { DAY } from '../objects/durations.js';
import { instanceIdOf, NODEGROUP_LABEL } from '../objects/nodes.js';
import type { Node } from '../objects/types.js';
import { nodeInScope } from '../policy/scope.js';
import { type Notice, stands, type Upgrade } from '../workflows/notice.js';
import type { Workflow } from '../workflows/record.js';
import { withdrawn, workflowIdOf } from '../workflows/request.js';
import { afterUpgrade, withNotice } from '../workflows/upkeep.js';
import { type Change, changeAll } from './chain.js';
import type { Engine } from './engine.js';
import type { Scene, Taken } from './intake.js';

/** Guards never stand for good, even if nobody is left to see the update end. Whoever follows it renews its notices. */
const NOTICE_LIFE_MS = DAY;

/** Answers the news that an update has begun. */
export async function followUpdate(engine: Engine, scene: Scene, signal: NodegroupUpdate): Promise<Taken> {
  const { cluster, nodegroup, updateId, at } = signal;
  const nodegroups = await engine.cloud.nodegroups(cluster);
  const { status } = await nodegroups.update(nodegroup, updateId);
  if (status !== 'InProgress') return { ignored: `the update of ${nodegroup} has ended (${status})` };
  const { old = [], current = [] } = (await nodegroups.outdated()).find((each) => each.nodegroup === nodegroup) ?? {};
  // The event can come before EKS has moved the group to its new launch template.
  const predates = (node: Node): boolean => Date.parse(node.metadata.creationTimestamp ?? '') <= at;
  const nodes = old.length > 0 ? nodesOf(scene, old) : nodesOf(scene, current).filter(predates);
  const upgrade = upgradeOf(scene, nodegroup, await nodegroups.describe(nodegroup), updateId);
  return { workflows: await announceUpgrade(engine, scene, nodes, upgrade) };
}

/** Finds updates that no event announced, and withdraws the notices of those that have ended. */
export async function sweepUpgrades(
  engine: Engine,
  cluster: string,
  scene: Scene,
  workflows: Workflow[],
): Promise<void> {
  const nodegroups = await engine.cloud.nodegroups(cluster);
  const followed = followedUpdates(workflows, engine.kube.now());
  const active = new Map<string, string>();
  for (const [updateId, { nodegroup, members }] of followed) {
    const { status } = await nodegroups.update(nodegroup, updateId);
    const why = `the update of ${nodegroup} ended (${status})`;
    if (status === 'InProgress') active.set(nodegroup, updateId);
    await changeMembers(engine, scene, members, (workflow, node, now) =>
      status === 'InProgress' ? renewed(workflow, now) : afterUpgrade(workflow, node, why, now),
    );
  }
  for (const { nodegroup, old, current } of await nodegroups.outdated()) {
    const updateId = active.get(nodegroup) ?? (old.length > 0 ? await nodegroups.activeUpdate(nodegroup) : undefined);
    if (!updateId) continue;
    const members = followed.get(updateId)?.members ?? [];
    const except = (ids: string[], known: Workflow[]): Node[] => {
      const covered = new Set(known.map(({ node }) => node.instanceId));
      return nodesOf(
        scene,
        ids.filter((id) => !covered.has(id)),
      );
    };
    // A node can look new until EKS has moved the group to its next launch template.
    const knownAsOld = members.filter(({ request }) =>
      request.notices.some(({ key }) => key === `upgrade:${updateId}`),
    );
    const [oldNodes, newNodes] = [except(old, knownAsOld), except(current, members)];
    if (oldNodes.length + newNodes.length === 0) continue;
    const upgrade = upgradeOf(scene, nodegroup, await nodegroups.describe(nodegroup), updateId);
    await announceUpgrade(engine, scene, oldNodes, upgrade);
    await announceUpgrade(engine, scene, newNodes, { ...upgrade, isNew: true });
  }
}

export function upgradeOf(
  scene: Scene,
  nodegroup: string,
  { maxUnavailable }: NodegroupInfo,
  updateId?: string,
): Upgrade {
  return {
    nodegroup,
    updateId,
    parallel: Math.max(1, resolveAmount(maxUnavailable, nodesIn(scene, nodegroup).length, 'up')),
  };
}

function nodesIn({ nodes }: Scene, nodegroup: string): Node[] {
  return nodes.filter(({ metadata }) => metadata.labels?.[NODEGROUP_LABEL] === nodegroup);
}

/** Gives each node the update's notice, in place of the one that stood for it before it had an id. */
export function announceUpgrade(
  engine: Engine,
  scene: Scene,
  nodes: Node[],
  upgrade: Upgrade,
  lifeMs = NOTICE_LIFE_MS,
): Promise<Workflow[]> {
  const now = engine.kube.now();
  const expiresAt = now + lifeMs;
  const key = `upgrade:${upgrade.updateId ?? `pending-${now}`}${upgrade.isNew ? ':new' : ''}`;
  const notice = { key, trigger: 'upgrade', response: upgrade.isNew ? 'assist' : 'drain', upgrade, expiresAt } as const;
  const isOutdated = (other: Notice): boolean => other.trigger === 'upgrade' && other.key !== key;
  const inScope = nodes.filter((node) => nodeInScope(scene.controls.policy, node));
  return changeAll(
    engine,
    inScope.map((node) => [
      workflowIdOf(node.metadata.uid),
      (before) => withdrawn(withNotice(before, node, notice, now), isOutdated, 'the update began', now),
    ]),
  );
}

function renewed(workflow: Workflow, now: number): Workflow {
  const { request } = workflow;
  const isAging = (notice: Notice): boolean =>
    notice.upgrade?.updateId !== undefined && stands(notice, now) && !stands(notice, now + NOTICE_LIFE_MS / 2);
  if (!request.notices.some(isAging)) return workflow;
  const notices = request.notices.map((each) => (isAging(each) ? { ...each, expiresAt: now + NOTICE_LIFE_MS } : each));
  return { ...workflow, request: { ...request, notices } };
}

/** Changes the workflows of an upgrade. A node that is gone keeps its record as it ended. */
export function changeMembers(
  engine: Engine,
  { nodes }: Scene,
  workflows: Workflow[],
  change: (workflow: Workflow, node: Node, now: number) => Workflow,
): Promise<Workflow[]> {
  const present = new Map(nodes.map((node) => [node.metadata.uid, node]));
  const changes = workflows.flatMap((workflow): [string, Change][] => {
    const node = present.get(workflow.node.uid);
    const changed: Change = (before) => before && node && change(before, node, engine.kube.now());
    return node && changed(workflow) !== workflow ? [[workflow.id, changed]] : [];
  });
  return changeAll(engine, changes);
}

function followedUpdates(workflows: Workflow[], now: number): Map<string, { nodegroup: string; members: Workflow[] }> {
  const updates = new Map<string, { nodegroup: string; members: Workflow[] }>();
  for (const workflow of workflows) {
    const upgrade = workflow.request.notices.find((notice) => notice.upgrade?.updateId && stands(notice, now))?.upgrade;
    if (!upgrade?.updateId) continue;
    const update = updates.get(upgrade.updateId) ?? { nodegroup: upgrade.nodegroup, members: [] };
    update.members.push(workflow);
    updates.set(upgrade.updateId, update);
  }
  return updates;
}

export function nodesOf({ nodes }: Scene, instanceIds: string[]): Node[] {
  const ids = new Set(instanceIds);
  return nodes.filter((node) => ids.has(instanceIdOf(node) ?? ''));
}
