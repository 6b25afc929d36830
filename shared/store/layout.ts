/** How records are kept in the ConfigMaps of presurge's namespace. */
import { HOME_NAMESPACE, POLICY_NAME, PREFIX } from '../contract/names.js';
import type { Need } from '../objects/inventory.js';
import type { ConfigMap } from '../objects/types.js';
import { decodeSurge, type Surge } from '../surge/record.js';
import { decodeWorkflow, type Workflow } from '../workflows/record.js';
import { fitted } from '../workflows/size.js';
import { mayExpire, phaseOf } from '../workflows/state.js';

export const TYPE_LABEL = `${PREFIX}record`;
export const PHASE_LABEL = `${PREFIX}phase`;
/** Epoch seconds, so that a selector with `<` or `>` finds records by time without reading the rest. */
export const EXPIRES_LABEL = `${PREFIX}expires`;
export const CHANGED_LABEL = `${PREFIX}changed`;
export const RECORD_KEY = 'record.json';

export const OPEN_RECORDS: Need = { kind: 'ConfigMap', namespace: HOME_NAMESPACE, selector: `${PHASE_LABEL}=open` };
export const LIVE_RECORDS = `${PHASE_LABEL} in (open,dormant)`;
export const POLICY_RECORD: Need = { kind: 'ConfigMap', namespace: HOME_NAMESPACE, name: POLICY_NAME };

export interface Stored {
  metadata: { name: string; labels: Record<string, string | null> };
  data: Record<string, string>;
}

export interface Contents {
  workflows: Workflow[];
  surges: Surge[];
  /** Records that cannot be opened, a sentence each. They are left as they are. */
  unreadable: string[];
}

const opened = new WeakMap<ConfigMap, Workflow | Surge>();

export function surgeNameOf({ workload }: Surge): string {
  return `surge-${workload.uid}`;
}

export function storedSurge(surge: Surge): Stored {
  const labels = { [TYPE_LABEL]: 'surge', [PHASE_LABEL]: 'open' };
  return { metadata: { name: surgeNameOf(surge), labels }, data: { [RECORD_KEY]: JSON.stringify(surge) } };
}

export function storedWorkflow(workflow: Workflow, retention: number, now: number): Stored {
  const { startedAt = 0, endedAt = 0 } = workflow.status;
  const labels = {
    [TYPE_LABEL]: 'workflow',
    [PHASE_LABEL]: phaseOf(workflow, now),
    [CHANGED_LABEL]: secondsOf(Math.max(startedAt, endedAt)),
    [EXPIRES_LABEL]: mayExpire(workflow, now) ? secondsOf(endedAt + retention) : null,
  };
  return { metadata: { name: workflow.id, labels }, data: { [RECORD_KEY]: textOf(workflow) } };
}

/** Reading it back puts the keys in one order, so that equal records have equal text, and proves that it opens. */
export function textOf(workflow: Workflow): string {
  return JSON.stringify(decodeWorkflow(JSON.stringify(fitted(workflow))));
}

export function workflowIn(map: ConfigMap): Workflow {
  return open(map, decodeWorkflow);
}

export function contentsOf(maps: readonly ConfigMap[]): Contents {
  const contents: Contents = { workflows: [], surges: [], unreadable: [] };
  for (const map of maps) {
    const type = map.metadata.labels?.[TYPE_LABEL];
    try {
      if (type === 'workflow') contents.workflows.push(workflowIn(map));
      if (type === 'surge') contents.surges.push(open(map, decodeSurge));
    } catch (error) {
      contents.unreadable.push(`${map.metadata.name}: ${(error as Error).message}`);
    }
  }
  return contents;
}

export function secondsOf(time: number): string {
  return String(Math.floor(time / 1000));
}

function open<T extends Workflow | Surge>(map: ConfigMap, decode: (text: string) => T): T {
  if (!opened.has(map)) opened.set(map, decode(map.data?.[RECORD_KEY] ?? ''));
  return opened.get(map) as T;
}
