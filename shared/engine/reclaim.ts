import type { Node } from '../objects/types.js';
import type { Policy } from '../policy/policy.js';
import { allowanceOf, barOn } from '../reclaim/brakes.js';
import { chooseNodes } from '../reclaim/choice.js';
import { reclaimed, released } from '../reclaim/notices.js';
import type { Workflow } from '../workflows/record.js';
import { workflowIdOf } from '../workflows/request.js';
import { changeAll } from './chain.js';
import type { Engine } from './engine.js';
import { inspect } from './inspect.js';
import type { Scene } from './intake.js';

/** A look reads the whole cluster, and `watch` sweeps every few seconds. A changed policy is looked at anew. */
const LOOK_EVERY_MS = 30_000;
const lookedAt = new WeakMap<Policy, number>();

/** Failed reclaims are released whether the switch is on or not, since the command starts them too. */
export async function sweepReclaim(engine: Engine, scene: Scene, workflows: Workflow[]): Promise<void> {
  const { policy } = scene.controls;
  const present = new Set(scene.nodes.map(({ metadata }) => metadata.uid));
  await releaseFailed(
    engine,
    workflows.filter(({ node }) => present.has(node.uid)),
    policy,
  );
  if (policy.reclaim.enabled) await reclaimUnderused(engine, scene, workflows);
}

export function startReclaim(engine: Engine, nodes: Node[], by?: string): Promise<Workflow[]> {
  return changeAll(
    engine,
    nodes.map((node) => [workflowIdOf(node.metadata.uid), (before) => reclaimed(before, node, engine.kube.now(), by)]),
  );
}

/** Returns the workflows that it reopened to uncordon their nodes. */
export function releaseFailed(engine: Engine, workflows: Workflow[], policy: Policy): Promise<Workflow[]> {
  const release = (workflow: Workflow | undefined): Workflow | undefined =>
    workflow && released(workflow, policy, engine.kube.now());
  const due = workflows.filter((workflow) => release(workflow) !== workflow);
  return changeAll(
    engine,
    due.map(({ id }) => [id, release]),
  );
}

async function reclaimUnderused(engine: Engine, { nodes, controls }: Scene, workflows: Workflow[]): Promise<void> {
  const { policy } = controls;
  const now = engine.kube.now();
  const situation = { ...controls, now, workflows };
  // A new node is empty because its pods have yet to arrive.
  const isSettled = ({ metadata }: Node): boolean =>
    now >= Date.parse(metadata.creationTimestamp ?? '') + policy.reclaim.removalTimeout;
  const isDue = now >= (lookedAt.get(policy) ?? 0) + LOOK_EVERY_MS && allowanceOf(situation, nodes).room > 0;
  if (!isDue || !nodes.some((node) => isSettled(node) && !barOn(situation, node, undefined))) return;
  lookedAt.set(policy, now);
  const picture = await inspect(engine.kube);
  const { chosen } = chooseNodes(picture, picture.inventory.all('Node').filter(isSettled));
  await startReclaim(
    engine,
    chosen.map(({ node }) => node),
  );
}
