import { ApiError } from '../api.js';
import type { Lab } from '../lab.js';
import { conditionOf } from '../pods.js';
import { until } from '../until.js';

const DEFINITIONS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

export interface CustomKind {
  apiVersion: string;
  kind: string;
  clusterScoped?: boolean;
  scale?: object;
}

export function customPath(custom: CustomKind, namespace?: string, name?: string): string {
  const scope = namespace && !custom.clusterScoped ? `/namespaces/${namespace}` : '';
  return `/apis/${custom.apiVersion}${scope}/${pluralOf(custom)}${name ? `/${name}` : ''}`;
}

export function createCustom(
  lab: Lab,
  custom: CustomKind,
  namespace: string | undefined,
  object: object,
): Promise<any> {
  return lab.api.create(customPath(custom, namespace), { apiVersion: custom.apiVersion, kind: custom.kind, ...object });
}

/** Defines a kind with a status and no schema. The controller manager can take 30 s to learn of it. */
export function defineKind(lab: Lab, custom: CustomKind): Promise<void> {
  const [group, version] = custom.apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const subresources = { status: {}, scale: custom.scale };
  return installDefinition(lab, {
    metadata: { name: `${pluralOf(custom)}.${group}` },
    spec: {
      group,
      scope: custom.clusterScoped ? 'Cluster' : 'Namespaced',
      names: { kind: custom.kind, plural: pluralOf(custom) },
      versions: [{ name: version, served: true, storage: true, schema, subresources }],
    },
  });
}

/** Another test may have installed it already. */
export async function installDefinition(lab: Lab, definition: any): Promise<void> {
  const { name } = definition.metadata;
  const reply = await lab.api.request('POST', DEFINITIONS, definition);
  if (reply.status >= 300 && reply.status !== 409) throw new ApiError('POST', DEFINITIONS, reply);
  const { group, versions, names } = definition.spec;
  await until(async () => {
    if (conditionOf(await lab.api.get(`${DEFINITIONS}/${name}`), 'Established')?.status !== 'True') return false;
    return (await lab.api.request('GET', `/apis/${group}/${versions[0].name}/${names.plural}`)).status === 200;
  }, `${name} to be served`);
}

function pluralOf({ kind }: CustomKind): string {
  return `${kind.toLowerCase()}s`;
}
