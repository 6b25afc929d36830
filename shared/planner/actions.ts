import type { Budget, KubeObject, Node, Pod } from '../objects/types.js';
import type { Field, Knob, Surge, TunableKind } from '../surge/record.js';
import type { Reference } from '../workloads/group.js';

/** All of presurge's marks on a node. A missing one is taken off, if it is ours. */
export interface Marks {
  workflow?: string;
  cordon?: boolean;
  taint?: 'NoSchedule' | 'PreferNoSchedule';
  excluded?: boolean;
}

export interface Guard {
  namespace: string;
  name: string;
  owner: Reference;
  selector: Budget['spec']['selector'];
  minAvailable: number;
}

/** Every write that presurge makes to a cluster outside its own namespace, and to its surge records. */
export type Write =
  | { type: 'mark-node'; object: Node; marks: Marks }
  | { type: 'hand-over'; object: Pod; to: Reference }
  | { type: 'hand-back'; object: Pod }
  | { type: 'evict'; object: Pod; graceSeconds?: number; budget?: string }
  | { type: 'delete'; object: Pod; graceSeconds: number }
  | { type: 'tune'; kind: TunableKind; object: KubeObject; values: Partial<Record<Field, number | null>> }
  | { type: 'disown'; kind: TunableKind; object: KubeObject }
  | { type: 'record-surge'; surge: Surge }
  /** `unconfirmed` are the targets that seem gone or never written, as they would to a watch that is behind. */
  | { type: 'forget-surge'; surge: Surge; unconfirmed: Knob['target'][] }
  | { type: 'set-guard'; guard: Guard; object?: Budget }
  | { type: 'lift-guard'; object: Budget };

/** A lane is the writes to one workload or node. */
export type Action = Write & { lane: string };

export function keyOf(type: Write['type'], uid: string): string {
  return `${type}/${uid}`;
}

export function keyOfAction(write: Write): string {
  if ('surge' in write) return keyOf(write.type, write.surge.workload.uid);
  return keyOf(write.type, write.type === 'set-guard' ? write.guard.owner.uid : write.object.metadata.uid);
}

/**
 * While a lane's writes are under way its next ones wait, since they were planned from a state that is about to change.
 * Evictions may join evictions that the plan still asks for: it has then found that the workload can spare them all.
 */
export function freeToStart(planned: Action[], underway: Action[]): Action[] {
  const asked = new Set(planned.map(keyOfAction));
  const begun = new Set(underway.map(keyOfAction));
  const busy = new Set(underway.map(({ lane }) => lane));
  const closed = new Set(
    underway.filter((action) => action.type !== 'evict' || !asked.has(keyOfAction(action))).map(({ lane }) => lane),
  );
  return planned.filter(
    (action) => !begun.has(keyOfAction(action)) && !(action.type === 'evict' ? closed : busy).has(action.lane),
  );
}
