import type { Budget, KubeObject, Node, Pod } from '../objects/types.js';
import type { Write } from '../planner/actions.js';
import type { Surge, TunableKind } from '../surge/record.js';
import type { Workflow } from '../workflows/record.js';

/** Every object that can bear a mark of presurge's, and the records that may stand behind the marks. */
export interface Evidence {
  now: number;
  isLeaseHeld: boolean;
  nodes: Node[];
  pods: Pod[];
  guards: Budget[];
  tunables: { kind: TunableKind; object: KubeObject }[];
  workflows: Workflow[];
  surges: Surge[];
  /** A sentence for each record that cannot be opened. */
  unreadable: string[];
}

export interface Leftover {
  type: 'workflow' | 'record' | 'pod' | 'guard' | 'surge' | 'count' | 'node';
  /** `kept`: a workflow stands behind it. `manual`: only a person can settle it. */
  state: 'undoable' | 'undone' | 'kept' | 'manual';
  /** Such as `Pod shop/web-1`. */
  subject: string;
  message: string;
  /** The command that settles it. */
  fix?: string;
  /** An undoable surge has none: the engine undoes those. */
  write?: Exclude<Write, { surge: unknown }>;
}

export function subjectOf(kind: string, { namespace, name }: { namespace?: string; name: string }): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}
