import type { Mirror } from '../kube/mirror.js';
import { isTerminating, originOf } from '../objects/pods.js';
import type { Budget, Pod } from '../objects/types.js';
import { mayHaveLanded } from './refusals.js';

/** An eviction that is slow must not hold up the rest for much longer than this. */
const TURN_MS = 200;
/** The API server's own pause after a collision. */
const COLLISION_MS = 500;
const MOST_TRIES = 3;
const LEAST_PATIENCE_MS = 50;
const PATIENCE_PER_WRITE_MS = 8;

export interface Eviction {
  budget: string;
  pod: Pod;
  writesInFlight: number;
  send(signal: AbortSignal): Promise<unknown>;
}

/**
 * Gets evictions past their budgets quickly. An eviction writes the budget's status, and if another one or the
 * disruption controller does so at the same moment, the API server sleeps for half a second before it tries again.
 */
export class Turns {
  private readonly taken = new Map<string, Eviction>();

  constructor(
    private readonly mirror: Mirror,
    private readonly onFree: () => void,
  ) {}

  isTaken(budget: string): boolean {
    return this.taken.has(budget);
  }

  /** Holds the budget until it has taken the eviction in, or is slow to. Ends as the first try that succeeds. */
  async take(eviction: Eviction): Promise<void> {
    const { budget } = eviction;
    const free = (): void => {
      if (this.taken.get(budget) === eviction) this.taken.delete(budget);
      this.onFree();
    };
    const limit = setTimeout(free, Math.max(TURN_MS, 2 * patienceFor(eviction)));
    const done = new AbortController();
    this.taken.set(budget, eviction);
    const tries = await this.insist(eviction, () => {
      limit.refresh();
      return eviction.send(done.signal);
    });
    clearTimeout(limit);
    // The controller answers a charge with a write of its own, which the next eviction would collide with.
    void this.mirror.until(() => !this.isListed(eviction), TURN_MS).then(free);
    await Promise.any(tries).catch(({ errors }: AggregateError) => {
      throw errors.find(mayHaveLanded) ?? errors[0];
    });
    done.abort();
  }

  /** A status written by someone else, with no charge after it, means a collision. Asking again beats the sleep. */
  private async insist(eviction: Eviction, send: () => Promise<unknown>): Promise<Promise<unknown>[]> {
    const { budget, pod } = eviction;
    const patienceMs = patienceFor(eviction);
    const { mirror } = this;
    const standing = (): Budget | undefined => mirror.inventory.find('PodDisruptionBudget', budget);
    const isCharged = (): boolean => {
      const seen = mirror.inventory.find('Pod', pod.metadata.uid);
      return !seen || isTerminating(seen) || this.isListed(eviction);
    };
    // The sleeper charges the budget by name when it wakes, and other controllers give that name to the successor.
    const most = originOf(pod)?.kind === 'ReplicaSet' && patienceMs < COLLISION_MS ? MOST_TRIES : 1;
    const answered = new AbortController();
    const tries: Promise<unknown>[] = [];
    for (let hasCollided = true; hasCollided && tries.length < most; ) {
      const before = standing();
      const sent = send().finally(() => answered.abort());
      sent.catch(() => {});
      tries.push(sent);
      await mirror.until(() => standing() !== before, COLLISION_MS, answered.signal);
      await mirror.until(isCharged, patienceMs, answered.signal);
      hasCollided = standing() !== before && !isCharged() && !answered.signal.aborted;
    }
    return tries;
  }

  private isListed({ budget, pod }: Eviction): boolean {
    const { status } = this.mirror.inventory.find('PodDisruptionBudget', budget) ?? {};
    return status?.disruptedPods?.[pod.metadata.name] !== undefined;
  }
}

/** How long the API server, as busy as it is, may take to charge the budget. */
function patienceFor({ writesInFlight }: Eviction): number {
  return Math.max(LEAST_PATIENCE_MS, PATIENCE_PER_WRITE_MS * writesInFlight);
}
