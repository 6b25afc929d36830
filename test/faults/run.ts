/** What the judge is told of a run. */
import type { LifecycleAction } from '../lab/aws/auto-scaling.js';
import type { LabNode, Observer, Scene } from '../lab/lab.js';
import type { Kind } from '../lab/paths.js';

/** Before the deadline: the default grace period, and presurge's margin. */
export const CUT_OFF_MS = 35_000;

export interface Workload {
  kind: Kind;
  name: string;
  /** The count that it must end with. Undefined once a person has deleted it. */
  count?: number;
  /** Pods that a routed Rollout runs beside its count. */
  canaries?: number;
  /** The fewest pods that may serve, not counting those that die with a node. */
  floor: number;
  /** The most pods that may run at once. */
  ceiling?: number;
}

export interface Leaving extends LabNode {
  hook?: LifecycleAction;
  /** The machine died before its time, at this moment. */
  diedAt?: number;
}

export interface Run {
  scene: Scene;
  observer: Observer;
  nodes: Leaving[];
  workloads: Workload[];
  /** Someone besides presurge has changed a workload. */
  isMeddled?: boolean;
}
