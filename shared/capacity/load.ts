import type { Pod } from '../objects/types.js';
import { increase } from './census.js';
import { type Refusal, refusal } from './fit.js';
import { type Footprint, type Host, portsCollide, type Resident } from './hosts.js';
import { addTo, type Resources } from './resources.js';

/** The pods on one node, and the room that they leave. */
export class Load {
  /** In a copy these hold only the difference from `base`, so a pod that left counts -1. */
  private readonly counts = new Map<Resident, number>();
  private readonly byOwner = new Map<string, number>();

  private constructor(
    readonly free: Resources,
    private readonly base?: Load,
  ) {}

  static emptyOn(host: Host): Load {
    return new Load(new Map(host.allocatable));
  }

  /** This load must not change afterwards. */
  copy(): Load {
    return new Load(new Map(this.free), this);
  }

  change(resident: Resident, sign: 1 | -1): void {
    increase(this.counts, resident, sign);
    addTo(this.free, resident.requests, -sign);
    const owner = ownerOf(resident.pod);
    if (owner) increase(this.byOwner, owner, sign);
  }

  siblingsOf(pod: Pod): number {
    return (this.byOwner.get(ownerOf(pod) ?? '') ?? 0) + (this.base?.siblingsOf(pod) ?? 0);
  }

  private get residents(): Resident[] {
    const all = [...(this.base?.residents ?? []), ...this.counts.keys()];
    return all.filter((resident) => (this.counts.get(resident) ?? 0) >= 0);
  }

  below(priority: number): Resident[] {
    return this.residents.filter((resident) => resident.priority < priority);
  }

  /** Why there is no room, even with the victims gone. */
  refuse({ ports, requests }: Footprint, victims: Resident[]): Refusal | undefined {
    for (const wanted of ports) {
      for (const resident of this.residents) {
        if (resident.ports.some((taken) => portsCollide(wanted, taken)) && !victims.includes(resident)) {
          return refusal('unsuitable', 'has', 'have', `host port ${wanted.port} in use`);
        }
      }
    }
    for (const [name, amount] of requests) {
      const free = victims.reduce((sum, victim) => sum + (victim.requests.get(name) ?? 0), this.free.get(name) ?? 0);
      if (amount > 0 && amount > free) return refusal('full', 'lacks', 'lack', name === 'pods' ? 'a pod slot' : name);
    }
    return undefined;
  }
}

function ownerOf({ metadata }: Pod): string | undefined {
  return metadata.ownerReferences?.[0]?.uid;
}
