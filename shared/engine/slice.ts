import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { Fault } from '../contract/errors.js';
import { Mirror } from '../kube/mirror.js';
import { plan } from '../planner/plan.js';
import type { Plan } from '../planner/snapshot.js';
import type { Controls } from '../store/controls.js';
import { contentsOf, OPEN_RECORDS, POLICY_RECORD } from '../store/layout.js';
import { Lease } from '../store/lease.js';
import { slackOf } from '../workflows/pace.js';
import type { Workflow } from '../workflows/record.js';
import { isOpen } from '../workflows/state.js';
import { Announcer } from './announcer.js';
import type { Engine } from './engine.js';
import { Executor } from './executor.js';
import { Recorder } from './recorder.js';
import { controlledBy, controlsIn, Forecasts } from './snapshots.js';

/** Even with nothing to wait for, the loop looks at its Lease and its time this often. */
const LONGEST_WAIT_MS = 1_000;
const CHEAP_PASS_MS = 12;
const SHORT_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 600;
const QUIET_MS = 500;
const EVENTS_LIMIT_MS = 400;

/** Drives every open workflow for one slice. Returns false at once if another process is doing so. */
export async function runSlice(engine: Engine): Promise<boolean> {
  const lease = new Lease(engine.kube, engine.identity);
  if (!(await lease.acquire())) return false;
  // A drain is over before V8's optimiser pays off: in a storm it takes a third of the processor time, and 60 MB.
  setFlagsFromString('--no-opt');
  await new Slice(engine, lease).run();
  return true;
}

/** Observe, decide, act: one pass of the planner for each change in the cluster. */
class Slice {
  private readonly mirror: Mirror;
  private readonly executor: Executor;
  private readonly recorder: Recorder;
  private readonly announcer: Announcer;
  private readonly forecasts: Forecasts;
  private readonly startedAt: number;
  private readonly noted = new Set<string>();
  private hasChanged = true;
  private isReading = true;
  private wake: () => void = () => {};

  constructor(
    private readonly engine: Engine,
    private readonly lease: Lease,
  ) {
    this.startedAt = engine.kube.now();
    this.mirror = new Mirror(engine.kube, { watch: true });
    this.executor = new Executor(
      engine,
      this.mirror,
      engine.kube.fenced(() => lease.isHeld),
      this.changed,
    );
    this.recorder = new Recorder(engine, this.mirror, () => lease.isHeld, this.changed);
    this.announcer = new Announcer(engine);
    this.forecasts = new Forecasts(this.mirror.inventory);
    this.mirror.onChange(this.changed);
  }

  async run(): Promise<void> {
    this.engine.stop?.addEventListener('abort', this.changed);
    try {
      await this.mirror.load([OPEN_RECORDS, POLICY_RECORD]);
      await this.loop();
    } finally {
      this.engine.stop?.removeEventListener('abort', this.changed);
      await this.executor.idle();
      await this.recorder.close();
      this.mirror.close();
      await Promise.all([this.lease.release(), this.announcer.close(EVENTS_LIMIT_MS)]);
    }
  }

  private readonly changed = (): void => {
    this.hasChanged = true;
    this.wake();
  };

  private async loop(): Promise<void> {
    const { kube, sliceMs, stop } = this.engine;
    for (let dueAt = 0; kube.now() < this.startedAt + sliceMs && !stop?.aborted; ) {
      const failure = this.mirror.failure ?? this.recorder.failure;
      if (failure) throw failure;
      if (!this.lease.isHeld) throw new Fault('The Lease could not be renewed. Check the connection to the cluster.');
      const began = process.cpuUsage();
      if ((this.hasChanged || kube.now() >= dueAt) && this.mirror.isCurrent) {
        this.hasChanged = false;
        const next = this.pass();
        if (next === 'finished') return;
        dueAt = next;
      }
      if (this.executor.idleMs > QUIET_MS) this.announcer.flush();
      await sleep(pauseAfter(process.cpuUsage(began).user / 1000, this.isReading));
      await this.waitUntil(
        this.mirror.isCurrent ? Math.min(dueAt, this.startedAt + sliceMs) : Number.POSITIVE_INFINITY,
      );
    }
  }

