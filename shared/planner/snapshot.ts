import type { Forecast } from '../capacity/forecast.js';
import type { Inventory, Need } from '../objects/inventory.js';
import type { Brakes } from '../policy/brakes.js';
import type { Policy } from '../policy/policy.js';
import type { Surge } from '../surge/record.js';
import type { Workflow } from '../workflows/record.js';
import type { Action } from './actions.js';

/** The statuses that trying again will not change. */
export const DENIALS = [400, 403, 422];

export interface Refusal {
  status: number;
  message: string;
  /** An eviction that a budget had no room for. */
  byBudget?: boolean;
  /** Throttling, a refused token or a server error that has only just begun. */
  isPassing?: boolean;
}

/** What this process has seen of its own writes. Losing it costs a repeated request and nothing more. */
export interface Memory {
  /** Pods whose eviction was accepted, or may have been, by UID: until when to believe so without the watch's word. */
  removed: ReadonlyMap<string, number>;
  /** The last answer to each action that failed, by `keyOfAction`. */
  refusals: ReadonlyMap<string, Refusal>;
  /** The knobs of present surges that have been tuned, by `keyOfKnob`. */
  written: ReadonlySet<string>;
}

export interface Snapshot extends Brakes {
  now: number;
  /** Since when this process has been watching without a break. */
  watchingSince: number;
  inventory: Inventory;
  /** The open workflows, and those that still count against the cap. */
  workflows: readonly Workflow[];
  surges: readonly Surge[];
  policyFor(workflow?: Workflow): Policy;
  /** Only called once `CAPACITY` has been read. It may be a moment old, because it is costly to build. */
  forecast(): Forecast;
  memory: Memory;
}

/** Everything that the scheduler's forecast reads. It is the whole cluster, so it is asked for only when needed. */
export const CAPACITY: Need[] = [
  { kind: 'Node' },
  { kind: 'Pod' },
  { kind: 'ResourceQuota' },
  { kind: 'PersistentVolumeClaim' },
  { kind: 'PersistentVolume' },
];

export const NO_MEMORY: Memory = { removed: new Map(), refusals: new Map(), written: new Set() };

export interface Plan {
  /** To be read before the next pass can decide more. */
  needs: Need[];
  /** In order of urgency. */
  actions: Action[];
  /** Each open workflow with the status that it should have. */
  workflows: Workflow[];
  /** When the plan changes even if the cluster does not. */
  wakeAt: number;
}
