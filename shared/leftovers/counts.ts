import { FIELD_MANAGER } from '../contract/names.js';
import { apiGroupOf, KINDS } from '../objects/kinds.js';
import { ownersOfField } from '../objects/owners.js';
import type { KubeObject } from '../objects/types.js';
import { knobValue } from '../surge/knobs.js';
import { type Field, KNOB_PATHS, pathOfKnob, type TunableKind } from '../surge/record.js';
import { type Evidence, type Leftover, subjectOf } from './leftover.js';

/**
 * Fields that presurge wrote last, with no record of what they were before. Nothing tells the baseline, so none is
 * guessed. `isAccepted` is the operator's word that the present values are right.
 */
export function lostCounts({ tunables, surges }: Evidence, isAccepted: boolean): Leftover[] {
  const recorded = new Set(surges.flatMap(({ knobs }) => knobs.map(({ target }) => target.uid)));
  return tunables
    .filter(({ object }) => !recorded.has(object.metadata.uid))
    .flatMap(({ kind, object }): Leftover[] => {
      const fields = (Object.keys(KNOB_PATHS[kind]) as Field[]).filter((field) =>
        ownersOfField(object, pathOfKnob(kind, field)).some(({ manager }) => manager === FIELD_MANAGER),
      );
      if (fields.length === 0) return [];
      const values = fields.map((field) => `${pathOfKnob(kind, field).at(-1)} to ${knobValue(kind, object, field)}`);
      const found = { type: 'count', subject: subjectOf(kind, object.metadata) } as const;
      const message = `presurge set ${values.join(' and ')}, and the record of what it was before is lost.`;
      return isAccepted
        ? [{ ...found, state: 'undoable', message: `${message} It stays.`, write: { type: 'disown', kind, object } }]
        : [{ ...found, state: 'manual', message, fix: commandToSet(kind, object, fields) }];
    });
}

function commandToSet(kind: TunableKind, { metadata }: KubeObject, fields: Field[]): string {
  const { apiVersion, plural, custom } = KINDS[kind];
  const target = `${custom ? `${plural}.${apiGroupOf(apiVersion)}` : kind.toLowerCase()}/${metadata.name}`;
  const kubectl = `kubectl -n ${metadata.namespace}`;
  if (fields.join() === 'replicas') return `${kubectl} scale ${target} --replicas=N`;
  const steps = fields.map((field) => `{"op":"add","path":"/${pathOfKnob(kind, field).join('/')}","value":N}`);
  return `${kubectl} patch ${target} --type=json -p '[${steps.join(',')}]'`;
}
