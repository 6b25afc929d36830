import { type Api, ApiError } from './api.js';
import { type PodReport, type Stage, statusPatch } from './pod-status.js';
import { conditionOf, isFinished, isTerminating, podPath } from './pods.js';

const RETRY_MS = 200;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What all simulated kubelets share. */
export interface Machines {
  api: Api;
  startMs: number;
  stopMs: number;
  brokenImages: Set<string>;
  deadNodes: Set<string>;
}

/** Takes one bound pod through its life, one write at a time. */
export class PodWorker {
  healthy = true;
  completed = false;
  private pullAt: number;
  private runningSince?: number;
  private stopAt = Infinity;
  private reported = '';
  private ended = false;
  private timer?: NodeJS.Timeout;
  private work = Promise.resolve();

  constructor(
    public pod: any,
    private readonly podIP: string,
    private readonly machines: Machines,
    startAtOnce: boolean,
  ) {
    this.pullAt = Date.now() + (startAtOnce ? 0 : this.startMs);
  }

  /** Resolves when whatever is due has been tried. */
  sync(pod = this.pod): Promise<void> {
    this.pod = pod;
    if (isTerminating(pod)) {
      const graceMs = pod.metadata.deletionGracePeriodSeconds * 1000;
      const stopMs = this.annotation('stop-ms') ?? this.machines.stopMs;
      this.stopAt = Math.min(this.stopAt, Date.now() + Math.min(stopMs, graceMs));
    }
    this.work = this.work.then(() => this.step()).catch((error) => this.recover(error));
    return this.work;
  }

  restart(): void {
    this.runningSince = undefined;
    this.pullAt = Date.now() + this.startMs;
  }

  end(): void {
    this.ended = true;
    clearTimeout(this.timer);
  }

  private get startMs(): number {
    return this.annotation('start-ms') ?? this.machines.startMs;
  }

  private annotation(name: string): number | undefined {
    const value = this.pod.metadata.annotations?.[`lab/${name}`];
    return value === undefined ? undefined : Number(value);
  }

  /** When the annotation's time is over, counted from the containers' start. */
  private dueAt(annotation: string): number {
    return (this.runningSince ?? Infinity) + (this.annotation(annotation) ?? Infinity);
  }

  private async step(): Promise<void> {
    if (this.ended) return;
    if (this.machines.deadNodes.has(this.pod.spec.nodeName)) return this.loseContact();
    const now = Date.now();
    if (now >= this.stopAt) return this.remove();
    const stage = this.advance(now);
    const moments = [this.pullAt, this.dueAt('gate-ms'), this.dueAt('run-ms'), this.stopAt];
    this.wakeIn(Math.min(...moments.filter((moment) => moment > now)) - now);
    if (stage) await this.report(this.describe(stage, now));
  }

  private advance(now: number): Stage | undefined {
    if (isFinished(this.pod)) return undefined;
    if (this.completed) return 'Succeeded';
    if (this.runningSince === undefined) {
      if (now < this.pullAt || isTerminating(this.pod)) return undefined;
      if (this.pod.spec.containers.some(({ image }: any) => this.machines.brokenImages.has(image))) {
        return 'ImagePullBackOff';
      }
      this.runningSince = now;
    }
    return now >= this.dueAt('run-ms') ? 'Succeeded' : 'Running';
  }

  private describe(stage: Stage, now: number): PodReport {
    const gates: string[] = (this.pod.spec.readinessGates ?? []).map((gate: any) => gate.conditionType);
    const openGates = now >= this.dueAt('gate-ms') ? gates : [];
    const isOpen = (gate: string): boolean =>
      openGates.includes(gate) || conditionOf(this.pod, gate)?.status === 'True';
    const containersReady = stage === 'Running' && this.healthy;
    return { stage, containersReady, ready: containersReady && gates.every(isOpen), openGates };
  }

  /** Writes only when its own view changes, so a status that a test wrote by hand stays. */
  private async report(report: PodReport): Promise<void> {
    const summary = JSON.stringify(report);
    if (summary === this.reported) return;
    await this.writeStatus(statusPatch(this.pod, report, this.podIP, new Date().toISOString()));
    this.reported = summary;
  }

  /** What the node lifecycle controller does for a silent node's pods. */
  private async loseContact(): Promise<void> {
    if (this.reported === 'lost' || isFinished(this.pod)) return;
    const unready = { type: 'Ready', status: 'False', lastTransitionTime: new Date().toISOString() };
    await this.writeStatus({ conditions: [unready] });
    this.reported = 'lost';
  }

  private async remove(): Promise<void> {
    // The Job controller may hold its finalizer until the pod has a final phase.
    if (this.pod.metadata.finalizers && !isFinished(this.pod)) await this.report(this.describe('Failed', Date.now()));
    const preconditions = { uid: this.pod.metadata.uid };
    await this.machines.api.delete(podPath(this.pod), { gracePeriodSeconds: 0, preconditions });
    this.end();
  }

  private async writeStatus(status: object): Promise<void> {
    const patch = { metadata: { uid: this.pod.metadata.uid }, status };
    const options = { type: 'strategic', fieldManager: 'kubelet' } as const;
    await this.machines.api.patch(`${podPath(this.pod)}/status`, patch, options);
  }

  /** Retries until the watch says that the pod is gone. Only a write that can never succeed is a fault. */
  private recover(error: unknown): void {
    const isRefused = error instanceof ApiError && [400, 422].includes(error.status);
    if (error instanceof TypeError || (isRefused && !error.message.includes('metadata.uid'))) throw error;
    this.wakeIn(RETRY_MS);
  }

  private wakeIn(delayMs: number): void {
    clearTimeout(this.timer);
    if (!this.ended && delayMs <= LONGEST_TIMER_MS) this.timer = setTimeout(() => this.sync(), delayMs);
  }
}
