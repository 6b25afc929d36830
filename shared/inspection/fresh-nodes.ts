import { type Cluster, Forecast } from '../capacity/forecast.js';
import { LEAVING_TAINT } from '../contract/names.js';
import type { Node } from '../objects/types.js';

const HOSTNAME = 'kubernetes.io/hostname';

/** The cluster with an empty twin beside each node, as an upgrade or an autoscaler would bring one. */
export function withFreshNodes(cluster: Cluster): Forecast {
  return new Forecast({ ...cluster, nodes: [...cluster.nodes, ...cluster.nodes.map(twinOf)] });
}

function twinOf({ metadata, spec, status }: Node): Node {
  const name = `new/${metadata.name}`;
  const taints = spec.taints?.filter(({ key }) => key !== LEAVING_TAINT && !key.startsWith('node.kubernetes.io/'));
  return {
    metadata: { ...metadata, name, labels: { ...metadata.labels, [HOSTNAME]: name } },
    spec: { taints },
    status: { allocatable: status?.allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}
