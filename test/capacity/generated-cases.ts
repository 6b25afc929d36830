import fc from 'fast-check';
import { affinity, container, HOSTNAME, node, pod, spread } from './builders.js';

const sometimes = (arbitrary) => fc.oneof({ arbitrary: fc.constant({}), weight: 2 }, { arbitrary, weight: 1 });
const present = (record) => fc.record(record, { requiredKeys: [], noNullPrototype: true });
const app = fc.constantFrom('web', 'web', 'db');
const revision = fc.constantFrom({}, { matchLabelKeys: ['hash'] });

function podsIn(zone, host) {
  const topology = fc.constantFrom(zone, zone, host);
  const policy = fc.constantFrom('Honor', 'Ignore');
  const spreadOptions = present({
    maxSkew: fc.constantFrom(1, 2),
    minDomains: fc.constantFrom(2, 3),
    nodeTaintsPolicy: policy,
    nodeAffinityPolicy: policy,
    matchLabelKeys: fc.constant(['hash']),
  });
  const kind = fc.constantFrom('podAntiAffinity', 'podAntiAffinity', 'podAffinity');
  const rules = fc.tuple(
    sometimes(fc.tuple(kind, app, topology, revision).map((args) => affinity(...args))),
    sometimes(fc.tuple(app, topology, spreadOptions).map((args) => spread(...args))),
    sometimes(
      fc.constantFrom({ tolerations: [{ key: 'db', operator: 'Exists' }] }, { tolerations: [{ operator: 'Exists' }] }),
    ),
    sometimes(
      fc.constantFrom(
        { nodeSelector: { disk: 'ssd' } },
        { containers: [container('1', { ports: [{ containerPort: 80, hostPort: 80 }] })] },
        {
          initContainers: [container('1', { name: 'side', restartPolicy: 'Always' }), container('2', { name: 'init' })],
        },
        { resources: { requests: { cpu: '2' } } },
      ),
    ),
  );
  const cpu = fc.constantFrom('100m', '500m', '1');
  return fc.record({ app, cpu, hash: fc.constantFrom('1', '2'), on: fc.nat(3), rules });
}

const nodeShape = fc.record({
  zone: fc.constantFrom('1', '1', '2', '2', '3', undefined),
  cpu: fc.constantFrom('2', '4', '4'),
  disk: fc.constantFrom('ssd', 'ssd', 'hdd'),
  spec: sometimes(fc.constant({ taints: [{ key: 'db', effect: 'NoSchedule' }] })),
});

/** A small cluster that can share a control plane with others. Its first pod is on its first node. */
export function generatedCase(seed) {
  const namespace = `case-${seed}`;
  const [zone, host] = [`zone-${seed}`, `host-${seed}`];
  const shapes = fc.tuple(
    fc.array(nodeShape, { minLength: 3, maxLength: 4 }),
    fc.array(podsIn(zone, host), { minLength: 2, maxLength: 6 }),
  );
  const [[nodeShapes, podShapes]] = fc.sample(shapes, { seed, numRuns: 1, unbiased: true });
  const nodes = nodeShapes.map(({ cpu, disk, spec, ...shape }, n) => {
    const labels = { case: namespace, disk, [host]: `${n}`, ...(shape.zone && { [zone]: shape.zone }) };
    return node(`${namespace}-${n}`, { cpu, spec, labels });
  });
  const pods = podShapes.map(({ app, cpu, hash, on, rules }, n) => {
    const spec = Object.assign({}, ...rules);
    return pod(nodes[n && on % nodes.length].metadata.labels[HOSTNAME], {
      ...spec,
      app,
      cpu,
      metadata: { namespace, labels: { app, hash } },
      nodeSelector: { ...spec.nodeSelector, case: namespace },
    });
  });
  return { namespace, nodes, pods };
}
