import { ACCESS_GROUP } from '../../contract/names.js';
import { apiGroupOf, KINDS } from '../../objects/kinds.js';
import { type Manifest, manifest } from '../manifest.js';
import { resourcePath } from '../permissions.js';
import { field, literal } from './cel.js';
import type { Confinement } from './confinement.js';
import { NODES } from './nodes.js';
import { GUARDS, LEASES, RECORDS } from './own-objects.js';
import { DELETIONS, EVICTIONS, HANDOVERS } from './pods.js';
import { AUTOSCALERS, ROLLOUTS, SCALED_OBJECTS, SCALES, WORKLOADS } from './workloads.js';

/** The API server learns of them in order. Records come last, so a refused write to the policy shows that all hold. */
const CONFINEMENTS: Confinement[] = [
  NODES,
  HANDOVERS,
  EVICTIONS,
  DELETIONS,
  SCALES,
  WORKLOADS,
  ROLLOUTS,
  AUTOSCALERS,
  SCALED_OBJECTS,
  GUARDS,
  LEASES,
  RECORDS,
];

/** Must never fail to evaluate: failing closed here would refuse other users. */
const IS_PRESURGE = `${literal(ACCESS_GROUP)} in ${field('request', 'userInfo.groups', '[]')}`;

/** Each policy, followed by its binding. */
export function admissionManifests(): Manifest[] {
  return CONFINEMENTS.flatMap((confinement) => {
    const name = `presurge-${confinement.name}`;
    const binding = { policyName: name, validationActions: ['Deny'] };
    return [
      manifest('ValidatingAdmissionPolicy', { name }, { spec: policySpec(confinement) }),
      manifest('ValidatingAdmissionPolicyBinding', { name }, { spec: binding }),
    ];
  });
}

function policySpec({ kinds, subresource, operations, variables, checks }: Confinement): object {
  const rule = {
    apiGroups: [apiGroupOf(KINDS[kinds[0]].apiVersion)],
    // RBAC grants every version, so every version is confined.
    apiVersions: ['*'],
    operations: [...operations],
    resources: kinds.map((kind) => resourcePath({ resource: KINDS[kind].plural, subresource })),
  };
  return {
    failurePolicy: 'Fail',
    matchConstraints: { resourceRules: [rule] },
    matchConditions: [{ name: 'is-presurge', expression: IS_PRESURGE }],
    ...(variables && { variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })) }),
    validations: checks.map((check) => ({ ...check, reason: 'Forbidden' })),
  };
}
