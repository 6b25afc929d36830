import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Api } from './api.js';
import { pathOf } from './paths.js';
import { LAB_NAMESPACE, MARKER_POD } from './pod-feed.js';
import { hasLabels, type Labels } from './pods.js';
import { until } from './until.js';

export const POOL_LABEL = 'lab/pool';

interface Order {
  namespace: string;
  labels: Labels;
  remaining: string[];
  /** A StatefulSet may ask twice for one name, and must not use up two places. */
  byPodName: Map<string, string>;
}

/** An admission webhook that binds chosen pods as they are created, so that templates and nodes stay untouched. */
export class Placement {
  private readonly orders = new Set<Order>();
  private readonly server: Server;
  private called = false;

  /** Serves with the API server's own loopback certificate. */
  constructor(
    private readonly cert: string,
    key: string,
  ) {
    this.server = createServer({ cert, key, keepAliveTimeout: 0 }, (request, response) => {
      json(request).then(
        (review) => response.setHeader('content-type', 'application/json').end(JSON.stringify(this.review(review))),
        () => response.destroy(),
      );
    });
  }

  async start(api: Api): Promise<void> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    await api.create('/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations', this.configuration());
    await until(async () => {
      await api.create(`${pathOf('Pod', LAB_NAMESPACE)}?dryRun=All`, MARKER_POD);
      return this.called;
    }, 'the placement webhook to take effect');
  }

  /** The next pods with these labels land on these nodes, in order. Returns the function that withdraws the order. */
  order(namespace: string, labels: Labels, nodes: string[]): () => void {
    const order = { namespace, labels, remaining: [...nodes], byPodName: new Map() };
    this.orders.add(order);
    return () => this.orders.delete(order);
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private configuration(): object {
    const { port } = this.server.address() as AddressInfo;
    const webhook = {
      name: 'placement.lab.invalid',
      clientConfig: { url: `https://127.0.0.1:${port}`, caBundle: Buffer.from(this.cert).toString('base64') },
      rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] }],
      namespaceSelector: { matchExpressions: [{ key: POOL_LABEL, operator: 'Exists' }] },
      admissionReviewVersions: ['v1'],
      sideEffects: 'NoneOnDryRun',
      timeoutSeconds: 30,
    };
    return { metadata: { name: 'lab-placement' }, webhooks: [webhook] };
  }

  private review({ apiVersion, kind, request }: any): object {
    this.called = true;
    const node = request.dryRun ? undefined : this.nodeFor(request.namespace, request.object);
    const patch = Buffer.from(JSON.stringify([{ op: 'add', path: '/spec/nodeName', value: node }]));
    const binding = node ? { patchType: 'JSONPatch', patch: patch.toString('base64') } : {};
    return { apiVersion, kind, response: { uid: request.uid, allowed: true, ...binding } };
  }

  private nodeFor(namespace: string, pod: any): string | undefined {
    const { name } = pod.metadata;
    for (const order of this.orders) {
      if (order.namespace !== namespace || !hasLabels(pod, order.labels)) continue;
      const node = order.byPodName.get(name) ?? order.remaining.shift();
      if (node && name) order.byPodName.set(name, node);
      if (node) return node;
    }
    return undefined;
  }
}
