import { HOME_NAMESPACE } from '../contract/names.js';
import { literal } from './admission/cel.js';
import { type Manifest, manifest } from './manifest.js';

const name = 'presurge-probe';

/** Only ever sent as a dry run. */
export const BAIT: Manifest = manifest('ConfigMap', { name, namespace: HOME_NAMESPACE });

/**
 * A short-lived admission policy that refuses `BAIT` with this message. The API server loads policies in the order
 * they were written, so that refusal shows the earlier ones to be in force, with no need to impersonate anyone.
 */
export function probeManifests(message: string): Manifest[] {
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] };
  const spec = {
    failurePolicy: 'Ignore',
    matchConstraints: { resourceRules: [{ ...rule, resourceNames: [name] }] },
    validations: [{ expression: `request.namespace != ${literal(HOME_NAMESPACE)}`, message, reason: 'Forbidden' }],
  };
  return [
    manifest('ValidatingAdmissionPolicy', { name }, { spec }),
    manifest('ValidatingAdmissionPolicyBinding', { name }, { spec: { policyName: name, validationActions: ['Deny'] } }),
  ];
}
