import type { Lab } from '../lab/lab.js';

const TUNABLE = [
  'apps/v1/deployments',
  'apps/v1/replicasets',
  'apps/v1/statefulsets',
  'autoscaling/v2/horizontalpodautoscalers',
  'argoproj.io/v1alpha1/rollouts',
  'keda.sh/v1alpha1/scaledobjects',
];

/** Everything of presurge's that is still on a namespace's workloads: surges, handovers, guards and field ownership. */
export async function leftoversIn({ api }: Lab, namespace: string): Promise<string[]> {
  const list = async (resource: string, within = namespace): Promise<any[]> => {
    const [, version, plural] = resource.match(/^(.*)\/(\w+)$/) as string[];
    const reply = await api.request(
      'GET',
      `/${version === 'v1' ? 'api' : 'apis'}/${version}/namespaces/${within}/${plural}`,
    );
    if (reply.status !== 200 && reply.status !== 404) throw new Error(`Listing ${plural} gave ${reply.status}`);
    return reply.body.items ?? [];
  };
  const [pods, budgets, records, ...workloads] = await Promise.all([
    list('v1/pods'),
    list('policy/v1/poddisruptionbudgets'),
    list('v1/configmaps', 'presurge-system'),
    ...TUNABLE.map((resource) => list(resource)),
  ]);
  const isTouched = ({ metadata }: any) => metadata.managedFields?.some(({ manager }: any) => manager === 'presurge');
  const isHandedOver = ({ metadata }: any) =>
    metadata.annotations?.['presurge/handed-over'] && !metadata.deletionTimestamp;
  const isSurge = ({ metadata, data }: any) =>
    metadata.name.startsWith('surge-') && JSON.parse(data['record.json']).namespace === namespace;
  const named = (what: string) => (object: any) => `${what} ${object.metadata.name}`;
  return [
    ...pods.filter(isHandedOver).map(named('handed-over pod')),
    ...budgets.filter(isTouched).map(named('guard or edited budget')),
    ...records.filter(isSurge).map(named('surge record')),
    ...workloads.flat().filter(isTouched).map(named('field ownership on')),
  ];
}
