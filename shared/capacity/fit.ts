export type Fit =
  | { fits: 'yes'; node: string }
  /** `capacity`: a suitable node is full, or none is in service. `old-pod`: it fits once the old pod is gone. */
  | { fits: 'no'; cause: 'capacity' | 'placement' | 'old-pod' | 'quota'; detail: string }
  | { fits: 'unknown'; detail: string };

/** Why a node cannot take a pod, worded to follow "1" and "2". */
export interface Refusal {
  kind: 'out-of-service' | 'full' | 'unsuitable' | 'doubtful';
  one: string;
  many: string;
}

export function refusal(kind: Refusal['kind'], one: string, many: string, rest: string): Refusal {
  return { kind, one: `${one} ${rest}`, many: `${many} ${rest}` };
}

/** How many nodes refused for each reason. */
export class Tally {
  private readonly reasons = new Map<string, { reason: Refusal; nodes: number }>();

  add(reason: Refusal, nodes = 1): void {
    const entry = this.reasons.get(reason.one);
    if (entry) entry.nodes += nodes;
    else this.reasons.set(reason.one, { reason, nodes });
  }

  addAll(other: Tally): void {
    for (const { reason, nodes } of other.reasons.values()) this.add(reason, nodes);
  }

  /** The forecast for a pod that every node refused. */
  verdict(): Exclude<Fit, { fits: 'yes' }> {
    const entries = [...this.reasons.values()]
      .filter(({ nodes }) => nodes > 0)
      .sort((a, b) => b.nodes - a.nodes || (a.reason.one < b.reason.one ? -1 : 1));
    const total = entries.reduce((sum, { nodes }) => sum + nodes, 0);
    const parts = entries.map(({ reason, nodes }) => `${nodes} ${nodes === 1 ? reason.one : reason.many}`);
    const detail = `0/${total} nodes fit: ${parts.join(', ') || 'the cluster has none'}.`;
    const kinds = new Set(entries.map(({ reason }) => reason.kind));
    if (kinds.has('doubtful')) return { fits: 'unknown', detail };
    return { fits: 'no', cause: kinds.has('full') || !kinds.has('unsuitable') ? 'capacity' : 'placement', detail };
  }
}
