import { type Refusal, Tally } from './fit.js';
import type { Host } from './hosts.js';

/** Which nodes could take one shape of pod before any trial changed them. Nodes are judged only as they are needed. */
export class Survey {
  /** Complete once `at` has run out of nodes. */
  readonly refusals = new Tally();
  private readonly suitable: Host[] = [];
  private judged = 0;

  constructor(
    private readonly hosts: Host[],
    readonly refuse: (host: Host) => Refusal | undefined,
  ) {}

  /** Every suitable node once with its position, starting at a position and wrapping around. */
  *from(start: number): Generator<[Host, number]> {
    for (let position = start, host = this.at(position); host; host = this.at(++position)) yield [host, position];
    for (const [position, host] of this.suitable.slice(0, start).entries()) yield [host, position];
  }

  private at(position: number): Host | undefined {
    while (position >= this.suitable.length) {
      const host = this.hosts[this.judged];
      if (!host) return undefined;
      this.judged += 1;
      const reason = this.refuse(host);
      if (reason) this.refusals.add(reason);
      else this.suitable.push(host);
    }
    return this.suitable[position];
  }
}