  private waitUntil(time: number): Promise<void> {
    return new Promise((resolve) => {
      const delay = Math.min(LONGEST_WAIT_MS, time - this.engine.kube.now());
      if (delay <= 0 || (this.hasChanged && this.mirror.isCurrent)) return resolve();
      const timer = setTimeout(resolve, delay);
      this.wake = (): void => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** Returns when the next pass is due if nothing changes. */
  private pass(): number | 'finished' {
    const { inventory } = this.mirror;
    const now = this.engine.kube.now();
    const controls = controlsIn(inventory);
    const { workflows: stored, surges, unreadable } = contentsOf(inventory.all('ConfigMap'));
    this.takeNote(controls, unreadable);
    const workflows = this.recorder.overlay(stored);
    this.forecasts.staleUntil = undefined;
    const decided = plan({
      ...{ now, inventory, workflows, surges, ...controlledBy(controls) },
      watchingSince: this.startedAt,
      forecast: () => this.forecasts.at(now),
      memory: this.executor,
    });
    inventory.dips.clear();
    this.mirror.want(decided.needs);
    this.isReading = decided.needs.length > 0;
    // A pass can outlast the Lease if the process was frozen in the middle of it.
    const retryAt = this.lease.isHeld ? this.executor.dispatch(decided.actions) : now;
    this.record(decided.workflows, workflows);
    if (this.isFinished(decided, now)) return 'finished';
    const recheckAt = this.engine.isDeployed ? now + LONGEST_WAIT_MS : Number.POSITIVE_INFINITY;
    return Math.min(decided.wakeAt, retryAt, recheckAt, this.forecasts.staleUntil ?? recheckAt);
  }

  private record(decided: Workflow[], before: Workflow[]): void {
    const statuses = new Map(before.map(({ id, status }) => [id, status]));
    for (const workflow of decided) {
      const status = statuses.get(workflow.id);
      if (!status || (!isOpen(workflow) && this.executor.isMarking(workflow.node.name))) continue;
      this.announcer.announce(workflow, status);
      this.recorder.accept(workflow, status);
      // Its end may free a place under the cap, or a guard.
      if (!isOpen(workflow)) this.hasChanged = true;
    }
  }

  private isFinished({ needs, actions, workflows, wakeAt }: Plan, now: number): boolean {
    const isAtRest = needs.length === 0 && actions.length === 0 && this.executor.isIdle && this.recorder.isSettled;
    if (!isAtRest || this.hasChanged || wakeAt <= now + LONGEST_WAIT_MS) return false;
    return workflows.every((workflow) => this.engine.isDeployed && isOpen(workflow) && slackOf(workflow, now) > 0);
  }

  private takeNote({ policy, unsavedPolicy }: Controls, unreadable: string[]): void {
    const { records, telemetry } = this.engine;
    const isNew = (text: string): boolean => !this.noted.has(text) && Boolean(this.noted.add(text));
    records.retention = policy.records.retention;
    for (const problem of unreadable.filter(isNew)) telemetry.log('error', `Skipping the record ${problem}`);
    // The next slice or sweep tries again.
    if (unsavedPolicy !== undefined && isNew(unsavedPolicy))
      records.saveState({ lastValidPolicy: unsavedPolicy }).catch(() => {});
  }
}

/** Changes gather between passes, which leaves the processor to the writes: briefly, unless passes are costly. */
function pauseAfter(passMs: number, isReading: boolean): number {
  const brief = isReading ? 0 : Math.min(passMs * 6, SHORT_PAUSE_MS);
  return Math.max(brief, Math.min((passMs - CHEAP_PASS_MS) * 8, LONGEST_PAUSE_MS));
}
