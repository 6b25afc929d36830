/** One trial: a few nodes and workloads, their notices, some meddling, the judgement, and the clearing up. */
import { setTimeout as sleep } from 'node:timers/promises';
import { brokenPromises, hasEnded } from '../faults/promises.js';
import type { Leaving, Run } from '../faults/run.js';
import { MANAGED, terminate } from '../faults/scenarios.js';
import { startRollouts } from '../lab/actors/rollouts/index.js';
import { healthEvent, rebalance, spotWarning } from '../lab/aws/events.js';
import type { Scene } from '../lab/lab.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import type { Grounds } from './grounds.js';
import { ACTS } from './meddling.js';
import { isPlanned, type Script } from './script.js';
import { build, isRollout, type Plot } from './workloads.js';

export interface Failure {
  seed: number;
  broken: string[];
  /** All that is known of the trial, for whoever looks for the cause. */
  evidence: object;
}

const END_LIMIT_MS = 180_000;
/** A budget that missed a StatefulSet's pod going does not count its successor for this long. */
const STALE_BUDGET_MS = 120_000;
const HOUR = 3_600_000;

export async function runTrial(grounds: Grounds, scene: Scene, script: Script): Promise<Failure | undefined> {
  const { rig } = grounds;
  const hasRollouts = script.workloads.some(isRollout);
  const rollouts = hasRollouts ? await grounds.withApi(() => startRollouts(rig.lab, scene)) : undefined;
  const run = await grounds.withApi(() => stage({ lab: rig.lab, scene, rollouts }, script));
  await Promise.all([
    ...run.nodes.map((node, index) => announce(grounds, node, script.nodes[index])),
    meddle(grounds, run, script),
  ]);
  const isOver = (): boolean =>
    hasEnded(rig, run) && run.nodes.every((node, index) => hasHeard(grounds, node, script.nodes[index]));
  // What has not ended by then is named in the judgement.
  const stateful = script.workloads.filter(({ form }) => form === 'stateful').map(({ places }) => places.length);
  await until(isOver, 'the workflows to end', END_LIMIT_MS + STALE_BUDGET_MS * Math.max(0, ...stateful)).catch(
    () => {},
  );
  return grounds.withApi(async () => {
    const broken = await brokenPromises(rig, run);
    const failure =
      broken.length > 0 ? { seed: script.seed, broken, evidence: evidenceOf(grounds, run, script) } : undefined;
    await rollouts?.stop();
    await clear(grounds, run);
    return failure;
  });
}

async function stage(plot: Omit<Plot, 'nodes' | 'isPlanned'>, script: Script): Promise<Run> {
  const { scene } = plot;
  const leaving = script.nodes.map(({ notice }, index) =>
    scene.node(`${script.seed}-${index}`, { labels: notice === 'managed-spot' ? MANAGED : {} }),
  );
  const nodes = await Promise.all([...leaving, scene.node(`${script.seed}-stays`)]);
  const workloads = await Promise.all(
    script.workloads.map((each) => build({ ...plot, nodes, isPlanned: isPlanned(script) }, each)),
  );
  return { scene, workloads, nodes: nodes.slice(0, -1), observer: await scene.observe() };
}

async function announce(grounds: Grounds, node: Leaving, { notice, afterMs }: Script['nodes'][number]): Promise<void> {
  const { rig } = grounds;
  await sleep(afterMs);
  if (notice === 'hook') return rig.stack.send(terminate(rig, node));
  if (notice === 'maintenance') return rig.stack.send(healthEvent([node.instanceId], { startsAt: Date.now() + HOUR }));
  if (notice === 'command') return grounds.withApi(() => drainByHand(grounds, node));
  if (notice === 'rebalance-then-spot') await rig.stack.send(rebalance(node.instanceId)).then(() => sleep(700));
  return rig.stack.send(spotWarning(node.instanceId));
}

/** The laptop is closed as soon as the drain is on record. */
async function drainByHand(grounds: Grounds, node: Leaving): Promise<void> {
  const { lab, aws, stack } = grounds.rig;
  const command = presurge(lab, ['drain', node.name, '--stack', stack.name], { user: 'presurge', env: aws.env });
  await until(() => grounds.rig.recordOf(node), `the drain of ${node.name} to be recorded`);
  command.child.kill('SIGKILL');
  grounds.count('command line closed after starting a drain');
}

/** A workflow that has answered a rebalance notice has yet to hear of the warning that follows it. */
function hasHeard({ rig }: Grounds, node: Leaving, { notice }: Script['nodes'][number]): boolean {
  const hasWarning = rig.recordOf(node).request.notices.some(({ trigger }: any) => trigger === 'spot');
  return notice !== 'rebalance-then-spot' || hasWarning || node.diedAt !== undefined;
}

async function meddle(grounds: Grounds, run: Run, { meddling }: Script): Promise<void> {
  if (!meddling) return;
  const { rig } = grounds;
  const hasWritten = (): boolean =>
    rig.writes.some(({ namespace, caller }) => namespace === run.scene.namespace && caller !== 'intake') &&
    rig.recordOf(run.nodes[0]) !== undefined;
  const isUnderway = (): boolean => hasWritten() || hasEnded(rig, run);
  if (!(await until(isUnderway, 'the drain to start', END_LIMIT_MS).catch(() => false))) return;
  await sleep(meddling.afterMs);
  await grounds.withApi(async () => {
    grounds.count(`meanwhile: ${meddling.what}${hasEnded(rig, run) ? ' (the drain had ended)' : ''}`);
    grounds.episodes.push({ at: Date.now(), name: `${run.scene.namespace}: ${meddling.what}` });
    run.isMeddled = meddling.what !== 'abort';
    await ACTS[meddling.what](rig, run, meddling.amount);
  });
}

function evidenceOf({ rig, episodes }: Grounds, { scene, observer, nodes, workloads }: Run, script: Script): object {
  const isOurs = (name: string): boolean => !name.startsWith('lane-') || name.startsWith(`${scene.namespace}:`);
  return {
    ...{ script, nodes, workloads, observerGaps: observer.gaps },
    episodes: episodes.filter(({ at, name }) => at > observer.startedAt - 30_000 && isOurs(name)),
    writes: rig.writes.filter(
      ({ namespace, name }) => namespace === scene.namespace || nodes.some((node) => node.name === name),
    ),
    errors: rig.stack.logs.filter(
      ({ level, timestamp }) => level === 'ERROR' && Date.parse(timestamp) > observer.startedAt,
    ),
    invocations: rig.stack.invocations
      .filter(({ end = Infinity }) => end > observer.startedAt)
      .map(({ event, result, ...invocation }) => invocation),
    pods: observer.pods(),
    records: nodes.map((node) => rig.recordOf(node)),
  };
}

/** Deleting a namespace costs more than a whole trial, so it is emptied and used again. Records expire by policy. */
async function clear({ rig }: Grounds, { scene, nodes, workloads }: Run): Promise<void> {
  const { api } = rig.lab;
  await Promise.all(workloads.map(({ kind, name }) => api.delete(scene.path(kind, name))));
  await api.delete(scene.path('PodDisruptionBudget'));
  await api.delete(scene.path('HorizontalPodAutoscaler'));
  await until(async () => (await scene.pods()).length === 0, `the pods of ${scene.namespace} to go`, 120_000);
  await api.delete(`${scene.path('Node')}?labelSelector=${encodeURIComponent(scene.poolSelector)}`);
  rig.writes = rig.writes.filter(
    ({ namespace, name }) => namespace !== scene.namespace && !nodes.some((node) => node.name === name),
  );
}
