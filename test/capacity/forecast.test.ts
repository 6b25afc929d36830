import { describe, expect, it } from 'vitest';
import { Forecast } from '../../shared/capacity/forecast.js';
import { affinity, container, HOSTNAME, node, nodeAffinity, pod, spread } from './builders.js';

const forecastOf = (cluster) => new Forecast({ quotas: [], claims: [], volumes: [], ...cluster });
const zoned = (name, zone) => node(name, { labels: { zone } });
const outcome = (fit) => fit.node ?? fit.cause ?? fit.fits;
const away = (...args) => affinity('podAntiAffinity', ...args);
const near = (...args) => affinity('podAffinity', ...args);
const quota = (hard, used, spec = {}) => [
  { metadata: { name: 'team', namespace: 'shop' }, spec, status: { hard, used } },
];
const sidecar = (cpu) => container(cpu, { restartPolicy: 'Always' });
const port = (more = {}) => ({ containers: [container('1', { ports: [{ hostPort: 80, ...more }] })] });
const gpu = { containers: [{ resources: { requests: { 'example.com/gpu': '1' } } }] };
const taint = (effect) => ({ spec: { taints: [{ key: 'db', effect }] } });
const revision = (hash) => ({ metadata: { labels: { app: 'web', hash } } });
const elsewhere = { metadata: { namespace: 'other' } };
const terminating = { metadata: { deletionTimestamp: '2027-01-01T00:00:00Z' } };
const claimed = { volumes: [{ persistentVolumeClaim: { claimName: 'data' } }] };
const volumeIn = (zone) => ({
  claims: [{ metadata: { name: 'data', namespace: 'shop' }, spec: { volumeName: 'pv' } }],
  volumes: [
    {
      metadata: { name: 'pv' },
      spec: {
        nodeAffinity: {
          required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In', values: [zone] }] }] },
        },
      },
    },
  ],
});
const teamSelector = { namespaceSelector: { matchLabels: { team: 'a' } } };

