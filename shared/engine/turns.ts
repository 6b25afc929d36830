import type { Mirror } from '../kube/mirror.js';
import type { Pod } from '../objects/types.js';

/** An eviction that has collided all the same must not hold up the rest. */
const LONGEST_TURN_MS = 200;

/**
 * Spaces out the evictions under each budget. An eviction writes the budget's status, and if another one or the
 * disruption controller does so at the same moment, the API server sleeps for half a second before it tries again.
 */
export class Turns {
  private readonly takenUntil = new Map<string, number>();

  constructor(
    private readonly mirror: Mirror,
    private readonly onFree: () => void,
  ) {}

  /** When the budget's next eviction may start, at the latest. */
  nextFor(budget: string): number {
    return this.takenUntil.get(budget) ?? 0;
  }

  /** Holds the budget until the controller has taken in the pod's eviction. */
  async take(budget: string, { metadata }: Pod, now: number): Promise<void> {
    const { inventory } = this.mirror;
    const isTakenIn = (): boolean => {
      const evicted = inventory.find('Pod', metadata.uid);
      const isSeen = !evicted || evicted.metadata.deletionTimestamp !== undefined;
      return isSeen && !inventory.find('PodDisruptionBudget', budget)?.status?.disruptedPods?.[metadata.name];
    };
    const until = now + LONGEST_TURN_MS;
    this.takenUntil.set(budget, until);
    await this.mirror.until(isTakenIn, LONGEST_TURN_MS);
    if (this.takenUntil.get(budget) === until) this.takenUntil.delete(budget);
    this.onFree();
  }
}
