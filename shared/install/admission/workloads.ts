import { anyOf, field } from './cel.js';
import type { Check, Confinement } from './confinement.js';
import { keepsOthersManagedFields, pinnedExcept } from './pins.js';

const SCALABLE: Confinement['kinds'] = ['Deployment', 'ReplicaSet', 'StatefulSet'];
const NEVER_ZERO = 'presurge may not scale anything to zero';

export const SCALES: Confinement = {
  name: 'scales',
  kinds: SCALABLE,
  subresource: 'scale',
  operations: ['UPDATE'],
  // A Scale at zero has no spec.replicas.
  checks: [{ expression: `${field('object', 'spec.replicas', '0')} >= 1`, message: NEVER_ZERO }],
};

export const WORKLOADS: Confinement = {
  name: 'workloads',
  kinds: SCALABLE,
  operations: ['UPDATE'],
  ...pinnedExcept({ spec: ['replicas'] }, { checks: [isNotSetToZero('spec.replicas'), keepsOthersManagedFields()] }),
};

const KEEPS_STRATEGY: Check = {
  expression: "('canary' in variables.oldStrategy) == ('canary' in variables.newStrategy)",
  message: 'presurge may not add or remove a canary strategy',
};

export const ROLLOUTS: Confinement = {
  name: 'rollouts',
  kinds: ['Rollout'],
  operations: ['UPDATE'],
  ...pinnedExcept(
    { spec: ['replicas'], 'spec.strategy.canary': ['minPodsPerReplicaSet'] },
    { checks: [isNotSetToZero('spec.replicas'), KEEPS_STRATEGY, keepsOthersManagedFields()] },
  ),
};

export const AUTOSCALERS: Confinement = {
  name: 'autoscalers',
  kinds: ['HorizontalPodAutoscaler'],
  operations: ['UPDATE'],
  ...pinnedExcept({ spec: ['minReplicas', 'maxReplicas'] }, { checks: [keepsOthersManagedFields()] }),
};

export const SCALED_OBJECTS: Confinement = {
  name: 'scaled-objects',
  kinds: ['ScaledObject'],
  operations: ['UPDATE'],
  ...pinnedExcept(
    { spec: ['minReplicaCount', 'maxReplicaCount'] },
    { checks: [isNotSetToZero('spec.maxReplicaCount'), keepsOthersManagedFields()] },
  ),
};

/** For a count whose default is positive. A zero that its owner set may stay, so that we can still tidy up. */
function isNotSetToZero(path: string): Check {
  const count = field('object', path, '1');
  return { expression: anyOf(`${count} >= 1`, `${count} == ${field('oldObject', path, '1')}`), message: NEVER_ZERO };
}
