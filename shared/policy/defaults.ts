import { DAY, HOUR, MINUTE, SECOND } from '../objects/durations.js';
import type { Policy } from './policy.js';

/** What an empty policy means. The schema takes its defaults from here. */
export const DEFAULT_POLICY: Policy = {
  version: 1,
  mode: 'enforce',
  scope: { namespaces: [], excludeNamespaces: [] },
  workloads: { method: 'auto', maxUnavailable: 1, surgeTimeout: 8 * MINUTE, jobTimeout: 10 * MINUTE },
  overrides: [],
  ceilings: {
    maxSurge: '100%',
    maxUnavailable: '50%',
    minPods: 5,
    surgeTimeout: 30 * MINUTE,
    settle: 5 * MINUTE,
    jobTimeout: HOUR,
  },
  drain: {
    timeout: 15 * MINUTE,
    deleteAtCutOff: true,
    volumeDetachTimeout: 2 * MINUTE,
    deregistration: 30 * SECOND,
    settleWithoutGate: 30 * SECOND,
    capacityRetries: 3,
  },
  nodes: { maxUnavailable: '10%' },
  signals: {
    rebalance: 'protect',
    protectFor: 30 * MINUTE,
    terminateTimeout: 15 * MINUTE,
    launchTimeout: 10 * MINUTE,
    healthLead: DAY,
    assist: true,
    assistTimeout: 15 * MINUTE,
    karpenterDrift: false,
  },
  guards: { enabled: true, limit: 12 * MINUTE, capacityWait: 3 * MINUTE },
  reclaim: { enabled: false, threshold: 0.5, maxNodes: 1, removalTimeout: 20 * MINUTE, cooldown: 6 * HOUR },
  records: { retention: 7 * DAY },
};
