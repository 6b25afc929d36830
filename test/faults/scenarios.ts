/** One small drain for each kind of write that presurge makes. */
import { autoscale } from '../lab/actors/hpa.js';
import { startRollouts } from '../lab/actors/rollouts/index.js';
import { hookEvent, spotWarning } from '../lab/aws/events.js';
import type { Scene } from '../lab/lab.js';
import { GROUP, type Rig } from './rig.js';
import type { Leaving, Workload } from './run.js';

export const MANAGED = { 'eks.amazonaws.com/nodegroup': 'managed' };

export interface Staged {
  node: Leaving;
  workloads: Workload[];
  /** Default: a spot warning. */
  event?: object;
  /** Faults in objects that the usual judgement does not know. */
  check?(): Promise<string[]>;
  stop?(): Promise<unknown>;
}

export interface Scenario {
  /** Writes that a run must contain, or it has not tested what it is named for. */
  involves: string[];
  stage(rig: Rig, scene: Scene): Promise<Staged>;
}

const web = (count: number): Workload[] => [
  { kind: 'Deployment', name: 'web', count, floor: count, ceiling: 2 * count },
];

export const SCENARIOS = {
  replicas: {
    involves: ['step raises or restores deployments to 2', 'step raises or restores deployments to 1', 'step evicts'],
    async stage(_, scene) {
      const node = await scene.node('a');
      await scene.deployment('web', { on: node });
      await scene.budget('web', { minAvailable: 1 });
      return { node, workloads: web(1) };
    },
  },
  handover: {
    involves: ['step hands over', 'step evicts'],
    async stage(_, scene) {
      const node = await scene.node('a');
      await scene.deployment('web', { on: node, replicas: 2 });
      await scene.budget('web', { maxUnavailable: 0 });
      return { node, workloads: web(2) };
    },
  },
  floor: {
    involves: ['step sets the floor to 2', 'step sets the floor to 1', 'step evicts'],
    async stage({ lab }, scene) {
      const node = await scene.node('a');
      const rollouts = await startRollouts(lab, scene);
      await rollouts.rollout('web', { state: 'promoted', stableOn: node });
      await scene.budget('web', { maxUnavailable: 1 });
      await autoscale(lab, scene, 'web', { kind: 'Rollout', max: 1 });
      const check = async (): Promise<string[]> => {
        const { minReplicas, maxReplicas } = (await scene.get('HorizontalPodAutoscaler', 'web')).spec;
        return minReplicas === 1 && maxReplicas === 1 ? [] : [`left behind: HPA bounds ${minReplicas}, ${maxReplicas}`];
      };
      return { node, workloads: [{ ...web(1)[0], kind: 'Rollout' }], check, stop: () => rollouts.stop() };
    },
  },
  guards: {
    involves: ['step POST poddisruptionbudgets', 'step DELETE poddisruptionbudgets'],
    async stage({ lab }, scene) {
      const node = await scene.node('a', { labels: MANAGED });
      await scene.deployment('web', { on: node, applyAs: 'gitops' });
      // A replacement that is quicker than the recovery would make the guard needless.
      lab.kubelets.breakImage(scene.image('web'));
      const watch = await lab.api.watch(scene.path('PodDisruptionBudget'), () =>
        lab.kubelets.fixImage(scene.image('web')),
      );
      return { node, workloads: web(1), stop: async () => watch.stop() };
    },
  },
  hook: {
    involves: ['step autoscaling:CompleteLifecycleAction'],
    async stage(rig, scene) {
      const node: Leaving = await scene.node('a');
      await scene.deployment('web', { on: node, applyAs: 'gitops' });
      return { node, workloads: web(1), event: terminate(rig, node) };
    },
  },
} satisfies Record<string, Scenario>;

export type ScenarioName = keyof typeof SCENARIOS;

/** Has Auto Scaling hold the node's instance under presurge's hook, and returns the event that says so. */
export function terminate({ aws }: Rig, node: Leaving): object {
  aws.scaling.addInstance(GROUP, node.instanceId);
  [node.hook] = aws.scaling.begin(node.instanceId);
  return hookEvent(node.hook);
}

export function eventFor({ node, event }: Staged): object {
  return event ?? spotWarning(node.instanceId);
}
