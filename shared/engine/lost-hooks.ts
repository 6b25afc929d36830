import type { WaitingInstance } from '../aws/lifecycle.js';
import type { LifecycleHook } from '../notices/signal.js';
import { instanceIdOf, isNodeReady } from '../objects/nodes.js';
import type { Engine } from './engine.js';
import { type Scene, takeSignal } from './intake.js';

/** Events are best effort, and an instance whose event was lost would wait out its hook undrained. */
export async function recoverHooks(engine: Engine, scene: Scene): Promise<void> {
  const { cloud } = engine;
  const lifecycle = await cloud.lifecycle();
  const waiting = await lifecycle.waiting([...cloud.groups]);
  for (const group of new Set(waiting.map((each) => each.group))) {
    const hooks = (await lifecycle.hooksOf(group)).filter(({ name }) => cloud.hooks.includes(name));
    for (const instance of waiting.filter((each) => each.group === group)) {
      const node = scene.nodes.find((each) => instanceIdOf(each) === instance.instanceId);
      // One that enters a warm pool may still have pods.
      const transition = instance.warmPool && node ? 'terminate-hook' : instance.transition;
      for (const { name } of hooks.filter((hook) => hook.transition === transition)) {
        if (transition === 'terminate-hook') await drainFor(engine, scene, instance, { group, name });
        // A launch that is not over yet has its own message, or the hook's own timeout.
        else if (instance.warmPool || (node && isNodeReady(node)))
          await lifecycle.complete({ group, name }, instance.instanceId);
      }
    }
  }
}

function drainFor(
  engine: Engine,
  scene: Scene,
  { instanceId }: WaitingInstance,
  hook: LifecycleHook,
): Promise<unknown> {
  return takeSignal(
    engine,
    { kind: 'terminate-hook', instanceId, at: engine.kube.now(), hook, inService: true },
    async () => scene,
  );
}
