/** Times `presurge audit` at 1,500 and 15,000 pods. Only etcd and the API server run, so each object is made here. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { Api } from '../lab/api.js';
import { ensureBinaries } from '../lab/binaries.js';
import { ControlPlane } from '../lab/control-plane.js';
import { nodeManifest } from '../lab/nodes.js';
import { type Kind, pathOf } from '../lab/paths.js';
import { POOL_LABEL } from '../lab/placement.js';
import { statusPatch } from '../lab/pod-status.js';
import { Supervisor } from '../lab/supervisor.js';
import { podTemplate } from '../lab/templates.js';
import { BIN } from '../product/cli.js';
import { apart, spread } from './shapes.js';

/** A block is a namespace of 1,500 pods in 127 Deployments, on 50 more nodes. */
const REPLICAS = [300, 100, ...Array(25).fill(24), ...Array(50).fill(9), ...Array(50).fill(1)];
const NODES = 50;
const RUNNING = { stage: 'Running', containersReady: true, ready: true, openGates: [] } as any;

const supervisor = await Supervisor.start();
const plane = new ControlPlane(supervisor, await ensureBinaries(), {});
await plane.start();
await Promise.all(['kube-controller-manager', 'kube-scheduler'].map((name) => supervisor.kill(name)));
const api = new Api(plane.url, plane.caPem, plane.token('admin'));
const limit = pLimit(32);

async function addBlock(block: number) {
  const namespace = `team-${block}`;
  const create = (kind: Kind, object: object) => api.create(pathOf(kind, namespace), object);
  const setStatus = (kind: Kind, name: string, status: object) =>
    api.patch(`${pathOf(kind, namespace, name)}/status`, { status });
  await api.create(pathOf('Namespace'), { metadata: { name: namespace } });
  await limit.map(Array(NODES).keys(), (n) => {
    const options = { cpu: 8, zone: `eu-west-1${'abc'[n % 3]}`, labels: { [POOL_LABEL]: 'all' } };
    return api.create(pathOf('Node'), nodeManifest(`node-${block}-${n}`, `i-${block}a${n}`, options));
  });
  await limit.map(REPLICAS, async (replicas, index) => {
    const name = `app-${index}`;
    const selector = { matchLabels: { app: name } };
    const podSpec = replicas === 9 ? [apart(name), spread(name)][index % 4] : undefined;
    const template = podTemplate('all', name, { podSpec, memory: '128Mi' });
    const spec = { replicas, selector, template };
    const deployment = await create('Deployment', { metadata: { name }, spec });
    template.metadata.labels['pod-template-hash'] = `h${block}x${index}`;
    const set = await create('ReplicaSet', { metadata: { name, ownerReferences: ownedBy(deployment) }, spec });
    if (index % 2 === 0) {
      await create('PodDisruptionBudget', { metadata: { name }, spec: { selector, maxUnavailable: 1 } });
      const counts = { expectedPods: replicas, currentHealthy: replicas, desiredHealthy: replicas - 1 };
      await setStatus('PodDisruptionBudget', name, { ...counts, disruptionsAllowed: 1, observedGeneration: 1 });
    }
    await pLimit(8).map(Array(replicas).keys(), async (n) => {
      const metadata = { ...template.metadata, name: `${name}-${n}`, ownerReferences: ownedBy(set) };
      const nodeName = `node-${block}-${(index * 7 + n) % NODES}`;
      const pod = await create('Pod', { metadata, spec: { ...template.spec, nodeName } });
      await setStatus('Pod', metadata.name, statusPatch(pod, RUNNING, '10.0.0.1', new Date().toISOString()));
    });
  });
}

function ownedBy({ apiVersion, kind, metadata: { name, uid } }: any) {
  return [{ apiVersion, kind, name, uid, controller: true }];
}

async function timeAudit(pods: number) {
  const env = { ...process.env, KUBECONFIG: plane.kubeconfig('operator') };
  // The command reports its own CPU time, which other work on the machine disturbs less.
  const probe = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';
  for (let round = 0; round < 3; round++) {
    const start = performance.now();
    const args = ['--import', probe, BIN, 'audit'];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 28 });
    const seconds = ((performance.now() - start) / 1000).toFixed(1);
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr);
    const cost = `${((userCPUTime + systemCPUTime) / 1e6).toFixed(1)} s of CPU, ${Math.round(maxRSS / 1024)} MB`;
    console.log(`${pods} pods: ${seconds} s (${cost}). ${stdout.trim().split('\n').at(-1)}`);
  }
}

try {
  for (let block = 0; block < 10; block++) {
    await addBlock(block);
    if (block === 0 || block === 9) await timeAudit((block + 1) * 1500);
  }
} finally {
  api.close();
  await supervisor.stop();
}
