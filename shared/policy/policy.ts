/** The policy after parsing: defaults are filled in and durations are milliseconds. */
import type { LabelSelector } from '../objects/types.js';

/** A count, or a percentage such as `25%`. */
export type Amount = number | string;

export type MethodChoice = 'auto' | 'replicas' | 'handover' | 'evict';

export interface WorkloadSettings {
  /** `evict` is the opt-out: no extra pod is ever started. */
  method: MethodChoice;
  /** Extra pods at a time. Unset: the workload's own `maxSurge` in planned work, and no cap under a deadline. */
  maxSurge?: Amount;
  /** Pods down at a time when a workload cannot surge. */
  maxUnavailable: Amount;
  /** In planned work a raised count goes up to this, and no eviction without a surge goes below it. */
  minPods?: number;
  surgeTimeout: number;
  /** Wait after a replacement is available. Unset: `drain.settleWithoutGate` where it applies, else none. */
  settle?: number;
  /** How long a running Job may take to finish. */
  jobTimeout: number;
}

export interface Override extends Partial<WorkloadSettings> {
  namespaces?: string[];
  /** Matched against the pod's labels. */
  selector?: LabelSelector;
}

export interface MaintenanceWindow {
  days: ('mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun')[];
  /** `HH:MM`. An end before the start falls on the next day. */
  start: string;
  end: string;
  timeZone: string;
}

export interface Policy {
  version: 1;
  mode: 'enforce' | 'observe';
  scope: {
    /** Workloads outside these are never surged or guarded: they are evicted within their budgets. Empty: all. */
    namespaces: string[];
    excludeNamespaces: string[];
    /** Signals for other nodes are ignored. */
    nodes?: LabelSelector;
    /** Nodes that are in `observe` mode whatever `mode` says. */
    observeNodes?: LabelSelector;
  };
  workloads: WorkloadSettings;
  /** Applied in order; later ones win. */
  overrides: Override[];
  /** The most that an annotation may ask for. */
  ceilings: {
    maxSurge: Amount;
    maxUnavailable: Amount;
    minPods: number;
    surgeTimeout: number;
    settle: number;
    jobTimeout: number;
  };
  drain: {
    /** When planned work becomes stuck. */
    timeout: number;
    deleteAtCutOff: boolean;
    volumeDetachTimeout: number;
    /** Between taking a node out of instance-target load balancers and evicting the pods they reach. */
    deregistration: number;
    settleWithoutGate: number;
    /** How often the sweep retries a workflow that stuck for lack of capacity. */
    capacityRetries: number;
  };
  nodes: { maxUnavailable: Amount; window?: MaintenanceWindow };
  signals: {
    rebalance: 'protect' | 'drain' | 'ignore';
    protectFor: number;
    /** How long a terminate hook is held. */
    terminateTimeout: number;
    /** How long a launch hook waits for its node. */
    launchTimeout: number;
    /** How long before an AWS Health scheduled change the node is drained. */
    healthLead: number;
    assist: boolean;
    assistTimeout: number;
    karpenterDrift: boolean;
  };
  guards: {
    enabled: boolean;
    /** The longest that guards may hold up another drainer. */
    limit: number;
    /** The longest that they may hold it up while replacements have no room. */
    capacityWait: number;
  };
  reclaim: {
    enabled: boolean;
    /** A fraction, written as a percentage: nodes below it are underused. */
    threshold: number;
    maxNodes: number;
    /** How long a drained node may wait for its autoscaler before it is uncordoned. */
    removalTimeout: number;
    /** How long a node that nobody removed is then left alone. */
    cooldown: number;
  };
  records: { retention: number };
}
