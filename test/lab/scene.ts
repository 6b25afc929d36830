import { randomBytes } from 'node:crypto';
import type { Api } from './api.js';
import type { Kubelets } from './kubelets.js';
import { type LabNode, type NodeOptions, type NodeRef, nodeManifest, nodeName } from './nodes.js';
import { Observer } from './observer.js';
import { apiVersionOf, type Kind, pathOf } from './paths.js';
import { type Placement, POOL_LABEL } from './placement.js';
import type { PodFeed } from './pod-feed.js';
import { hasLabels, isFinished, isReady, type Labels } from './pods.js';
import {
  type DeploymentOptions,
  defaultImage,
  type PodOptions,
  podTemplate,
  type WorkloadOptions,
} from './templates.js';
import { until } from './until.js';

export interface BudgetOptions {
  /** Default: the budget's own name. */
  app?: string;
  /** A LabelSelector, in place of `app`. */
  selector?: object;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
  unhealthyPodEvictionPolicy?: string;
}

export interface Stagehands {
  api: Api;
  feed: PodFeed;
  kubelets: Kubelets;
  placement: Placement;
  /** Throws if the controller manager or the scheduler has died. */
  assertRunning(): void;
}

/** One test's namespace and pool of nodes. Builders return the object once it is ready. */
export class Scene {
  private readonly api: Api;

  constructor(
    readonly namespace: string,
    private readonly lab: Stagehands,
  ) {
    this.api = lab.api;
  }

  /** The value of `lab/pool` on this scene's nodes. */
  get pool(): string {
    return this.namespace;
  }

  /** A label selector for this scene's nodes. */
  get poolSelector(): string {
    return `${POOL_LABEL}=${this.pool}`;
  }

  async node(shortName: string, options: NodeOptions = {}): Promise<LabNode> {
    const { name = `${this.namespace}-${shortName}` } = options;
    const { instanceId = `i-0${randomBytes(8).toString('hex')}` } = options;
    const labels = { [POOL_LABEL]: this.pool, ...options.labels };
    const node = await this.api.create(pathOf('Node'), nodeManifest(name, instanceId, { ...options, labels }));
    return { name, uid: node.metadata.uid, instanceId };
  }

  async deployment(name: string, options: DeploymentOptions = {}): Promise<any> {
    const strategy = typeof options.strategy === 'string' ? { type: options.strategy } : options.strategy;
    const deployment = await this.replicated('Deployment', name, options, { strategy });
    // Paused from birth, it would never get a ReplicaSet.
    return options.paused ? this.patch('Deployment', name, { spec: { paused: true } }) : deployment;
  }

  statefulSet(name: string, options: WorkloadOptions = {}): Promise<any> {
    return this.replicated('StatefulSet', name, options, { serviceName: name });
  }

  replicaSet(name: string, options: WorkloadOptions = {}): Promise<any> {
    return this.replicated('ReplicaSet', name, options, {});
  }

  /** Runs on every node of the pool that it fits, so create the nodes first. */
  async daemonSet(name: string, options: Omit<WorkloadOptions, 'on' | 'replicas'> = {}): Promise<any> {
    const spec = { selector: { matchLabels: { app: name } }, minReadySeconds: options.minReadySeconds };
    if (options.wait === false) return this.createWorkload('DaemonSet', name, options, spec);
    const relax = this.lab.kubelets.hurry(this.namespace, { app: name });
    await this.createWorkload('DaemonSet', name, options, spec);
    const isRolledOut = (status: any): boolean => (status.numberAvailable ?? 0) === status.desiredNumberScheduled;
    return this.settled('DaemonSet', name, isRolledOut).finally(relax);
  }

