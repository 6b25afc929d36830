import type { Lifecycle } from '../aws/lifecycle.js';
import type { Nodegroups } from '../aws/nodegroups.js';
import type { MetricName, SignalName } from '../contract/stack.js';
import type { Kube } from '../kube/client.js';
import type { Records } from '../store/records.js';
import type { StepMessage } from '../workflows/message.js';

export interface Delivery {
  message: StepMessage;
  delayMs: number;
}

export interface StepQueue {
  send(deliveries: Delivery[]): Promise<void>;
  /** Puts a message, or an event, in the dead-letter queue. */
  park(body: string, reason: string): Promise<void>;
}

export interface Telemetry {
  log(level: 'info' | 'warn' | 'error', message: string, fields?: Record<string, unknown>): void;
  count(metric: MetricName, value?: number): void;
}

/** The AWS side. Its clients are made when first used, since most work needs none. */
export interface Cloud {
  /** Unknown to a command line that was not told. */
  cluster?: string;
  signals: readonly SignalName[];
  /** The lifecycle hooks that presurge completes, and the groups they are on. No groups: on any. */
  hooks: readonly string[];
  groups: readonly string[];
  lifecycle(): Promise<Lifecycle>;
  nodegroups(cluster: string): Promise<Nodegroups>;
}

/** All that differs between Lambda and the command line. */
export interface Engine {
  kube: Kube;
  records: Records;
  queue: StepQueue;
  telemetry: Telemetry;
  cloud: Cloud;
  /** Shown as the holder of the Lease. */
  identity: string;
  sliceMs: number;
  /** On Lambda waiting costs money, so a slice lets go when only slow things are awaited. */
  isDeployed: boolean;
  /** Ends the running slice in order. */
  stop?: AbortSignal;
}
