/** Lifecycle hook calls. They need neither the Lease nor the cluster. */
import { messageOf } from '../contract/errors.js';
import type { HookAction, LifecycleHook } from '../notices/signal.js';
import type { PendingHook } from '../workflows/message.js';
import type { HookLimits } from '../workflows/signals.js';
import type { Cloud, Engine } from './engine.js';

/** Auto Scaling's shortest heartbeat timeout, and the limit that goes with it. */
const STRICTEST: HookLimits = { heartbeatSeconds: 30, globalSeconds: 3_000 };

/** Completing anyone else's hook would cut their work short. */
export function isOurHook({ hooks, groups }: Cloud, { name, group }: LifecycleHook): boolean {
  return hooks.includes(name) && (groups.length === 0 || groups.includes(group));
}

/** The drain must not wait for Auto Scaling, so without its answer the strictest limits apply. */
export async function limitsOf({ cloud }: Engine, { hook }: HookAction): Promise<HookLimits> {
  const hooks = await (await cloud.lifecycle()).hooksOf(hook.group).catch(() => []);
  return hooks.find(({ name }) => name === hook.name) ?? STRICTEST;
}

/**
 * Completes the hooks whose work is done or whose time is up, and gives the rest a heartbeat where one is due.
 * Returns those that are still owed an answer, failed calls included.
 */
export async function tendHooks(engine: Engine, hooks: PendingHook[], isDone: boolean): Promise<PendingHook[]> {
  const tended = await Promise.all(
    hooks.map((hook) =>
      tend(engine, hook, isDone).catch((error: unknown) => {
        engine.telemetry.log('error', messageOf(error), { instance: hook.instanceId });
        // By then the hook has run out by itself.
        return engine.kube.now() > hook.until + hook.heartbeatSeconds * 1000 ? undefined : hook;
      }),
    ),
  );
  return tended.filter((hook) => hook !== undefined);
}

async function tend(
  { cloud, kube, telemetry }: Engine,
  hook: PendingHook,
  isDone: boolean,
): Promise<PendingHook | undefined> {
  const now = kube.now();
  const isOver = isDone || now >= hook.until;
  if (!isOver && now < hook.heartbeatAt + hook.heartbeatSeconds * 200) return hook;
  const lifecycle = await cloud.lifecycle();
  if (!isOver)
    return (await lifecycle.heartbeat(hook, hook.instanceId)) === 'ok' ? { ...hook, heartbeatAt: now } : undefined;
  const outcome = await lifecycle.complete(hook, hook.instanceId);
  if (outcome === 'ok') telemetry.log('info', `Completed the hook ${hook.name}.`, { instance: hook.instanceId });
  return undefined;
}
