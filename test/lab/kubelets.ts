import { randomUUID } from 'node:crypto';
import pRetry from 'p-retry';
import { type Api, ApiError } from './api.js';
import { type NodeRef, nodeName, readyCondition } from './nodes.js';
import { pathOf } from './paths.js';
import type { PodFeed } from './pod-feed.js';
import { type Machines, PodWorker } from './pod-worker.js';
import { hasLabels, type Labels } from './pods.js';
import type { WatchEvent } from './watch.js';

const UNREACHABLE = { key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' };

export interface KubeletOptions {
  /** From binding to Running. Default 300; the pod annotation `lab/start-ms` wins. */
  startMs?: number;
  /** From deletion to removal. Default 50; the pod annotation `lab/stop-ms` wins. */
  stopMs?: number;
}

/** Stands in for the kubelet of every node. */
export class Kubelets {
  private readonly workers = new Map<string, PodWorker>();
  private readonly hurried = new Set<{ namespace: string; labels: Labels }>();
  private readonly machines: Machines;
  private readonly unsubscribe: () => void;
  private addresses = 0;

  constructor(
    private readonly api: Api,
    private readonly feed: PodFeed,
    { startMs = 300, stopMs = 50 }: KubeletOptions,
  ) {
    this.machines = { api, startMs, stopMs, brokenImages: new Set(), deadNodes: new Set() };
    this.unsubscribe = feed.subscribe((event) => this.receive(event));
  }

  /** Pods that start from now on stay Pending with ImagePullBackOff. The name must match exactly, in any scene. */
  breakImage(image: string): void {
    this.machines.brokenImages.add(image);
  }

  fixImage(image: string): void {
    this.machines.brokenImages.delete(image);
    for (const worker of this.workers.values()) void worker.sync();
  }

  /** Passes or fails the pod's readiness probe. */
  async setReady(pod: any, ready: boolean): Promise<void> {
    const worker = await this.workerOf(pod);
    worker.healthy = ready;
    await worker.sync();
  }

  async complete(pod: any): Promise<void> {
    const worker = await this.workerOf(pod);
    worker.completed = true;
    await worker.sync();
  }

  /** The machine dies: its pods go unready, none starts, and terminating ones never finish. */
  async killNode(node: NodeRef): Promise<void> {
    const name = nodeName(node);
    this.machines.deadNodes.add(name);
    await this.setUnreachable(name, true);
    await this.writeNodeStatus(name, { conditions: [readyCondition(false)] });
    await Promise.all(this.workersOn(name).map((worker) => worker.sync()));
  }

  /** The machine comes back with a new boot ID. If it was dead, its pods take their start time again. */
  async rebootNode(node: NodeRef): Promise<void> {
    const name = nodeName(node);
    await this.writeNodeStatus(name, { conditions: [readyCondition(true)], nodeInfo: { bootID: randomUUID() } });
    await this.setUnreachable(name, false);
    if (!this.machines.deadNodes.delete(name)) return;
    for (const worker of this.workersOn(name)) worker.restart();
    await Promise.all(this.workersOn(name).map((worker) => worker.sync()));
  }

  /** Matching pods skip their start time, until the returned function is called. */
  hurry(namespace: string, labels: Labels): () => void {
    const entry = { namespace, labels };
    this.hurried.add(entry);
    return () => this.hurried.delete(entry);
  }

  stop(): void {
    this.unsubscribe();
    for (const worker of this.workers.values()) worker.end();
  }

  private receive({ type, object: pod }: WatchEvent): void {
    const { uid } = pod.metadata;
    if (type === 'DELETED') {
      this.workers.get(uid)?.end();
      this.workers.delete(uid);
    } else if (pod.spec.nodeName) {
      void (this.workers.get(uid) ?? this.admit(pod)).sync(pod);
    }
  }

  private admit(pod: any): PodWorker {
    const serial = ++this.addresses;
    const podIP = `10.${128 + (serial >> 16)}.${(serial >> 8) & 255}.${serial & 255}`;
    const startAtOnce = [...this.hurried].some(
      ({ namespace, labels }) => pod.metadata.namespace === namespace && hasLabels(pod, labels),
    );
    const worker = new PodWorker(pod, podIP, this.machines, startAtOnce);
    this.workers.set(pod.metadata.uid, worker);
    return worker;
  }

  private async workerOf(pod: any): Promise<PodWorker> {
    await this.feed.caughtUp();
    const worker = this.workers.get(pod.metadata.uid);
    if (!worker) throw new Error(`Pod ${pod.metadata.name} is on no node.`);
    return worker;
  }

  private workersOn(node: string): PodWorker[] {
    return [...this.workers.values()].filter((worker) => worker.pod.spec.nodeName === node);
  }

  private async writeNodeStatus(name: string, status: object): Promise<void> {
    const options = { type: 'strategic', fieldManager: 'kubelet' } as const;
    await this.api.patch(`${pathOf('Node', undefined, name)}/status`, { status }, options);
  }

  /** The scheduler reads this taint, not the Ready condition. */
  private async setUnreachable(name: string, unreachable: boolean): Promise<void> {
    const path = pathOf('Node', undefined, name);
    const write = async (): Promise<void> => {
      const { metadata, spec } = await this.api.get(path);
      const others = (spec.taints ?? []).filter((taint: any) => taint.key !== UNREACHABLE.key);
      const taints = unreachable ? [...others, UNREACHABLE] : others;
      await this.api.patch(path, { metadata: { resourceVersion: metadata.resourceVersion }, spec: { taints } });
    };
    await pRetry(write, {
      minTimeout: 10,
      shouldRetry: ({ error }) => error instanceof ApiError && error.status === 409,
    });
  }
}
