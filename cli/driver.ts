import { setTimeout as sleep } from 'node:timers/promises';
import { wake } from '../shared/engine/chain.js';
import type { Engine, StepQueue, Telemetry } from '../shared/engine/engine.js';
import { isSweepFresh, loadControls, SWEEP_FRESH_MS } from '../shared/store/controls.js';
import { leaseHolder } from '../shared/store/lease.js';
import { isStalled } from '../shared/workflows/pace.js';
import type { Workflow } from '../shared/workflows/record.js';
import type { Session } from './connection.js';
import { Embedded } from './embedded.js';
import { note } from './views/output.js';

const CHECK_MS = 2_000;
/** Longer than a crashed invocation takes to be replaced. */
const WOKEN_STACK_MS = 45_000;
/** With no way to wake the stack, its next sweep finds the record. */
const LEFT_TO_SWEEP: StepQueue = { send: async () => {}, park: async () => {} };

/** Decides who runs the engine: a deployed stack if there is one, so that no drain depends on a laptop, else this process. */
export class Driver {
  /** For writing records and waking whoever drives. */
  readonly engine: Engine;
  private readonly embedded: Embedded;
  private readonly stopping = new AbortController();
  private readonly told = new Set<string>();

  private constructor(
    private readonly session: Session,
    private remote: StepQueue | undefined,
    { hooks, log }: DriverOptions,
  ) {
    this.embedded = new Embedded(session, log ?? this.warn, this.stopping.signal, hooks);
    const queue: StepQueue = {
      send: (deliveries) => (this.remote ?? this.embedded).send(deliveries),
      park: (body, reason) => (this.remote ?? this.embedded).park(body, reason),
    };
    this.engine = { ...this.embedded.engine, queue };
  }

  static async start(session: Session, options: DriverOptions = {}): Promise<Driver> {
    const { deployment, controls, kube } = session;
    if (deployment) {
      const { sqsStepQueue } = await import('../shared/aws/step-queue.js');
      return new Driver(session, sqsStepQueue(deployment.queues, session.options.region), options);
    }
    // The stack would not complete a hook that only this process was told of.
    const isServed = isSweepFresh(controls, kube.now()) && !options.hooks?.length && !options.isLocal;
    if (isServed)
      note('A deployed stack serves this cluster, and takes this up at its next sweep. --stack wakes it at once.');
    return new Driver(session, isServed ? LEFT_TO_SWEEP : undefined, options);
  }

  get isRemote(): boolean {
    return this.remote !== undefined;
  }

  get fault(): Error | undefined {
    return this.embedded.fault;
  }

  get isIdle(): boolean {
    return this.embedded.isIdle;
  }

  /** Keeps the open workflows moving until `stop`. */
  async run(open: () => Workflow[]): Promise<void> {
    await Promise.all([this.embedded.run(), this.supervise(open)]);
  }

  stop(): void {
    this.stopping.abort();
  }

  private async supervise(open: () => Workflow[]): Promise<void> {
    const { signal } = this.stopping;
    while (await sleep(CHECK_MS, true, { signal }).catch(() => false)) {
      if (this.remote && (await this.isStackSilent(open()).catch(() => false))) this.takeOver();
      // Another process may have taken the chain over, and then ended.
      if (!this.remote && this.embedded.isIdle) await wake(this.engine, open());
    }
  }

  private async isStackSilent(open: Workflow[]): Promise<boolean> {
    const { kube } = this.session;
    if (this.remote === LEFT_TO_SWEEP && !isSweepFresh(await loadControls(kube), kube.now())) return true;
    const patience = this.remote === LEFT_TO_SWEEP ? SWEEP_FRESH_MS : WOKEN_STACK_MS;
    return open.some((workflow) => isStalled(workflow, false, kube.now() - patience)) && !(await leaseHolder(kube));
  }

  private takeOver(): void {
    note('The stack does not answer, so this process takes over. Run `presurge doctor` afterwards.');
    this.remote = undefined;
  }

  /** A workflow's own news comes through its record. */
  private readonly warn: Telemetry['log'] = (level, message, fields) => {
    if (level === 'info' || fields?.stage || this.told.has(message)) return;
    this.told.add(message);
    note(`warning: ${message}`);
  };
}

export interface DriverOptions {
  /** Lifecycle hooks to complete. */
  hooks?: string[];
  log?: Telemetry['log'];
  /** Runs the engine here even where a stack is deployed. The Lease keeps the two apart. */
  isLocal?: boolean;
}
