import { type Refusal, refusal } from './fit.js';
import { type Footprint, type Host, portsCollide, type Resident } from './hosts.js';
import { addTo, type Resources } from './resources.js';

/** The pods on one node, and the room that they leave. */
export class Load {
  private constructor(
    readonly residents: Set<Resident>,
    readonly free: Resources,
  ) {}

  static emptyOn(host: Host): Load {
    return new Load(new Set(), new Map(host.allocatable));
  }

  copy(): Load {
    return new Load(new Set(this.residents), new Map(this.free));
  }

  change(resident: Resident, sign: 1 | -1): void {
    if (sign > 0) this.residents.add(resident);
    else this.residents.delete(resident);
    addTo(this.free, resident.requests, -sign);
  }

  below(priority: number): Resident[] {
    return [...this.residents].filter((resident) => resident.priority < priority);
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