describe('a replacement for a pod on the leaving node a, in zone 1, beside an empty node b in zone 2', () => {
  it.each<[string, string, any, any?]>([
    ['takes the emptier node', 'c', {}, { nodes: [node('b'), node('c')], pods: [pod('b')] }],
    ['fills a node exactly', 'b', { cpu: '1.1' }, { pods: [pod('b', { cpu: '2900m' })] }],
    ['needs its cpu', 'capacity', { cpu: '4001m' }],
    ['needs another node', 'capacity', {}, { nodes: [] }],
    ['ignores finished pods', 'b', {}, { pods: [pod('b', { cpu: '4', status: { phase: 'Succeeded' } })] }],
    ['counts terminating pods', 'capacity', {}, { pods: [pod('b', { cpu: '4', ...terminating })] }],
    ['runs init containers one at a time', 'b', { initContainers: [container('4'), container('4')] }],
    ['adds sidecars to containers', 'capacity', { initContainers: [sidecar('3500m')] }],
    ['adds earlier sidecars to an init container', 'capacity', { initContainers: [sidecar('1'), container('4')] }],
    ['does not add later sidecars', 'b', { initContainers: [container('4'), sidecar('1')] }],
    ['adds overhead', 'capacity', { cpu: '4', overhead: { cpu: '1m' } }],
    ['prefers pod-level requests', 'capacity', { resources: { requests: { cpu: '5' } } }],
    [
      'needs extended resources',
      'c',
      gpu,
      { nodes: [node('b'), node('c', { allocatable: { 'example.com/gpu': '1' } })] },
    ],
    ['needs a pod slot', 'capacity', {}, { nodes: [node('b', { allocatable: { pods: '1' } })], pods: [pod('b')] }],
    [
      'avoids unready and cordoned nodes',
      'capacity',
      {},
      { nodes: [node('b', { ready: false }), node('c', { spec: { unschedulable: true } })] },
    ],
    ['respects taints', 'placement', {}, { nodes: [node('b', taint('NoExecute'))] }],
    ['only dislikes soft taints', 'b', {}, { nodes: [node('b', taint('PreferNoSchedule'))] }],
    ['may return to the leaving node', 'a', { tolerations: [{ operator: 'Exists' }] }, { nodes: [] }],
    ['follows its node selector', 'placement', { nodeSelector: { zone: '1' } }],
    [
      'needs one affinity term',
      'b',
      nodeAffinity({}, { matchExpressions: [{ key: 'zone', operator: 'Gt', values: ['1'] }] }),
    ],
    [
      'matches the node name',
      'placement',
      nodeAffinity({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a'] }] }),
    ],
    ['needs its host port', 'placement', port(), { pods: [pod('b', port({ hostIP: '10.0.0.1' }))] }],
    ['shares a port across protocols', 'b', port(), { pods: [pod('b', port({ protocol: 'UDP' }))] }],
    ['avoids its kind', 'placement', away('web'), { pods: [pod('b')] }],
    ['is avoided by another', 'placement', {}, { pods: [pod('b', { app: 'db', ...away('web') })] }],
    ['avoids only its own namespace', 'b', away('web'), { pods: [pod('b', elsewhere)] }],
    [
      'avoids listed namespaces',
      'placement',
      away('web', HOSTNAME, { namespaces: ['other'] }),
      { pods: [pod('b', elsewhere)] },
    ],
    [
      'avoids all namespaces',
      'placement',
      away('web', HOSTNAME, { namespaceSelector: {} }),
      { pods: [pod('b', elsewhere)] },
    ],
    [
      'avoids only its revision',
      'b',
      { ...revision('2'), ...away('web', HOSTNAME, { matchLabelKeys: ['hash'] }) },
      { pods: [pod('b', revision('1'))] },
    ],
    ['is kept out of the zone by the old pod', 'old-pod', away('web', 'zone'), { nodes: [zoned('b', '1')] }],
    ['needs its companion', 'placement', near('db'), { pods: [pod('a', { app: 'db' })] }],
    ['joins its companion', 'b', near('db'), { pods: [pod('b', { app: 'db' })] }],
    ['is held by affinity to the old pod', 'old-pod', near('web')],
    ['counts a cordoned zone in its spread', 'placement', spread('web', 'zone'), { pods: [pod('b'), pod('b')] }],
    [
      'drops that zone when it honours taints',
      'b',
      spread('web', 'zone', { nodeTaintsPolicy: 'Honor' }),
      { pods: [pod('b'), pod('b')] },
    ],
    ['needs minDomains', 'placement', spread('web', 'zone', { minDomains: 3 }), { pods: [pod('b')] }],
    [
      'is skewed by the old pod',
      'old-pod',
      spread('web', 'zone'),
      { nodes: [zoned('b', '1'), node('c', { cpu: '0', labels: { zone: '2' } })] },
    ],
    [
      'does not spread over terminating pods',
      'b',
      spread('web', 'zone'),
      { pods: [pod('b', terminating), pod('b', terminating)] },
    ],
    ['ignores soft spread', 'b', spread('web', 'rack', { whenUnsatisfiable: 'ScheduleAnyway' })],
    ['reaches its volume', 'b', claimed, volumeIn('2')],
    ['cannot reach its volume', 'placement', claimed, volumeIn('1')],
    ['fits its quota', 'b', {}, { quotas: quota({ cpu: '2', secrets: '1' }, { cpu: '1', secrets: '9' }) }],
    ["needs the old pod's quota", 'old-pod', {}, { quotas: quota({ 'count/pods': '1' }, { 'count/pods': '1' }) }],
    ['is over quota anyway', 'quota', {}, { quotas: quota({ 'requests.cpu': '500m' }, { 'requests.cpu': '1' }) }],
    ['lacks room as well as quota', 'capacity', { cpu: '5' }, { quotas: quota({ pods: '1' }, { pods: '1' }) }],
    [
      "is outside a quota's scope",
      'b',
      {},
      { quotas: quota({ pods: '0' }, { pods: '0' }, { scopes: ['BestEffort'] }) },
    ],
    [
      'may be in an unmodelled scope',
      'unknown',
      {},
      { quotas: quota({ pods: '0' }, { pods: '0' }, { scopes: ['CrossNamespacePodAffinity'] }) },
    ],
    [
      'sets no limit for a quota on limits',
      'unknown',
      {},
      { quotas: quota({ 'limits.cpu': '9' }, { 'limits.cpu': '0' }) },
    ],
    ['has its own scheduler', 'unknown', { schedulerName: 'batch' }],
    ['has resource claims', 'unknown', { resourceClaims: [{ name: 'gpu' }] }],
    ['has an unknown volume', 'unknown', claimed],
    ['selects namespaces', 'unknown', away('web', HOSTNAME, teamSelector)],
    [
      'may be avoided through a namespace selector',
      'unknown',
      {},
      { pods: [pod('b', { app: 'db', ...away('web', HOSTNAME, teamSelector) })] },
    ],
    ['could preempt for room', 'unknown', { priority: 1 }, { pods: [pod('b', { cpu: '4' })] }],
    ['could preempt what it avoids', 'unknown', { priority: 1, ...away('web') }, { pods: [pod('b')] }],
    ['may not preempt', 'capacity', { priority: 1, preemptionPolicy: 'Never' }, { pods: [pod('b', { cpu: '4' })] }],
    ['would gain too little by preempting', 'capacity', { priority: 1, cpu: '5' }, { pods: [pod('b')] }],
  ])('%s: %s', (_, expected, spec, { nodes = [zoned('b', '2')], pods = [], ...rest } = {}) => {
    const old = pod('a', spec);
    const forecast = forecastOf({ nodes: [zoned('a', '1'), ...nodes], pods: [old, ...pods], ...rest });
    expect(outcome(forecast.trial(['a']).place(old, { overlap: true }))).toBe(expected);
  });
});

describe('a trial', () => {
  const place = (trial, old, overlap = true) => outcome(trial.place(old, { overlap }));

  it('books what fits, accounts for every node when nothing does, and leaves other trials alone', () => {
    const pods = [pod('a', { cpu: '3' }), pod('a', { cpu: '3' })];
    const forecast = forecastOf({
      nodes: [node('a'), node('b'), node('c', { cpu: '1' }), node('d', taint('NoSchedule'))],
      pods,
    });
    const trial = forecast.trial(['a']);
    expect(place(trial, pods[0])).toBe('b');
    expect(trial.place(pods[1], { overlap: true })).toEqual({
      fits: 'no',
      cause: 'capacity',
      detail: '0/4 nodes fit: 2 lack cpu, 1 has the untolerated taint db, 1 is leaving.',
    });
    expect(place(forecast.trial(['a']), pods[1])).toBe('b');
  });

  it.each([
    ['anti-affinity', away('web')],
    ['host port', port()],
  ])("respects a booked replacement's %s", (_, spec) => {
    const pods = [pod('a', spec), pod('b', spec)];
    const trial = forecastOf({ nodes: ['a', 'b', 'c'].map((name) => node(name)), pods }).trial(['a', 'b']);
    expect(pods.map((old) => place(trial, old))).toEqual(['c', 'placement']);
  });

  it('frees room and quota once for a removed pod', () => {
    const pods = [pod('a'), pod('a'), pod('b')];
    const cluster = { nodes: [node('a'), node('b', { cpu: '1' })], pods, quotas: quota({ pods: '3' }, { pods: '3' }) };
    const trial = forecastOf(cluster).trial(['a']);
    trial.remove(pods[2]);
    trial.remove(pods[2]);
    expect([place(trial, pods[0]), place(trial, pods[1])]).toEqual(['b', 'capacity']);
  });

  it('without overlap removes the old pod only if the replacement fits', () => {
    const pods = [pod('a', { cpu: '5' }), pod('a'), pod('a')];
    const trial = forecastOf({
      nodes: [node('a'), node('b')],
      pods,
      quotas: quota({ pods: '3' }, { pods: '3' }),
    }).trial(['a']);
    expect([place(trial, pods[0], false), place(trial, pods[1])]).toEqual(['capacity', 'old-pod']);
    expect([place(trial, pods[1], false), place(trial, pods[2], false)]).toEqual(['b', 'b']);
  });

  it('finds every last slot in a cluster larger than its sample', () => {
    const nodes = Array.from({ length: 60 }, (_, n) => node(`n${n}`, { cpu: '2' }));
    const pods = Array.from({ length: 121 }, () => pod('a'));
    const trial = forecastOf({ nodes: [node('a'), ...nodes], pods }).trial(['a']);
    expect(pods.map((old) => trial.place(old, { overlap: true }).fits)).toEqual([...Array(120).fill('yes'), 'no']);
  });
});
