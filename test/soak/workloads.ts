import type { Workload } from '../faults/run.js';
import { autoscale } from '../lab/actors/hpa.js';
import type { Rollouts } from '../lab/actors/rollouts/index.js';
import type { Lab, LabNode, Scene } from '../lab/lab.js';
import type { WorkloadScript } from './script.js';

/** A rollout must lose no capacity itself, or it would hide what presurge loses. */
const ROLLING = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
/** An HPA would hold a count for five minutes after the load has fallen. */
const PROMPT = { scaleDown: { stabilizationWindowSeconds: 0 } };
const ROLLOUTS = ['rollout', 'autoscaled-rollout', 'canary'];

/** Where a trial's workloads are built. */
export interface Plot {
  lab: Lab;
  scene: Scene;
  nodes: LabNode[];
  isPlanned: boolean;
  rollouts?: Rollouts;
}

export function isRollout({ form }: WorkloadScript): boolean {
  return ROLLOUTS.includes(form);
}

/** Creates the workload, and returns what presurge promises for it. */
export async function build(plot: Plot, script: WorkloadScript): Promise<Workload> {
  const { name, form } = script;
  const workload = await (isRollout(script) ? buildRollout : buildBuiltIn)(plot, script);
  if (form === 'autoscaled' || form === 'autoscaled-rollout')
    await autoscale(plot.lab, plot.scene, name, { kind: workload.kind, behavior: PROMPT });
  return workload;
}

async function buildBuiltIn({ scene, nodes, isPlanned }: Plot, script: WorkloadScript): Promise<Workload> {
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
    const ceiling = isPlanned ? count + Math.ceil(count / 4) : undefined;
    return { kind: 'ReplicaSet', name, count, floor: count, ceiling };
  }
  await scene.deployment(name, {
    ...options,
    strategy: ROLLING,
    applyAs: form === 'applied' ? 'gitops' : undefined,
    minReadySeconds: form === 'warming' ? 2 : undefined,
  });
  if (form === 'min-available') await scene.budget(name, { minAvailable: 1 });
  if (form === 'zero-budget') await scene.budget(name, { maxUnavailable: 0 });
  if (form === 'one-unavailable') await scene.budget(name, { maxUnavailable: 1 });
  return { kind: 'Deployment', name, count, floor: count, ceiling: isPlanned ? count + 1 : undefined };
}

/** A promoted Rollout's budget rules out a handover, so its count is raised, and its HPA's floor with it. */
async function buildRollout({ scene, nodes, rollouts }: Plot, script: WorkloadScript): Promise<Workload> {
  const { name, form, places, startMs } = script;
  const count = places.length;
  const options = { replicas: count, stableOn: places.map((index) => nodes[index]), startMs };
  if (form === 'canary') {
    await rollouts?.rollout(name, { ...options, strategy: 'routed', weight: 5, canaryOn: options.stableOn[0] });
    return { kind: 'Rollout', name, count, canaries: 1, floor: count + 1 };
  }
  await rollouts?.rollout(name, { ...options, state: 'promoted' });
  await scene.budget(name, { maxUnavailable: 1 });
  return { kind: 'Rollout', name, count, floor: count };
}
