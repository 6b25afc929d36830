/** What the construct, the functions and the command line agree on. */

export const SIGNALS = [
  'spot',
  'capacity-reservation',
  'rebalance',
  'lifecycle',
  'health',
  'state',
  'upgrade',
] as const;
export type SignalName = (typeof SIGNALS)[number];

/** Environment variables of every function. Lists are JSON arrays of strings. */
export const ENV = {
  cluster: 'PRESURGE_CLUSTER',
  stepsQueue: 'PRESURGE_STEPS_QUEUE_URL',
  deadLetterQueue: 'PRESURGE_DEAD_LETTER_QUEUE_URL',
  /** The signals to answer. */
  signals: 'PRESURGE_SIGNALS',
  /** Names of the lifecycle hooks that presurge completes: its own and the adopted ones. */
  hooks: 'PRESURGE_HOOKS',
  /** Names of the Auto Scaling groups that carry those hooks. */
  groups: 'PRESURGE_GROUPS',
  topic: 'PRESURGE_TOPIC_ARN',
  webhookSecret: 'PRESURGE_WEBHOOK_SECRET_ARN',
} as const;

/** EKS puts these on a managed node group, and completes them itself. */
export const EKS_TERMINATE_HOOK = 'Terminate-LC-Hook';
export const EKS_HOOKS = [EKS_TERMINATE_HOOK, 'Launch-LC-Hook'];

/** A slice stops taking on work after this long; the step function's timeout leaves room to wind down. */
export const SLICE_SECONDS = 20;
export const LEASE_SECONDS = 10;

export const METRIC_NAMESPACE = 'presurge';
export const METRIC_DIMENSION = 'Cluster';

/** Counts, each with the single dimension `METRIC_DIMENSION`. */
export const METRIC = {
  /** From each sweep: 1. */
  sweeps: 'Sweeps',
  /** From each sweep, when above 0: workflows that are stuck now. */
  stuck: 'StuckWorkflows',
  /** From each sweep, when the policy is invalid: 1. */
  invalidPolicy: 'InvalidPolicy',
  started: 'WorkflowsStarted',
  done: 'WorkflowsDone',
  missedDeadlines: 'MissedDeadlines',
  podsMoved: 'PodsMoved',
} as const;
export type MetricName = (typeof METRIC)[keyof typeof METRIC];

/**
 * Each construct adds one stack output with this description. Its key is not fixed, because one stack may hold
 * several constructs; its value is a `StackOutput` as JSON.
 */
export const OUTPUT = { description: 'presurge deployment', version: 1 } as const;

export interface StackOutput {
  version: typeof OUTPUT.version;
  cluster: string;
  /** Queue URLs. `undelivered` holds the events that EventBridge could not put on the events queue. */
  queues: Record<'events' | 'steps' | 'deadLetter' | 'undelivered', string>;
  /** Function names. */
  functions: Record<'intake' | 'step' | 'sweep', string>;
  /** The ARN of each function's role, which is the principal of its access entry. */
  roles: Record<'intake' | 'step' | 'sweep', string>;
  /** Rule names on the default bus: one for each signal that has a rule, and the sweep's schedule. */
  rules: Partial<Record<SignalName, string>> & { sweep: string };
  signals: SignalName[];
  hooks: string[];
  groups: string[];
  /** For each group, the places in `hooks` of those that it should carry. */
  hooksByGroup: number[][];
}

/** The sweep's answer to the payload `{"check":true}`: the permissions it lacks, or why it cannot ask, or cannot queue. */
export type SweepCheck = ({ missing: string[] } | { error: string }) & { queueError?: string };
