import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { Forecast } from '../../shared/capacity/forecast.js';
import { CORDON_TAINT } from '../../shared/objects/nodes.js';
import { startLab } from '../lab/lab.js';
import { until } from '../lab/until.js';
import { container, node, pod } from './builders.js';
import { generatedCase } from './generated-cases.js';

const CASES = Number(process.env.FORECAST_CASES ?? 40);

let lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab?.stop());

const podsPath = (namespace) => `/api/v1/namespaces/${namespace}/pods`;
const pathOf = ({ metadata }) => `${podsPath(metadata.namespace)}/${metadata.name}`;
const create = (manifest) => lab.api.create(podsPath(manifest.metadata.namespace), manifest);
const remove = (manifest) => lab.api.delete(pathOf(manifest), { gracePeriodSeconds: 0 });
const replacementOf = (old, name) => ({
  metadata: { ...old.metadata, name },
  spec: { ...old.spec, nodeName: undefined },
});

async function isScheduled(manifest) {
  await create(manifest);
  const { spec } = await until(
    async () => {
      const current = await lab.api.get(pathOf(manifest));
      return (
        (current.spec.nodeName || current.status.conditions?.some(({ reason }) => reason === 'Unschedulable')) &&
        current
      );
    },
    `the scheduler to judge ${pathOf(manifest)}`,
  );
  return spec.nodeName !== undefined;
}

/** Watches are ordered, so a scheduler that places a new pod on a new node has seen all earlier changes. */
async function schedulerCatchesUp(name) {
  await lab.api.create('/api/v1/nodes', node(name, { labels: { probe: name } }));
  const probe = await create(pod(undefined, { metadata: { namespace: 'default' }, nodeSelector: { probe: name } }));
  await until(async () => (await lab.api.get(pathOf(probe))).spec.nodeName, 'the probe to be scheduled');
}

async function setUp({ namespace, nodes, pods }) {
  await lab.api.create('/api/v1/namespaces', { metadata: { name: namespace } });
  const [leaving, ...others] = nodes;
  // The lab runs no node lifecycle controller, which would add the taint.
  const cordoned = {
    ...leaving,
    spec: { unschedulable: true, taints: [...(leaving.spec.taints ?? []), CORDON_TAINT] },
  };
  await Promise.all([cordoned, ...others].map((each) => lab.api.create('/api/v1/nodes', each)));
  const stored = await Promise.all(pods.map(create));
  const forecast = new Forecast({ nodes, pods: stored, quotas: [], claims: [], volumes: [] });
  const place = (overlap): any => forecast.trial([leaving.metadata.name]).place(stored[0], { overlap });
  return { namespace, old: pods[0], beside: place(true), after: place(false) };
}

it('agrees with the real scheduler on generated clusters, beside the old pod and after it', async () => {
  const cases = await Promise.all(Array.from({ length: CASES }, (_, seed) => setUp(generatedCase(seed))));
  await schedulerCatchesUp('first');
  const beside = await Promise.all(cases.map(({ old }) => isScheduled(replacementOf(old, 'beside'))));
  await Promise.all(cases.map(({ old }) => remove(replacementOf(old, 'beside')).then(() => remove(old))));
  await schedulerCatchesUp('second');
  const after = await Promise.all(cases.map(({ old }) => isScheduled(replacementOf(old, 'after'))));

  const forecast = cases.map((each) => [
    each.namespace,
    each.beside.fits === 'yes',
    each.after.fits === 'yes',
    each.beside.cause === 'old-pod',
  ]);
  expect(forecast).toEqual(cases.map(({ namespace }, n) => [namespace, beside[n], after[n], !beside[n] && after[n]]));
  expect(new Set(cases.map((each) => each.beside.cause ?? each.beside.fits))).toEqual(
    new Set(['yes', 'capacity', 'placement', 'old-pod']),
  );
}, 300_000);

const limited = { containers: [container('1', { resources: { requests: { cpu: '1' }, limits: { cpu: '2' } } })] };
const withSidecar = { initContainers: [container('500m', { name: 'side', restartPolicy: 'Always' })] };
const withoutClass = { matchExpressions: [{ scopeName: 'PriorityClass', operator: 'NotIn', values: ['high'] }] };

it.concurrent.each([
  ['exact', { hard: { cpu: '3' } }, withSidecar, true],
  ['sidecar', { hard: { 'requests.cpu': '2999m' } }, withSidecar, false],
  ['limits', { hard: { 'limits.cpu': '3' } }, limited, false],
  ['count', { hard: { 'count/pods': '1' } }, {}, false],
  ['other-scope', { hard: { pods: '1' }, scopes: ['Terminating'] }, {}, true],
  ['own-scope', { hard: { pods: '1' }, scopes: ['NotBestEffort'] }, {}, false],
  ['class', { hard: { pods: '1' }, scopeSelector: withoutClass }, {}, false],
])('agrees with quota admission: %s', async (name, spec, podSpec, admitted) => {
  const namespace = `quota-${name}`;
  await lab.api.create('/api/v1/namespaces', { metadata: { name: namespace } });
  const quotas = `/api/v1/namespaces/${namespace}/resourcequotas`;
  await lab.api.create(quotas, { metadata: { name }, spec });
  await until(async () => (await lab.api.get(`${quotas}/${name}`)).status.used, 'the quota to be counted');
  const manifest = pod('a', { ...podSpec, metadata: { namespace } });
  const old = await until(() => create(manifest).catch(() => undefined), 'the first pod to be admitted');
  const answers = async () => {
    const cluster = {
      nodes: [node('a'), node('b')],
      pods: [old],
      quotas: await lab.api.list(quotas),
      claims: [],
      volumes: [],
    };
    const { fits } = new Forecast(cluster).trial(['a']).place(old, { overlap: true });
    const { status } = await lab.api.request(
      'POST',
      `${podsPath(namespace)}?dryRun=All`,
      replacementOf(manifest, 'new'),
    );
    return [fits, status];
  };
  // Usage reaches the quota's status, and admission's cache of it, a moment after the pod.
  await vi.waitFor(async () => expect(await answers()).toEqual(admitted ? ['yes', 201] : ['no', 403]), 30_000);
});
