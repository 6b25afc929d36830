import { GUARD_LABEL, GUARD_NAME_PREFIX, LEASE_NAME, POLICY_NAME } from '../../contract/names.js';
import { allOf, anyOf, field, isController, literal, refersToOneOf } from './cel.js';
import type { Confinement } from './confinement.js';

/** A create has no old object, and a delete no new one. */
const versions = '[dyn(oldObject), dyn(object)].filter(version, version != null)';

const IS_GUARD = allOf(
  `budget.metadata.name.startsWith(${literal(GUARD_NAME_PREFIX)})`,
  `${literal(GUARD_LABEL)} in ${field('budget', 'metadata.labels', '{}')}`,
);
const IS_GUARD_OWNER = allOf(`!${isController('owner')}`, refersToOneOf('owner', ['ReplicaSet', 'StatefulSet']));
const HAS_GUARD_SHAPE = allOf(
  'has(object.spec.minAvailable) && type(object.spec.minAvailable) == int',
  'has(object.spec.unhealthyPodEvictionPolicy)',
  `has(object.metadata.ownerReferences) && object.metadata.ownerReferences.all(owner, ${IS_GUARD_OWNER})`,
);

export const GUARDS: Confinement = {
  name: 'guards',
  kinds: ['PodDisruptionBudget'],
  operations: ['CREATE', 'UPDATE', 'DELETE'],
  variables: { versions },
  checks: [
    {
      expression: `variables.versions.all(budget, ${IS_GUARD})`,
      message: `presurge may write only budgets named ${GUARD_NAME_PREFIX}* with the label ${GUARD_LABEL}`,
    },
    {
      expression: anyOf("request.operation == 'DELETE'", HAS_GUARD_SHAPE),
      message:
        'a guard needs an integer minAvailable, an unhealthyPodEvictionPolicy and a ReplicaSet or StatefulSet ' +
        'as its non-controller owner',
    },
  ],
};

export const LEASES: Confinement = {
  name: 'leases',
  kinds: ['Lease'],
  operations: ['CREATE', 'UPDATE'],
  checks: [
    {
      expression: `object.metadata.name == ${literal(LEASE_NAME)}`,
      message: `presurge may write no Lease except ${LEASE_NAME}`,
    },
  ],
};

export const RECORDS: Confinement = {
  name: 'records',
  kinds: ['ConfigMap'],
  operations: ['CREATE', 'UPDATE', 'DELETE'],
  variables: { versions },
  checks: [
    {
      expression: `variables.versions.all(record, record.metadata.name != ${literal(POLICY_NAME)})`,
      message: `presurge may not create, change or delete ${POLICY_NAME}`,
    },
  ],
};
