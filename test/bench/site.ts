import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import type { Lab, LabNode, Scene } from '../lab/lab.js';
import { type Kind, pathOf } from '../lab/paths.js';
import { POOL_LABEL } from '../lab/placement.js';
import type { BudgetOptions } from '../lab/scene.js';
import type { DeploymentOptions } from '../lab/templates.js';
import { until } from '../lab/until.js';

const BUILDS_AT_ONCE = 24;
const CLEARED: Kind[] = ['Deployment', 'DaemonSet', 'ReplicaSet', 'PodDisruptionBudget', 'Pod'];

export interface Workload extends DeploymentOptions {
  /** Unique across namespaces. */
  name: string;
  replicas: number;
  budget?: BudgetOptions;
  /** Default: the site's own. */
  namespace?: string;
}

/** Nodes and Deployments that can be built, cleared and built again, so that every contender meets the same. */
export class Site {
  /** The Deployments that a trial judges. */
  workloads: Workload[] = [];
  private readonly scenes = new Map<string, Promise<Scene>>();

  private constructor(
    readonly lab: Lab,
    readonly scene: Scene,
  ) {
    this.scenes.set(scene.namespace, Promise.resolve(scene));
  }

  static async open(lab: Lab, namespace: string): Promise<Site> {
    return new Site(lab, await lab.scene(namespace));
  }

  addNodes(prefix: string, count: number, pool = this.scene.pool): Promise<LabNode[]> {
    const options = { cpu: 16, labels: { [POOL_LABEL]: pool } };
    return Promise.all(Array.from({ length: count }, (_, index) => this.scene.node(`${prefix}-${index}`, options)));
  }

  /** Builds the Deployments that trials judge. */
  async populate(workloads: Workload[], nodes: LabNode[]): Promise<void> {
    this.workloads = workloads;
    await this.add(workloads, nodes);
  }

  /** Pods with no `on` are dealt evenly over the nodes, in a shuffled order that is the same every time. */
  async add(workloads: Workload[], nodes: LabNode[], pool = this.scene.pool): Promise<void> {
    const deck = deal(nodes);
    const placed = workloads.map((workload) => ({
      on: Array.from({ length: workload.replicas }, () => deck.next().value),
      ...workload,
    }));
    await pLimit(BUILDS_AT_ONCE).map(placed, async ({ name, namespace, budget, ...options }) => {
      const scene = await this.sceneOf(namespace);
      await scene.deployment(name, { ...options, podSpec: { nodeSelector: { [POOL_LABEL]: pool } } });
      if (budget) await scene.budget(name, budget);
    });
  }

  /** Removes every workload and node. The garbage collector would take many times as long. */
  async clear(): Promise<void> {
    const { api } = this.lab;
    const namespaces = [...this.scenes.keys()];
    const sweepOut = async (namespace: string): Promise<boolean> => {
      for (const kind of CLEARED) await api.delete(pathOf(kind, namespace), { gracePeriodSeconds: 0 });
      const left = await Promise.all(CLEARED.map((kind) => api.list(pathOf(kind, namespace))));
      return left.flat().length === 0;
    };
    await Promise.all(namespaces.map((name) => until(() => sweepOut(name), `${name} to be empty`, 300_000)));
    await api.delete(pathOf('Node'));
  }

  private sceneOf(namespace = this.scene.namespace): Promise<Scene> {
    const scene = this.scenes.get(namespace) ?? this.lab.scene(namespace);
    this.scenes.set(namespace, scene);
    return scene;
  }
}

function* deal(nodes: LabNode[]): Generator<LabNode, never> {
  for (let round = 0; ; round++) {
    const rank = (index: number): number => createHash('sha256').update(`${round}/${index}`).digest().readUInt32BE();
    const ranked = nodes.map((node, index) => ({ node, rank: rank(index) }));
    yield* ranked.sort((a, b) => a.rank - b.rank).map(({ node }) => node);
  }
}