  /** Its pods run until `runMs` is over or `lab.kubelets.complete(pod)` is called. */
  async job(name: string, options: WorkloadOptions = {}): Promise<any> {
    const count = replicasOf(options);
    const withPolicy = { ...options, podSpec: { restartPolicy: 'Never', ...options.podSpec } };
    const spec = { parallelism: count, completions: count };
    await this.launch(name, count, options, () => this.createWorkload('Job', name, withPolicy, spec));
    return this.get('Job', name);
  }

  /** A pod with no controller, or with `mirror` a static pod's mirror. */
  async pod(name: string, options: PodOptions & { mirror?: boolean; ownerReferences?: object[] } = {}): Promise<any> {
    const { metadata, spec } = this.template(name, options);
    const annotations = { ...metadata.annotations, ...options.annotations };
    const pod = { metadata: { ...metadata, name, annotations, ownerReferences: options.ownerReferences }, spec };
    if (options.mirror) await this.makeMirror(pod, options.on);
    await this.launch(name, 1, options, () => this.create('Pod', pod));
    return this.get('Pod', name);
  }

  async budget(name: string, { app = name, selector, ...limits }: BudgetOptions): Promise<any> {
    const spec = { selector: selector ?? { matchLabels: { app } }, ...limits };
    await this.create('PodDisruptionBudget', { metadata: { name }, spec });
    // A budget that cannot be computed gets a condition, but no observedGeneration.
    return this.waitFor(`budget ${name} to get its status`, async () => {
      const budget = await this.get('PodDisruptionBudget', name);
      return budget.status.conditions && budget;
    });
  }

  service(
    name: string,
    options: { app?: string; selector?: Labels; type?: string; annotations?: Labels; spec?: object } = {},
  ): Promise<any> {
    const { app = name, selector = { app }, type, annotations } = options;
    const spec = { selector, type, ports: [{ port: 80 }], ...options.spec };
    return this.create('Service', { metadata: { name, annotations }, spec });
  }

  /** The pod template that the builders use, for kinds that have no builder. */
  template(name: string, options: PodOptions = {}): { metadata: any; spec: any } {
    return podTemplate(this.namespace, name, options);
  }

  /** The default image of a workload, for `lab.kubelets.breakImage`. */
  image(name: string): string {
    return defaultImage(this.namespace, name);
  }

  /** Runs `create`, binds the next pods with these labels to `nodes`, one each, and waits until they are Ready. */
  async place<T>(labels: Labels, nodes: NodeRef[], create: () => Promise<T>, { wait = true } = {}): Promise<T> {
    const withdraw = this.lab.placement.order(this.namespace, labels, nodes.map(nodeName));
    return this.awaitNewPods(labels, nodes.length, create, wait).finally(withdraw);
  }

  /** Terminating pods included. */
  pods(app?: string): Promise<any[]> {
    return this.api.list(this.path('Pod'), { labelSelector: app && `app=${app}` });
  }

  podsOn(node: NodeRef): Promise<any[]> {
    return this.api.list(this.path('Pod'), { fieldSelector: `spec.nodeName=${nodeName(node)}` });
  }

  path(kind: Kind, name?: string): string {
    return pathOf(kind, this.namespace, name);
  }

  get(kind: Kind, name: string): Promise<any> {
    return this.api.get(this.path(kind, name));
  }

  list(kind: Kind): Promise<any[]> {
    return this.api.list(this.path(kind), { labelSelector: kind === 'Node' ? this.poolSelector : undefined });
  }

  create(kind: Kind, object: object): Promise<any> {
    return this.api.create(this.path(kind), { apiVersion: apiVersionOf(kind), kind, ...object });
  }

  patch(kind: Kind, name: string, mergePatch: object): Promise<any> {
    return this.api.patch(this.path(kind, name), mergePatch);
  }

  cordon(node: NodeRef): Promise<any> {
    return this.patch('Node', nodeName(node), { spec: { unschedulable: true } });
  }

  uncordon(node: NodeRef): Promise<any> {
    return this.patch('Node', nodeName(node), { spec: { unschedulable: null } });
  }

