import pLimit from 'p-limit';
import { messageOf } from '../contract/errors.js';
import { GUARD_LABEL } from '../contract/names.js';
import { METRIC } from '../contract/stack.js';
import type { Node } from '../objects/types.js';
import { isSweepFresh } from '../store/controls.js';
import { type Contents, LIVE_RECORDS } from '../store/layout.js';
import { TIDY } from '../workflows/message.js';
import { stands } from '../workflows/notice.js';
import type { Workflow } from '../workflows/record.js';
import { workflowIdOf } from '../workflows/request.js';
import { isOpen, stateOf } from '../workflows/state.js';
import { hasLostItsMessage, keptUp, lastJoinedAt, type Survey } from '../workflows/upkeep.js';
import { changeAndWake } from './chain.js';
import { sweepDrift } from './drift.js';
import type { Engine } from './engine.js';
import { type Scene, sceneOf } from './intake.js';
import { recoverHooks } from './lost-hooks.js';
import { sweepReclaim } from './reclaim.js';
import { sweepUpgrades } from './upgrades.js';

const WRITES_AT_ONCE = 8;

export interface Swept {
  scene: Scene;
  /** One part's failure holds up no other. */
  failures: string[];
}

/** Finds what no event announced, wakes what is due or lost, and clears away what is left over. */
export async function sweep(engine: Engine, readScene = sceneOf(engine)): Promise<Swept> {
  const { kube, records, telemetry, cloud } = engine;
  // Records first: a node that has a record and is missing from a later list is really gone.
  const contents = await records.list(LIVE_RECORDS);
  const readAt = kube.now();
  const scene = await readScene();
  const { policy, policyError, unsavedPolicy } = scene.controls;
  const failures: string[] = [];
  const attempt = (work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: unknown) => failures.push(messageOf(error)));
  // An upgrade's cordons must be known for what they are before they are taken for another drainer's.
  if (cloud.cluster && cloud.signals.includes('upgrade'))
    await attempt(sweepUpgrades(engine, cloud.cluster, scene, contents.workflows));
  const survey = { policy, lastJoinedAt: lastJoinedAt(scene.nodes), readAt, now: kube.now() };
  await Promise.all([
    attempt(keepUp(engine, scene, contents.workflows, survey)),
    attempt(tidy(engine, contents)),
    attempt(records.expire()),
    cloud.signals.includes('lifecycle') && cloud.groups.length > 0 && attempt(recoverHooks(engine, scene)),
    policy.signals.karpenterDrift && !policyError && attempt(sweepDrift(engine, scene, contents.workflows)),
    attempt(sweepReclaim(engine, scene, contents.workflows)),
    unsavedPolicy !== undefined && attempt(records.saveState({ lastValidPolicy: unsavedPolicy })),
  ]);
  const stuck = contents.workflows.filter((workflow) => stateOf(workflow) === 'stuck').length;
  if (stuck > 0) telemetry.count(METRIC.stuck, stuck);
  if (policyError) telemetry.count(METRIC.invalidPolicy);
  for (const problem of [policyError ?? [], contents.unreadable, failures].flat()) telemetry.log('error', problem);
  return { scene, failures };
}

async function keepUp(
  engine: Engine,
  { nodes, controls }: Scene,
  workflows: Workflow[],
  survey: Survey,
): Promise<void> {
  // A new chain would move from the stack's queue into this process, and a deadline must not depend on a laptop.
  const defers = !engine.isDeployed && isSweepFresh(controls, survey.now);
  const subjects = new Map<string, { workflow?: Workflow; node?: Node }>(
    workflows.map((workflow) => [workflow.id, { workflow }]),
  );
  for (const node of nodes) {
    const id = workflowIdOf(node.metadata.uid);
    subjects.set(id, { ...subjects.get(id), node });
  }
  const change = (workflow: Workflow | undefined, node: Node | undefined): Workflow | undefined => {
    if (defers && workflow?.request.notices.some((notice) => notice.deadline && stands(notice, survey.now)))
      return workflow;
    const next = keptUp(workflow, node, survey);
    // A copy counts as a change, and so gets a new chain.
    return next && next === workflow && hasLostItsMessage(next, survey.now) ? { ...next } : next;
  };
  const due = [...subjects].filter(([, { workflow, node }]) => change(workflow, node) !== workflow);
  await pLimit(WRITES_AT_ONCE).map(due, ([id, { node }]) =>
    changeAndWake(engine, id, (newest) => change(newest, node)),
  );
}

/** With no workflow open, any surge or guard is a leftover, and the engine undoes whatever nobody needs. */
async function tidy({ kube, queue }: Engine, { workflows, surges }: Contents): Promise<void> {
  if (workflows.some(isOpen)) return;
  const hasLeftovers =
    surges.length > 0 || (await kube.list('PodDisruptionBudget', { labelSelector: GUARD_LABEL })).items.length > 0;
  if (hasLeftovers) await queue.send([{ message: TIDY, delayMs: 0 }]);
}
