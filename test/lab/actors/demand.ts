import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Lab, Scene } from '../lab.js';
import { pathOf } from '../paths.js';
import { LAB_NAMESPACE } from '../pod-feed.js';
import { conditionOf } from '../pods.js';
import { until } from '../until.js';

const GROUP = 'external.metrics.k8s.io';
const VERSION = 'v1beta1';
const API_VERSION = `${GROUP}/${VERSION}`;
const SERVICES = '/apis/apiregistration.k8s.io/v1/apiservices';
const demands = new WeakMap<Lab, Promise<Map<string, number>>>();

/** The HPA metric under which a workload wants one pod for each unit of its demand. */
export function demandMetric(name: string): object {
  return { type: 'External', external: { metric: { name }, target: { type: 'AverageValue', averageValue: '1' } } };
}

/** Reports to the lab's real HPA controller, through an external metrics API on loopback, how many pods are needed. */
export async function setDemand(lab: Lab, scene: Scene, name: string, pods: number): Promise<void> {
  const serving = demands.get(lab) ?? serveDemands(lab);
  demands.set(lab, serving);
  (await serving).set(`/apis/${API_VERSION}/namespaces/${scene.namespace}/${name}`, pods);
}

/** One server a lab, since an API group has one backend. It keeps no process alive. */
async function serveDemands(lab: Lab): Promise<Map<string, number>> {
  const byPath = new Map<string, number>();
  const key = readFileSync(join(lab.folder, 'apiserver.key'));
  const server = createServer({ cert: lab.caPem, key }, (request, response) => {
    const body = answer(byPath, new URL(request.url ?? '', 'https://127.0.0.1').pathname);
    response.writeHead(body ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(body ?? {}));
  });
  server.on('connection', (socket) => socket.unref());
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  await register(lab, (server.address() as AddressInfo).port);
  return byPath;
}

function answer(byPath: Map<string, number>, path: string): object | undefined {
  if (path === `/apis/${API_VERSION}`) {
    const resources = [{ name: 'demand', namespaced: true, kind: 'ExternalMetricValueList', verbs: ['get'] }];
    return { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: API_VERSION, resources };
  }
  if (!byPath.has(path)) return undefined;
  const item = { metricName: path.split('/').at(-1), timestamp: new Date(), value: String(byPath.get(path)) };
  return { apiVersion: API_VERSION, kind: 'ExternalMetricValueList', items: [item] };
}

/** Endpoints may not name a loopback address, but an ExternalName Service may. */
async function register(lab: Lab, port: number): Promise<void> {
  const name = `${VERSION}.${GROUP}`;
  await lab.api.create(pathOf('Service', LAB_NAMESPACE), {
    metadata: { name: 'demand' },
    spec: { type: 'ExternalName', externalName: '127.0.0.1' },
  });
  const service = { namespace: LAB_NAMESPACE, name: 'demand', port };
  const priorities = { groupPriorityMinimum: 100, versionPriority: 100 };
  await lab.api.create(SERVICES, {
    metadata: { name },
    spec: { group: GROUP, version: VERSION, service, insecureSkipTLSVerify: true, ...priorities },
  });
  const isAvailable = async () => conditionOf(await lab.api.get(`${SERVICES}/${name}`), 'Available')?.status === 'True';
  await until(isAvailable, 'the external metrics API');
}
