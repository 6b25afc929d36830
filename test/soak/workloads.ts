import type { Workload } from '../faults/promises.js';
import type { LabNode, Scene } from '../lab/lab.js';
import type { WorkloadScript } from './script.js';

/** A rollout must lose no capacity itself, or it would hide what presurge loses. */
const ROLLING = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };

/** Creates the workload, and returns what presurge promises for it. */
export async function build(
  scene: Scene,
  script: WorkloadScript,
  nodes: LabNode[],
  isPlanned: boolean,
): Promise<Workload> {
  const { name, form, places, startMs } = script;
  const count = places.length;
  const options = { on: places.map((index) => nodes[index]), startMs };
  if (form === 'recreate' || form === 'stateful') {
    await (form === 'stateful'
      ? scene.statefulSet(name, options)
      : scene.deployment(name, { ...options, strategy: 'Recreate' }));
    await scene.budget(name, { maxUnavailable: 1 });
    return { kind: form === 'stateful' ? 'StatefulSet' : 'Deployment', name, count, floor: count - 1, ceiling: count };
  }
  if (form === 'replica-set') {
    await scene.replicaSet(name, options);
    return {
      kind: 'ReplicaSet',
      name,
      count,
      floor: count,
      ceiling: isPlanned ? count + Math.ceil(count / 4) : undefined,
    };
  }
  await scene.deployment(name, { ...options, strategy: ROLLING, applyAs: form === 'applied' ? 'gitops' : undefined });
  if (form === 'min-available') await scene.budget(name, { minAvailable: 1 });
  if (form === 'zero-budget') await scene.budget(name, { maxUnavailable: 0 });
  if (form === 'one-unavailable') await scene.budget(name, { maxUnavailable: 1 });
  return { kind: 'Deployment', name, count, floor: count, ceiling: isPlanned ? count + 1 : undefined };
}
