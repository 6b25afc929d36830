import type { Forecast } from '../capacity/forecast.js';
import { type Inventory, keyOfNeed, type Need } from '../objects/inventory.js';
import { isTerminating } from '../objects/pods.js';
import type { Pod } from '../objects/types.js';
import { type Action, keyOf, type Write } from './actions.js';
import { CAPACITY, DENIALS, type Refusal, type Snapshot } from './snapshot.js';

const FRESH_LOOK_MS = 3_000;

/** One run of the planner over one snapshot. It collects what the rules ask for, and outlives nothing. */
export class Pass {
  readonly now: number;
  readonly inventory: Inventory;
  readonly actions: Action[] = [];
  readonly needs = new Map<string, Need>();
  wakeAt = Number.POSITIVE_INFINITY;
  /** A surge or guard is being undone that no workflow's rows account for, as when a crash kept them from being stored. */
  hasStrays = false;

  constructor(readonly snapshot: Snapshot) {
    this.now = snapshot.now;
    this.inventory = snapshot.inventory;
  }

  readonly lacks = (...needs: Need[]): boolean => {
    const unread = needs.filter((need) => !this.inventory.has(need));
    for (const need of unread) this.needs.set(keyOfNeed(need), need);
    return unread.length > 0;
  };

  /** Every comparison with the clock goes through here, so that the engine wakes when the answer changes. */
  reached(time: number | undefined): boolean {
    if (time === undefined) return false;
    if (time > this.now) this.wakeAt = Math.min(this.wakeAt, time);
    return time <= this.now;
  }

  /** For limits. One that passed while nobody was watching first gets a fresh look: the wait may be over. */
  expired(limit: number | undefined, graceMs = FRESH_LOOK_MS): boolean {
    const { watchingSince } = this.snapshot;
    return this.reached(limit !== undefined && limit < watchingSince ? watchingSince + graceMs : limit);
  }

  act(lane: string, write: Write): void {
    this.actions.push({ ...write, lane });
  }

  forecast(): Forecast | undefined {
    return this.lacks(...CAPACITY) ? undefined : this.snapshot.forecast();
  }

  isStopping(pod: Pod): boolean {
    const believedUntil = this.snapshot.memory.removed.get(pod.metadata.uid);
    return isTerminating(pod) || (believedUntil !== undefined && !this.reached(believedUntil));
  }

  refusalOf(type: Write['type'], uid: string): Refusal | undefined {
    const { refusals } = this.snapshot.memory;
    return refusals.size === 0 ? undefined : refusals.get(keyOf(type, uid));
  }

  /** A refusal that trying again will not change. */
  denialOf(type: Write['type'], uid: string): Refusal | undefined {
    const refusal = this.refusalOf(type, uid);
    return refusal && DENIALS.includes(refusal.status) ? refusal : undefined;
  }
}
