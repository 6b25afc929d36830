/** Small clusters, each decided by its seed. */
import fc from 'fast-check';
import type { Scene } from '../lab/lab.js';
import { until } from '../lab/until.js';
import { apart, spread } from './shapes.js';

const mostly = <T>(usual: T, ...others: T[]) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(usual) }, { weight: 2, arbitrary: fc.constantFrom(...others) });

const node = fc.record({
  cpu: fc.constantFrom(2, 4, 4),
  zone: fc.constantFrom('eu-west-1a', 'eu-west-1b'),
  tainted: mostly(false, false, true),
  ssd: fc.boolean(),
});

const workload = fc.record({
  kind: mostly('rolling', 'rolling', 'applied', 'recreate', 'stateful'),
  homes: fc.array(fc.nat(3), { maxLength: 2 }),
  cpu: fc.constantFrom(100, 100, 300, 600, 1200),
  rule: mostly('none', 'apart', 'zone-apart', 'spread', 'ssd', 'tolerant', 'pinned'),
  budget: mostly<object | undefined>(
    undefined,
    ...[
      { minAvailable: 1 },
      { minAvailable: 2 },
      { minAvailable: '80%' },
      { maxUnavailable: 0 },
      { maxUnavailable: 1 },
    ],
  ),
});

const cluster = fc.record({
  nodes: fc.array(node, { minLength: 1, maxLength: 3 }),
  workloads: fc.array(workload, { minLength: 2, maxLength: 4 }),
  spareQuota: mostly<number | undefined>(undefined, undefined, 0, 4),
});

/** Builds the cluster, and returns the node to drain. Every workload has a pod on it. */
export async function generate(scene: Scene, seed: number): Promise<string> {
  const [shape] = fc.sample(cluster, { seed, numRuns: 1, unbiased: true });
  const { nodes: others = [], workloads = [], spareQuota } = shape ?? {};
  const nodes = await Promise.all(
    [{ cpu: 8, zone: 'eu-west-1a', tainted: false, ssd: true }, ...others].map(({ tainted, ssd, ...size }, index) =>
      scene.node(`n${index}`, {
        ...size,
        labels: { ssd: `${ssd}` },
        taints: tainted ? [{ key: 'special', effect: 'NoSchedule' }] : [],
      }),
    ),
  );
  const names = nodes.map(({ name }) => name);
  await Promise.all(
    workloads.map(async ({ kind, homes, cpu, rule, budget }, index) => {
      const name = `w${index}`;
      const spots = [0, ...homes.map((home) => home % names.length)];
      const options = {
        on: (rule.endsWith('apart') ? [...new Set(spots)] : spots).map((spot) => names[spot] as string),
        cpu: `${cpu}m`,
        startMs: 50,
        podSpec: specFor(rule, name),
        podAnnotations: rule === 'pinned' ? { 'karpenter.sh/do-not-disrupt': 'true' } : undefined,
        applyAs: kind === 'applied' ? 'flux' : undefined,
      };
      if (kind === 'stateful') await scene.statefulSet(name, options);
      else await scene.deployment(name, { ...options, strategy: kind === 'recreate' ? 'Recreate' : undefined });
      if (budget) await scene.budget(name, budget);
    }),
  );
  if (spareQuota !== undefined) {
    const pods = `${(await scene.pods()).length + spareQuota}`;
    await scene.create('ResourceQuota', { metadata: { name: 'pods' }, spec: { hard: { pods } } });
    await until(async () => (await scene.get('ResourceQuota', 'pods')).status.used, 'the quota to be counted');
  }
  return names[0] as string;
}

function specFor(rule: string, app: string): object | undefined {
  return {
    apart: apart(app),
    'zone-apart': apart(app, 'topology.kubernetes.io/zone'),
    spread: spread(app),
    ssd: { nodeSelector: { ssd: 'true' } },
    tolerant: { tolerations: [{ key: 'special', operator: 'Exists' }] },
  }[rule];
}
