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

export function isAdmission({ apiVersion }: Manifest): boolean {
  return apiVersion === ADMISSION;
}

export function isRbac({ apiVersion }: Manifest): boolean {
  return apiVersion === RBAC;
}

/** Whether the stored object says what the manifest says. */
export function isInLine({ metadata: _, ...wanted }: Manifest, stored: Record<string, unknown>): boolean {
  return Object.entries(wanted).every(([key, value]) => agrees(value, stored[key]));
}

/** The API server adds defaults, which are scalars or empty. Any other addition, such as a selector, is an edit. */
function agrees(wanted: unknown, stored: unknown): boolean {
  if (!isCompound(wanted) || !isCompound(stored)) return wanted === stored;
  if (Array.isArray(wanted) && wanted.length !== stored.length) return false;
  return Object.keys({ ...wanted, ...stored }).every((key) =>
    key in wanted
      ? agrees(wanted[key], stored[key])
      : !isCompound(stored[key]) || Object.keys(stored[key]).length === 0,
  );
}

function isCompound(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
