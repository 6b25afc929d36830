import type { Forecast } from '../capacity/forecast.js';
import type { Inventory } from '../objects/inventory.js';
import type { Kind } from '../objects/kinds.js';
import type { Brakes } from '../policy/brakes.js';
import type { Policy } from '../policy/policy.js';
import type { Surge } from '../surge/record.js';
import type { Workflow } from '../workflows/record.js';

/** The whole cluster at one moment. */
export interface Picture extends Brakes {
  now: number;
  /** Holds every object of the `PICTURED_KINDS`. */
  inventory: Inventory;
  forecast: Forecast;
  /** A file's, if one was given. */
  policy: Policy;
  clusterPolicy: Policy;
  /** Finished ones too. */
  workflows: readonly Workflow[];
  surges: readonly Surge[];
}

/** All that the planner and the scheduler's forecast read about a pod. */
export const PICTURED_KINDS: Kind[] = [
  'Pod',
  'Node',
  'ReplicaSet',
  'Deployment',
  'StatefulSet',
  'Rollout',
  'PodDisruptionBudget',
  'HorizontalPodAutoscaler',
  'ScaledObject',
  'Service',
  'Ingress',
  'TargetGroupBinding',
  'ResourceQuota',
  'PersistentVolumeClaim',
  'PersistentVolume',
];
