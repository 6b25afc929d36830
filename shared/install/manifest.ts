const ADMISSION = 'admissionregistration.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io/v1';

const INSTALLED_KINDS = {
  Namespace: { apiVersion: 'v1', plural: 'namespaces' },
  ConfigMap: { apiVersion: 'v1', plural: 'configmaps' },
  ValidatingAdmissionPolicy: { apiVersion: ADMISSION, plural: 'validatingadmissionpolicies' },
  ValidatingAdmissionPolicyBinding: { apiVersion: ADMISSION, plural: 'validatingadmissionpolicybindings' },
  ClusterRole: { apiVersion: RBAC, plural: 'clusterroles' },
  ClusterRoleBinding: { apiVersion: RBAC, plural: 'clusterrolebindings' },
  Role: { apiVersion: RBAC, plural: 'roles' },
  RoleBinding: { apiVersion: RBAC, plural: 'rolebindings' },
};

export interface Identity {
  name: string;
  namespace?: string;
}

export interface Manifest {
  apiVersion: string;
  kind: keyof typeof INSTALLED_KINDS;
  metadata: Identity & { labels: Record<string, string> };
  [field: string]: unknown;
}

export function manifest(kind: Manifest['kind'], identity: Identity, body: object = {}): Manifest {
  const metadata = { ...identity, labels: { 'app.kubernetes.io/name': 'presurge' } };
  return { apiVersion: INSTALLED_KINDS[kind].apiVersion, kind, metadata, ...body };
}

/** Where the API server keeps the object. */
export function manifestPath({ apiVersion, kind, metadata: { name, namespace } }: Manifest): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return `${root}${scope}/${INSTALLED_KINDS[kind].plural}/${name}`;
}
