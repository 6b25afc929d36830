/** The app that the demo moves. */
import { aligned } from '../../cli/views/text.js';
import type { Site, Workload } from '../bench/site.js';
import type { LabNode } from '../lab/lab.js';
import { indented, paint } from './screen.js';

export const NAMESPACE = 'shop';
const DAEMON_SET = 'log-agent';

/** Each set-up has a subnet of its own, so that no record names a later set-up's node. */
export function addNodes({ scene }: Site, subnet: number, hosts = [17, 42, 88]): Promise<LabNode[]> {
  return Promise.all(hosts.map((host) => scene.node('', { name: `ip-10-0-${subnet}-${host}`, cpu: 2 })));
}

/** The first node has a pod of everything. */
export async function openShop(site: Site, nodes: LabNode[]): Promise<void> {
  const workloads: Workload[] = [
    { name: 'api', replicas: 1, cpu: '250m', on: nodes[0] },
    { name: 'checkout', replicas: 1, cpu: '250m', on: nodes[0], budget: { minAvailable: 1 } },
    { name: 'web', replicas: 3, cpu: '250m', on: nodes, budget: { maxUnavailable: 1 } },
  ];
  await Promise.all([site.populate(workloads, nodes), site.scene.daemonSet(DAEMON_SET, { cpu: '50m' })]);
}

export function describeShop({ workloads }: Site): string[] {
  const rows = workloads.map(({ name, replicas, budget }) => [
    paint.cyan(name),
    `${replicas} replica${replicas > 1 ? 's' : ''}`,
    budget ? `budget ${Object.entries(budget).flat().join(': ')}` : 'no budget',
  ]);
  return indented(aligned([...rows, [paint.cyan(DAEMON_SET), 'DaemonSet', 'stays with its node']]));
}
