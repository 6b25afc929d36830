import type { Lab, Scene } from '../../lab.js';
import type { NodeRef } from '../../nodes.js';
import { hasLabels, isTerminating, podPath } from '../../pods.js';
import { until } from '../../until.js';
import type { Watch } from '../../watch.js';
import type { Actor } from '../actor.js';
import { startRolloutController } from './controller.js';
import { createRollout, type RolloutOptions } from './manifest.js';
import { hashOf, replicaSetsOf } from './stand-in.js';
import { HASH_LABEL, INCONCLUSIVE, isHalted, isWhole, playSteps, targetSizes } from './targets.js';

export { defineRollouts } from './controller.js';
export type { RolloutOptions };

export interface Rollouts extends Actor {
  /** Brings a Rollout to a state, and returns when all its pods are available where they were asked for. */
  rollout(name: string, options?: RolloutOptions): Promise<LabRollout>;
}

export async function startRollouts(lab: Lab, scene: Scene): Promise<Rollouts> {
  const controller = await startRolloutController(lab, scene);
  const built: LabRollout[] = [];
  return {
    async rollout(name, options = {}) {
      const rollout = new LabRollout(lab, scene, name);
      built.push(rollout);
      await rollout.build(options).finally(lab.kubelets.hurry(scene.namespace, { app: name }));
      return rollout;
    },
    stop() {
      for (const rollout of built) rollout.watch?.stop();
      return controller.stop();
    },
  };
}

export class LabRollout {
  /** The hashes as built. They are the same in a promoted Rollout. */
  stableHash = '';
  canaryHash = '';
  /** How often, since it was built, a routed canary has reported no available pod. Argo drops its routes then. */
  routeDrops = 0;
  watch?: Watch;

  constructor(
    private readonly lab: Lab,
    private readonly scene: Scene,
    readonly name: string,
  ) {}

  async build(options: RolloutOptions): Promise<void> {
    const { state = 'updating', canaryOn, stableOn } = options;
    await createRollout(this.lab, this.scene, this.name, options);
    this.stableHash = (await this.settled('Healthy')).status.stableRS;
    if (state !== 'promoted') await this.update(options);
    this.canaryHash = (await this.get()).status.currentPodHash;
    if (state === 'aborted') await this.abort();
    // The canary first: while it has no pod, a dynamic stable grows and shrinks again.
    if (canaryOn) await this.move(this.canaryHash, [canaryOn].flat());
    if (stableOn) await this.move(this.stableHash, [stableOn].flat());
    if (state === 'inconclusive') await this.haltAsInconclusive();
    if (options.paused) await this.patch({ paused: true });
    await this.settled();
    if (options.strategy === 'routed' && state !== 'promoted') await this.countRouteDrops();
  }

  get(): Promise<any> {
    return this.scene.get('Rollout', this.name);
  }

  patch(spec: object): Promise<any> {
    return this.scene.patch('Rollout', this.name, { spec });
  }

  async replicaSets(): Promise<any[]> {
    return replicaSetsOf(this.scene, await this.get());
  }

  /** Without the terminating ones. */
  async pods(hash: string): Promise<any[]> {
    const pods = await this.scene.pods(this.name);
    return pods.filter((pod) => hasLabels(pod, { [HASH_LABEL]: hash }) && !isTerminating(pod));
  }

  /** Ends the pause, as `kubectl argo rollouts promote` does. */
  async promote(): Promise<void> {
    await this.patchStatus({ pauseConditions: null });
  }

  async abort(): Promise<void> {
    await this.patchStatus({ abort: true });
    await this.settled('Degraded');
  }

  /** Returns the Rollout once the controller has seen its spec and has nothing left to scale or wait for. */
  async settled(phase?: string): Promise<any> {
    let seen = '';
    const check = async () => {
      const rollout = await this.get();
      const { status, metadata } = rollout;
      const sets = await replicaSetsOf(this.scene, rollout);
      seen = JSON.stringify({ status, sizes: sets.map((set) => [hashOf(set), set.spec.replicas]) });
      if (status?.observedGeneration !== String(metadata.generation) || (phase && status.phase !== phase)) return false;
      return isAtRest(rollout, sets) && rollout;
    };
    return until(check, `Rollout ${this.name} in ${this.scene.namespace} to settle`).catch((cause) => {
      throw new Error(`${cause.message}. Last seen: ${seen}`, { cause });
    });
  }

  private async update({ workloadRef }: RolloutOptions): Promise<void> {
    const template = { metadata: { annotations: { 'lab/revision': '2' } } };
    await this.scene.patch(workloadRef ? 'Deployment' : 'Rollout', this.name, { spec: { template } });
    await this.settled('Paused');
  }

  private async haltAsInconclusive(): Promise<void> {
    const { pauseConditions } = (await this.get()).status;
    await this.patchStatus({ pauseConditions: [...pauseConditions, { ...pauseConditions[0], reason: INCONCLUSIVE }] });
  }

  private async move(hash: string, nodes: NodeRef[]): Promise<void> {
    const pods = await this.pods(hash);
    const places = pods.map((_, index) => nodes[index % nodes.length] as NodeRef);
    const remove = () => Promise.all(pods.map((pod) => this.lab.api.delete(podPath(pod), { gracePeriodSeconds: 0 })));
    await this.scene.place({ app: this.name, [HASH_LABEL]: hash }, places, remove);
    await this.settled();
  }

  private async countRouteDrops(): Promise<void> {
    let wasAvailable = false;
    const path = `${this.scene.path('ReplicaSet')}?labelSelector=app=${this.name},${HASH_LABEL}=${this.canaryHash}`;
    this.watch = await this.lab.api.watch(path, ({ object }) => {
      const isAvailable = object.status.availableReplicas > 0;
      if (wasAvailable && !isAvailable) this.routeDrops++;
      wasAvailable = isAvailable;
    });
  }

  private patchStatus(status: object): Promise<any> {
    return this.lab.api.patch(`${this.scene.path('Rollout', this.name)}/status`, { status });
  }
}

function isAtRest(rollout, sets: any[]): boolean {
  const { status } = rollout;
  if (isHalted(rollout, status)) return sets.every((set) => isWhole(set));
  const [newest, stable] = targetSizes(rollout, status);
  const sizes = { [status.stableRS]: stable, [status.currentPodHash]: newest };
  const weights = status.canary?.weights;
  const isShifting = weights && weights.canary.weight !== trafficAtRest(rollout, newest);
  return sets.length > 0 && !isShifting && sets.every((set) => isWhole(set, sizes[hashOf(set)] ?? 0));
}

function trafficAtRest(rollout, canaryPods: number): number {
  const { status } = rollout;
  return status.stableRS === status.currentPodHash || canaryPods === 0 ? 0 : playSteps(rollout, status).traffic;
}
