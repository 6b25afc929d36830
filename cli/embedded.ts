import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { cloudOf } from '../shared/aws/cloud.js';
import { Fault } from '../shared/contract/errors.js';
import { SIGNALS, SLICE_SECONDS } from '../shared/contract/stack.js';
import type { Delivery, Engine, StepQueue, Telemetry } from '../shared/engine/engine.js';
import { handleSteps } from '../shared/engine/steps.js';
import { MINUTE } from '../shared/objects/durations.js';
import { decodeMessage, type StepMessage } from '../shared/workflows/message.js';
import type { Session } from './connection.js';

/** A message here costs nothing to deliver, so none waits long. */
const LONGEST_DELAY_MS = 250;
const LONGEST_BACKOFF_MS = 4_000;

/** The engine inside the command line, with a queue in memory in place of SQS. */
export class Embedded implements StepQueue {
  readonly engine: Engine;
  private pending: { message: StepMessage; dueAt: number }[] = [];
  /** Set once a message has been given up for faults. */
  fault: Fault | undefined;
  private isWorking = false;
  private arrival = new AbortController();

  constructor(
    { kube, records, options, deployment }: Session,
    log: Telemetry['log'],
    private readonly stop: AbortSignal,
    hooks: string[] = [],
  ) {
    const cloud = cloudOf(
      deployment ?? { cluster: options.cluster, signals: SIGNALS, hooks, groups: [] },
      options.region,
    );
    // Hooks get their heartbeats between slices.
    const sliceMs = cloud.hooks.length > 0 ? SLICE_SECONDS * 1000 : 5 * MINUTE;
    const telemetry = { log, count: (): void => {} };
    this.engine = {
      kube,
      records,
      queue: this,
      telemetry,
      cloud,
      identity: `cli@${hostname()}`,
      sliceMs,
      isDeployed: false,
      stop,
    };
    stop.addEventListener('abort', () => this.arrival.abort());
  }

  get isIdle(): boolean {
    return this.pending.length === 0 && !this.isWorking;
  }

  async send(deliveries: Delivery[]): Promise<void> {
    for (const { message, delayMs } of deliveries) {
      const isSlow = message.faults > 0 || message.kind === 'launch';
      this.pending.push({
        message,
        dueAt: Date.now() + Math.min(delayMs, isSlow ? LONGEST_BACKOFF_MS : LONGEST_DELAY_MS),
      });
    }
    this.arrival.abort();
  }

  /** A stuck workflow is in its record already.  */
  async park(body: string, reason: string): Promise<void> {
    if (decodeMessage(body).faults > 0) this.fault = new Fault(reason);
  }

  /** Delivers messages until stopped. */
  async run(): Promise<void> {
    while (!this.stop.aborted) {
      await this.deliver(Date.now());
      const delay = this.pending.reduce((least, { dueAt }) => Math.min(least, dueAt - Date.now()), MINUTE);
      this.arrival = new AbortController();
      if (delay > 0 && !this.stop.aborted)
        await sleep(delay, undefined, { signal: this.arrival.signal }).catch(() => {});
    }
  }

  private async deliver(now: number): Promise<void> {
    const due = this.pending.filter(({ dueAt }) => dueAt <= now);
    if (due.length === 0) return;
    this.pending = this.pending.filter(({ dueAt }) => dueAt > now);
    this.isWorking = true;
    await handleSteps(
      this.engine,
      due.map(({ message }) => JSON.stringify(message)),
    );
    this.isWorking = false;
  }
}
