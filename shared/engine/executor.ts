import { HOME_NAMESPACE } from '../contract/names.js';
import type { Kube } from '../kube/client.js';
import type { Mirror } from '../kube/mirror.js';
import { type ObjectWrite, perform, type Written } from '../kube/writes.js';
import { bearsOurManager } from '../objects/owners.js';
import { type Action, freeToStart, keyOfAction } from '../planner/actions.js';
import type { Memory, Refusal } from '../planner/snapshot.js';
import { storedSurge, surgeNameOf } from '../store/layout.js';
import { keyOfKnob } from '../surge/knobs.js';
import { backoffMs } from './backoff.js';
import type { Engine } from './engine.js';
import { mayHaveLanded, refusalFrom } from './refusals.js';
import { Turns } from './turns.js';

/** Nothing queues behind these limits: what is left out is planned again, from a newer state. */
const MOST_IN_FLIGHT = 80;
/** One more is allowed with each answer. A burst would wait for its TLS handshakes, and start no pod until then. */
const FIRST_IN_FLIGHT = 4;
/** After this long the full number is allowed, so that a few slow writes hold up no others. */
const RAMP_MS = 250;
const MOST_PER_LANE = 16;
const FIRST_BACKOFF_MS = { failed: 25, refused: 100 };
const LONGEST_BACKOFF_MS = 2_000;
const REFUSAL_LIFE_MS = 30_000;
/** A webhook can accept an eviction and keep the pod, so the acceptance is believed only this long. */
const TRUST_MS = 10_000;
const DOUBT_MS = 500;
const CATCH_UP_MS = 2_000;

/** Carries out the planner's actions and remembers how they went. */
export class Executor implements Memory {
  readonly removed = new Map<string, number>();
  readonly refusals = new Map<string, Refusal & { at: number }>();
  readonly written = new Set<string>();
  private readonly running = new Map<string, { action: Action; done: Promise<void> }>();
  private readonly turns: Turns;
  private readonly backoffs = new Map<string, { failures: number; since: number; until: number }>();
  private answers = 0;
  private rampUntil: number | undefined;
  private busyAt = Date.now();

  constructor(
    private readonly engine: Engine,
    private readonly mirror: Mirror,
    /** Writes only while the Lease is held. */
    private readonly writer: Kube,
    private readonly onChange: () => void,
  ) {
    this.turns = new Turns(mirror, onChange);
  }

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  get idleMs(): number {
    return this.isIdle ? Date.now() - this.busyAt : 0;
  }

  async idle(): Promise<void> {
    await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  /** A workflow must not end while a write may still leave a mark on its node or pods. */
  isMarking(node: string): boolean {
    const marks = (action: Action): boolean =>
      (action.type === 'hand-over' && action.object.spec.nodeName === node) ||
      (action.type === 'mark-node' && action.object.metadata.name === node);
    return [...this.running.values()].some(({ action }) => marks(action));
  }

  /** Starts what can start now, and returns when the first of the actions that are held back is due. */
  dispatch(actions: Action[]): number {
    const now = this.engine.kube.now();
    for (const [key, { at }] of this.refusals) if (now > at + REFUSAL_LIFE_MS) this.refusals.delete(key);
    const underway = [...this.running.values()].map(({ action }) => action);
    const started = new Map<string, number>();
    let retryAt = Number.POSITIVE_INFINITY;
    for (const action of freeToStart(actions, underway)) {
      const key = keyOfAction(action);
      if (action.type === 'evict' && action.budget && this.turns.isTaken(action.budget)) continue;
      this.rampUntil ??= now + RAMP_MS;
      const isBurst = this.running.size >= FIRST_IN_FLIGHT + this.answers;
      const until = Math.max(this.backoffs.get(key)?.until ?? 0, isBurst ? this.rampUntil : 0);
      const inLane = started.get(action.lane) ?? 0;
      if (until > now) retryAt = Math.min(retryAt, until);
      if (until > now || this.running.size >= MOST_IN_FLIGHT || inLane >= MOST_PER_LANE) continue;
      started.set(action.lane, inLane + 1);
      this.running.set(key, { action, done: this.run(action, key) });
    }
    return retryAt;
  }

  private async run(action: Action, key: string): Promise<void> {
    try {
      await this.write(action);
      this.refusals.delete(key);
      this.backoffs.delete(key);
    } catch (error) {
      this.noteFailure(action, key, error);
    }
    this.running.delete(key);
    this.answers++;
    this.busyAt = Date.now();
    this.onChange();
  }

  private async write(action: Action): Promise<void> {
    if ('surge' in action) return this.store(action);
    const { kube } = this.engine;
    const { mirror } = this;
    const written = await this.send(action);
    if (action.type === 'evict' || action.type === 'delete')
      this.removed.set(action.object.metadata.uid, kube.now() + TRUST_MS);
    if (action.type === 'tune')
      for (const field in action.values) this.written.add(keyOfKnob(action.object.metadata.uid, field));
    if (action.type === 'lift-guard') mirror.forget('PodDisruptionBudget', action.object.metadata.uid);
    if (!written) return;
    const { kind, object, partial } = written;
    if (!partial) return mirror.put(kind, object);
    await mirror.until(() => !mirror.isNews(kind, object), CATCH_UP_MS);
  }

  private async store(action: Extract<Action, { surge: unknown }>): Promise<void> {
    const { kube, records } = this.engine;
    const { mirror } = this;
    const { surge } = action;
    const map = mirror.inventory.named('ConfigMap', HOME_NAMESPACE, surgeNameOf(surge));
    if (action.type === 'record-surge') return mirror.put('ConfigMap', await records.write(storedSurge(surge), map));
    // The record holds the only copy of the baselines.
    for (const { kind, name, uid } of action.unconfirmed) {
      const found = await kube.get(kind, { namespace: surge.namespace, name });
      if (found?.metadata.uid === uid && bearsOurManager(found) && mirror.isNews(kind, found))
        return mirror.put(kind, found);
    }
    if (map) await kube.delete('ConfigMap', map, { unchanged: true });
    if (map) mirror.forget('ConfigMap', map.metadata.uid);
    for (const { target, field } of surge.knobs) this.written.delete(keyOfKnob(target.uid, field));
  }

  private async send(action: ObjectWrite): Promise<Written> {
    if (action.type !== 'evict' || !action.budget) return perform(this.writer, action);
    const send = (signal: AbortSignal): Promise<Written> => perform(this.writer, action, signal);
    await this.turns.take({ budget: action.budget, pod: action.object, writesInFlight: this.running.size, send });
    return undefined;
  }

  private noteFailure(action: Action, key: string, error: unknown): void {
    const now = this.engine.kube.now();
    const { failures: earlier = 0, since = now } = this.backoffs.get(key) ?? {};
    const failures = earlier + 1;
    const refusal = refusalFrom(action.type, error, now - since);
    const pause = backoffMs(failures, refusal ? FIRST_BACKOFF_MS.refused : FIRST_BACKOFF_MS.failed, LONGEST_BACKOFF_MS);
    this.backoffs.set(key, { failures, since, until: now + pause });
    // With no answer the pod may be on its way, and must not be counted as serving until the watch has had its say.
    if ((action.type === 'evict' || action.type === 'delete') && mayHaveLanded(error)) {
      this.removed.set(action.object.metadata.uid, now + DOUBT_MS);
    }
    if (refusal && refusal.message !== this.refusals.get(key)?.message && !refusal.byBudget) {
      this.engine.telemetry.log('warn', `${action.type} failed: ${refusal.message}`);
    }
    if (refusal) this.refusals.set(key, { ...refusal, at: now });
  }
}
