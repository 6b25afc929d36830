import { ACCESS_GROUP, HOME_NAMESPACE, POLICY_KEY, POLICY_NAME } from '../contract/names.js';
import type { Policy } from '../policy/policy.js';
import { policyTemplate } from '../policy/template.js';
import { admissionManifests } from './admission/policies.js';
import { type Identity, type Manifest, manifest } from './manifest.js';
import { CLUSTER_PERMISSIONS, HOME_PERMISSIONS, type Permission, resourcePath } from './permissions.js';

const RBAC_GROUP = 'rbac.authorization.k8s.io';
const CLUSTER_ROLE: Identity = { name: 'presurge' };
const HOME_ROLE: Identity = { name: 'presurge', namespace: HOME_NAMESPACE };

/**
 * Everything presurge needs in a cluster. Apply in order and remove in reverse: the role bindings
 * come last, so the identity never has its rights without their limits, or without its mode.
 */
export function manifests({ mode }: { mode: Policy['mode'] }): Manifest[] {
  const data = { [POLICY_KEY]: policyTemplate(mode) };
  return [
    manifest('Namespace', { name: HOME_NAMESPACE }),
    ...admissionManifests(),
    manifest('ConfigMap', { name: POLICY_NAME, namespace: HOME_NAMESPACE }, { data }),
    manifest('ClusterRole', CLUSTER_ROLE, { rules: CLUSTER_PERMISSIONS.map(ruleOf) }),
    manifest('Role', HOME_ROLE, { rules: HOME_PERMISSIONS.map(ruleOf) }),
    binding('Role', HOME_ROLE),
    binding('ClusterRole', CLUSTER_ROLE),
  ];
}

function ruleOf(permission: Permission): object {
  const { group, name, verbs } = permission;
  const names = name ? { resourceNames: [name] } : {};
  return { apiGroups: [group], resources: [resourcePath(permission)], ...names, verbs: [...verbs] };
}

function binding(kind: 'Role' | 'ClusterRole', role: Identity): Manifest {
  return manifest(`${kind}Binding`, role, {
    roleRef: { apiGroup: RBAC_GROUP, kind, name: role.name },
    subjects: [{ apiGroup: RBAC_GROUP, kind: 'Group', name: ACCESS_GROUP }],
  });
}
