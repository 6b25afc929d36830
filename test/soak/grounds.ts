import type { Rig } from '../faults/rig.js';

/** What the trials and the faults of one soak share. */
export class Grounds {
  /** Each fault, counted when it really took place. */
  readonly injected = new Map<string, number>();
  /** The larger faults with their times, to lay beside a failure. */
  readonly episodes: { at: number; name: string }[] = [];
  private readonly uses = new Set<Promise<unknown>>();
  private outage?: Promise<unknown>;

  constructor(readonly rig: Rig) {}

  count(fault: string): void {
    this.injected.set(fault, (this.injected.get(fault) ?? 0) + 1);
  }

  /** The harness's own requests are not under test, so they keep clear of an outage. */
  async withApi<T>(work: () => Promise<T>): Promise<T> {
    while (this.outage) await this.outage;
    const use = work();
    this.uses.add(use);
    return use.finally(() => this.uses.delete(use));
  }

  /** `during` gets the time in which nothing else of the harness uses the API server. */
  async withoutApi(during: () => Promise<unknown>): Promise<void> {
    this.outage = Promise.allSettled(this.uses).then(during);
    await this.outage.finally(() => {
      this.outage = undefined;
    });
  }
}
