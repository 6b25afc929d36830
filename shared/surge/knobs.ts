import { FIELD_MANAGER } from '../contract/names.js';
import type { Inventory } from '../objects/inventory.js';
import { isOurField, ownersOfField, valueAt } from '../objects/owners.js';
import type { KubeObject } from '../objects/types.js';
import { type Field, type Knob, pathOfKnob, type Surge, type TunableKind } from './record.js';

/** `pending`: recorded, and not written yet. `lost`: someone else has written the field, and their value stands. */
export type Hold = 'ours' | 'pending' | 'lost';

export interface KnobState {
  knob: Knob;
  /** Undefined once it has been deleted. */
  object: KubeObject | undefined;
  value: number | null;
  hold: Hold;
}

export function knobValue(kind: TunableKind, object: KubeObject, field: Field): number | null {
  return (valueAt(object, pathOfKnob(kind, field)) as number | undefined) ?? null;
}

export function keyOfKnob(uid: string, field: string): string {
  return `${uid}/${field}`;
}

/** `written` has the knobs that this process has tuned: an HPA has no generation to tell a reset from a first write. */
export function knobStatesOf(
  inventory: Inventory,
  surge: Surge | undefined,
  written: ReadonlySet<string>,
): KnobState[] {
  const isAutoscaled = surge?.knobs.some(({ field }) => field === 'floor') ?? false;
  return (surge?.knobs ?? []).map((knob) => {
    const object = inventory.find(knob.target.kind, knob.target.uid);
    if (!object) return { knob, object, value: null, hold: 'lost' };
    const value = knobValue(knob.target.kind, object, knob.field);
    return { knob, object, value, hold: holdOn(knob, object, value, isAutoscaled, written) };
  });
}

/** Nobody owns a field that presurge has put back and let go of. */
export function writerOf({ knob, object }: KnobState): string | undefined {
  const owners = object ? ownersOfField(object, pathOfKnob(knob.target.kind, knob.field)) : [];
  return owners.find(({ manager }) => manager !== FIELD_MANAGER)?.manager;
}

function holdOn(
  knob: Knob,
  object: KubeObject,
  value: number | null,
  isAutoscaled: boolean,
  written: ReadonlySet<string>,
): Hold {
  if (isOurField(object, pathOfKnob(knob.target.kind, knob.field))) return 'ours';
  // Up to the floor that we raised, the autoscaler is only doing what we asked. It never stops a workload.
  if (isAutoscaled && knob.field === 'replicas') return value !== 0 && (value ?? 1) <= knob.peak ? 'ours' : 'lost';
  const { generation, uid } = object.metadata;
  const isUntouched =
    generation === undefined ? !written.has(keyOfKnob(uid, knob.field)) : generation === knob.generation;
  if (value !== knob.baseline) return 'lost';
  if (isUntouched) return 'pending';
  // An absent field has no owner, so this is all that shows of one that was put back while others stay raised.
  return value === null ? 'ours' : 'lost';
}