  observe(): Promise<Observer> {
    return Observer.start(this.api, this.lab.feed, this.namespace);
  }

  private async replicated(kind: Kind, name: string, options: WorkloadOptions, extra: object): Promise<any> {
    const replicas = replicasOf(options);
    const spec = { replicas, selector: { matchLabels: { app: name } }, minReadySeconds: options.minReadySeconds };
    const create = (): Promise<any> => this.createWorkload(kind, name, options, { ...spec, ...extra });
    const created = await this.launch(name, replicas, options, create);
    if (options.wait === false) return created;
    return this.settled(kind, name, (status) => (status.availableReplicas ?? 0) >= replicas);
  }

  private createWorkload(kind: Kind, name: string, options: WorkloadOptions, spec: object): Promise<any> {
    const { annotations, ownerReferences, applyAs } = options;
    const object = {
      apiVersion: apiVersionOf(kind),
      kind,
      metadata: { name, labels: { app: name, ...options.labels }, annotations, ownerReferences },
      spec: { ...spec, template: this.template(name, options), ...options.spec },
    };
    if (!applyAs) return this.create(kind, object);
    return this.api.patch(this.path(kind, name), object, { type: 'apply', fieldManager: applyAs });
  }

  private launch(name: string, count: number, options: PodOptions, create: () => Promise<any>): Promise<any> {
    const { on, wait = true } = options;
    const { labels } = this.template(name, options).metadata;
    if (!on) return wait ? this.awaitNewPods(labels, count, create, true) : create();
    const choices = [on].flat();
    const nodes = Array.from({ length: count }, (_, index) => choices[index % choices.length] as NodeRef);
    return this.place(labels, nodes, create, { wait });
  }

  private async awaitNewPods<T>(labels: Labels, count: number, create: () => Promise<T>, ready: boolean): Promise<T> {
    const { feed, kubelets } = this.lab;
    const earlier = new Set(feed.pods(this.namespace).map((pod) => pod.metadata.uid));
    const arrived = new Set<string>();
    const unsubscribe = feed.subscribe(({ object: pod }) => {
      const { namespace, uid } = pod.metadata;
      if (namespace !== this.namespace || earlier.has(uid) || !hasLabels(pod, labels)) return;
      if (!ready || isReady(pod) || isFinished(pod)) arrived.add(uid);
    });
    const relax = ready ? kubelets.hurry(this.namespace, labels) : undefined;
    try {
      const created = await create();
      const goal = `${count} ${ready ? 'Ready' : 'new'} pods labelled ${JSON.stringify(labels)}`;
      await this.waitFor(goal, () => arrived.size >= count);
      return created;
    } finally {
      unsubscribe();
      relax?.();
    }
  }

  private settled(kind: Kind, name: string, isDone: (status: any) => boolean): Promise<any> {
    return this.waitFor(`${kind} ${name} to be available`, async () => {
      const object = await this.get(kind, name);
      return object.status.observedGeneration === object.metadata.generation && isDone(object.status) && object;
    });
  }

  private waitFor(description: string, condition: () => unknown): Promise<any> {
    const check = (): unknown => {
      this.lab.assertRunning();
      return condition();
    };
    return until(check, `${description} in ${this.namespace}`, 100_000);
  }

  private async makeMirror(pod: any, on: PodOptions['on']): Promise<void> {
    const [node] = [on].flat();
    if (!node) throw new Error('A mirror pod needs a node: give `on`.');
    const { name, uid } = (await this.get('Node', nodeName(node))).metadata;
    pod.metadata.annotations['kubernetes.io/config.mirror'] = uid;
    pod.metadata.annotations['kubernetes.io/config.source'] = 'file';
    pod.metadata.ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid, controller: true }];
  }
}

function replicasOf({ replicas, on }: WorkloadOptions): number {
  return replicas ?? (Array.isArray(on) ? on.length : 1);
}
