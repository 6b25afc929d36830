import { resolveAmount } from '../objects/amounts.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import type { Policy } from './policy.js';

/** Cluster-wide holds on planned work. */
export interface Brakes {
  /** Who paused planned work, and why. */
  pausedBy?: string;
  resumedAt?: number;
  policyError?: string;
}

export function standstillsOf({ policyError, pausedBy }: Brakes): Verdict[] {
  return [
    policyError !== undefined && verdict('policy-invalid', policyError),
    pausedBy !== undefined && verdict('paused', `Paused by ${pausedBy}.`),
  ].filter((hold) => hold !== false);
}

/** How many of the cluster's nodes may be in planned work at a time. */
export function nodeCapOf({ nodes }: Policy, nodeCount: number): number {
  return Math.max(1, resolveAmount(nodes.maxUnavailable, nodeCount, 'up'));
}
