import { InputError, messageOf } from '../contract/errors.js';
import { perform } from '../kube/writes.js';
import { parseEvent } from '../notices/parse.js';
import { nodeFor, reasonToDrop } from '../notices/screen.js';
import type { HookAction, NodeSignal, Signal } from '../notices/signal.js';
import { MINUTE } from '../objects/durations.js';
import type { Node } from '../objects/types.js';
import { marksOn } from '../planner/marks.js';
import { isObserved } from '../policy/scope.js';
import { type Controls, loadControls } from '../store/controls.js';
import { intentOf } from '../workflows/intent.js';
import { ENVELOPE, type PendingHook } from '../workflows/message.js';
import type { Workflow } from '../workflows/record.js';
import { type PolicyFile, underPolicyFile, workflowIdOf } from '../workflows/request.js';
import { afterSignal, type HookLimits } from '../workflows/signals.js';
import { isOpen } from '../workflows/state.js';
import { changeRecord, wake } from './chain.js';
import type { Engine } from './engine.js';
import { isOurHook, limitsOf, tendHooks } from './hooks.js';
import { followUpdate } from './upgrades.js';

/** The cluster as one batch of events sees it. */
export interface Scene {
  nodes: readonly Node[];
  controls: Controls;
  config?: PolicyFile;
}

/** What came of a signal: the workflows that answer it, or why none does. */
export type Taken = { workflows: Workflow[] } | { ignored: string };

/** How long a hook is held while the cluster cannot be reached. Its event stops coming back after 15 minutes. */
const UNREACHED_HOOK_MS = 14 * MINUTE;

/** Handles one batch of events. Each result is rejected only if its event has to be delivered again. */
export function handleEvents(engine: Engine, bodies: string[]): Promise<PromiseSettledResult<unknown>[]> {
  const scene = sceneOf(engine);
  return Promise.allSettled(
    bodies.map((body) =>
      takeEvent(engine, body, scene).catch(async (error: unknown) => {
        engine.telemetry.log('error', messageOf(error));
        if (!(error instanceof InputError)) throw error;
        await engine.queue.park(body, error.message);
      }),
    ),
  );
}

export async function takeEvent(engine: Engine, body: string, scene: () => Promise<Scene>): Promise<Taken[]> {
  const parsed = parseEvent(body);
  const taken =
    'ignored' in parsed
      ? [parsed]
      : await Promise.all(parsed.signals.map((signal) => takeSignal(engine, signal, scene)));
  const reasons = taken.flatMap((each) => ('ignored' in each ? each.ignored : []));
  if (reasons.length === taken.length) engine.telemetry.log('info', `Dropped an event: ${reasons[0]}.`);
  return taken;
}

/** Read once, and only if an event needs it. An outage throws, so it is never taken for "no such node". */
export function sceneOf({ kube, records }: Engine): () => Promise<Scene> {
  const read = async (): Promise<Scene> => {
    const [{ items }, controls] = await Promise.all([kube.list('Node'), loadControls(kube)]);
    records.retention = controls.policy.records.retention;
    return { nodes: items, controls };
  };
  let scene: Promise<Scene> | undefined;
  return () => (scene ??= read());
}

export async function takeSignal(engine: Engine, signal: Signal, scene: () => Promise<Scene>): Promise<Taken> {
  const { cloud } = engine;
  const ignored = reasonToDrop(signal, cloud);
  if (ignored) return { ignored };
  if (signal.kind === 'nodegroup-update') return followUpdate(engine, await scene(), signal);
  if ('hook' in signal && isOurHook(cloud, signal.hook)) return takeOurHook(engine, signal, scene);
  return takeNodeSignal(engine, signal, await scene());
}

/** A hook of ours holds an instance, so it gets an answer on every path. */
async function takeOurHook(engine: Engine, signal: HookAction, scene: () => Promise<Scene>): Promise<Taken> {
  const limits = await limitsOf(engine, signal);
  const { hook, instanceId, at } = signal;
  const pending: PendingHook = {
    ...hook,
    instanceId,
    heartbeatSeconds: limits.heartbeatSeconds,
    heartbeatAt: 0,
    until: at + Math.min(UNREACHED_HOOK_MS, limits.globalSeconds * 1000 - MINUTE),
  };
  const release = async (ignored: string): Promise<Taken> => {
    await (await engine.cloud.lifecycle()).complete(hook, instanceId);
    return { ignored: `${ignored}, so its hook is completed` };
  };
  if (!signal.inService) return release(`${instanceId} is in a warm pool`);
  try {
    const taken = await takeNodeSignal(engine, signal, await scene(), limits);
    if (signal.kind === 'terminate-hook') return 'ignored' in taken ? await release(taken.ignored) : taken;
    const until = at + (await scene()).controls.policy.signals.launchTimeout;
    await engine.queue.send([{ message: { ...ENVELOPE, kind: 'launch', hook: { ...pending, until } }, delayMs: 0 }]);
    return 'ignored' in taken ? { workflows: [] } : taken;
  } catch (error) {
    await tendHooks(engine, [pending], false);
    throw error;
  }
}

async function takeNodeSignal(
  engine: Engine,
  signal: NodeSignal,
  { nodes, controls, config }: Scene,
  limits?: HookLimits,
): Promise<Taken> {
  const policy = config?.value ?? controls.policy;
  const node = nodeFor(signal, nodes, policy);
  if (typeof node === 'string') return { ignored: node };
  let ignored = '';
  const workflow = await changeRecord(engine, workflowIdOf(node.metadata.uid), (before) => {
    const after = afterSignal(before, { signal, node, policy, limits, now: engine.kube.now() });
    ignored = typeof after === 'string' ? after : '';
    if (typeof after === 'string' || after === before) return before;
    return underPolicyFile(after, before, node, config, engine.kube.now());
  });
  if (!workflow || ignored) return { ignored: `${signal.kind} for ${node.metadata.name}: ${ignored}` };
  engine.telemetry.log('info', `Took a ${signal.kind} notice.`, { workflow: workflow.id, node: node.metadata.name });
  // A repeated event is queued again, in case it comes because the first one's message could not be sent.
  const isDue = isOpen(workflow) || limits !== undefined;
  const isEnforced = !isObserved(node, policy, controls.policy);
  await Promise.all([isEnforced && cordonAtOnce(engine, workflow, node), isDue && wake(engine, [workflow])]);
  return { workflows: [workflow] };
}

/** Keeps other nodes' replacements off this one. If it fails, the first step does it. */
async function cordonAtOnce({ kube }: Engine, workflow: Workflow, node: Node): Promise<void> {
  if (!isOpen(workflow) || node.spec.unschedulable || intentOf(workflow, node, kube.now())?.deadline === undefined)
    return;
  const marks = { ...marksOn(node), workflow: workflow.id, cordon: true };
  await perform(kube, { type: 'mark-node', object: node, marks }).catch(() => {});
}
