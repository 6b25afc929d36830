import { generateKeyPairSync, randomBytes, randomInt } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { stringify } from 'yaml';
import { Api } from './api.js';
import { AUDIT_POLICY } from './audit.js';
import type { Supervisor } from './supervisor.js';
import { until } from './until.js';

const GROUPS = { admin: 'system:masters', operator: 'system:masters', presurge: 'presurge', nobody: 'nobody' };
export type User = keyof typeof GROUPS;
const USERS = Object.keys(GROUPS) as User[];

// Without node lifecycle, Nodes need no heartbeat. Without attach-detach, a test decides what is attached.
const CONTROLLERS = [
  'deployment-controller',
  'replicaset-controller',
  'replicationcontroller-controller',
  'statefulset-controller',
  'daemonset-controller',
  'job-controller',
  'disruption-controller',
  'garbage-collector-controller',
  'namespace-controller',
  'resourcequota-controller',
  'horizontal-pod-autoscaler-controller',
  'endpointslice-controller',
  'persistentvolume-binder-controller',
  'persistentvolume-protection-controller',
  'persistentvolumeclaim-protection-controller',
  'pod-garbage-collector-controller',
  'validatingadmissionpolicy-status-controller',
];

export interface ControlPlaneOptions {
  /** Added last, so they win over the lab's own. */
  apiServerFlags?: string[];
  controllerManagerFlags?: string[];
}

/** etcd, the API server, the controller manager and the scheduler, on loopback. */
export class ControlPlane {
  private etcdUrl = '';
  private port = 0;
  private readonly secret = randomBytes(16).toString('hex');

  constructor(
    private readonly supervisor: Supervisor,
    private readonly bin: string,
    private readonly options: ControlPlaneOptions,
  ) {}

  get url(): string {
    return `https://127.0.0.1:${this.port}`;
  }

  /** The API server's self-made certificate, followed by its authority's. */
  get caPem(): string {
    return readFileSync(this.file('apiserver.crt'), 'utf8');
  }

  get keyPem(): string {
    return readFileSync(this.file('apiserver.key'), 'utf8');
  }

  file(name: string): string {
    return join(this.supervisor.folder, name);
  }

  token(user: User): string {
    return `${user}-${this.secret}`;
  }

  kubeconfig(user: User): string {
    return this.file(`${user}.kubeconfig`);
  }

  async start(): Promise<void> {
    this.writeApiServerFiles();
    await retryPortRace(() => this.startEtcd());
    await retryPortRace(async () => {
      this.port = await freePort();
      await this.startApiServer();
    });
    for (const user of USERS) this.writeKubeconfig(user);
    this.startControllers();
  }

  async restartApiServer(downMs: number): Promise<void> {
    await this.supervisor.kill('kube-apiserver');
    await sleep(downMs);
    await retryPortRace(() => this.startApiServer());
  }

  assertControllersRunning(): void {
    this.supervisor.assertRunning('kube-controller-manager');
    this.supervisor.assertRunning('kube-scheduler');
  }

  private writeApiServerFiles(): void {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(this.file('service-account.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    const tokens = USERS.map((user) => `${this.token(user)},${user},${user},${GROUPS[user]}\n`);
    writeFileSync(this.file('tokens.csv'), tokens.join(''));
    writeFileSync(this.file('audit-policy.json'), JSON.stringify(AUDIT_POLICY));
  }

  private writeKubeconfig(user: User): void {
    const cluster = { server: this.url, 'certificate-authority-data': Buffer.from(this.caPem).toString('base64') };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'lab', cluster }],
      users: [{ name: user, user: { token: this.token(user) } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user } }],
      'current-context': 'lab',
    };
    writeFileSync(this.kubeconfig(user), stringify(config), { mode: 0o600 });
  }

  private async startEtcd(): Promise<void> {
    this.etcdUrl = `http://127.0.0.1:${await freePort()}`;
    const peerUrl = `http://127.0.0.1:${await freePort()}`;
    this.supervisor.run(this.bin, 'etcd', [
      '--data-dir=etcd',
      '--unsafe-no-fsync',
      '--heartbeat-interval=40',
      '--election-timeout=200',
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
    ]);
    // Its own log, because after a port race another lab's etcd would answer a probe.
    await this.awaitProgram('etcd', () => this.supervisor.log('etcd').includes('ready to serve client requests'));
  }

  private async startApiServer(): Promise<void> {
    this.supervisor.run(this.bin, 'kube-apiserver', [
      `--etcd-servers=${this.etcdUrl}`,
      `--secure-port=${this.port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      '--cert-dir=.',
      '--token-auth-file=tokens.csv',
      '--authorization-mode=RBAC',
      '--service-account-key-file=service-account.key',
      '--service-account-signing-key-file=service-account.key',
      '--service-account-issuer=https://lab.invalid',
      '--service-cluster-ip-range=10.96.0.0/16',
      '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
      '--enable-priority-and-fairness=false',
      '--profiling=false',
      '--audit-policy-file=audit-policy.json',
      '--audit-log-path=audit.jsonl',
      '--audit-log-maxsize=10000',
      ...(this.options.apiServerFlags ?? []),
    ]);
    await this.awaitProgram('kube-apiserver', () => this.isReady().catch(() => false));
  }

  private async isReady(): Promise<boolean> {
    const api = new Api(this.url, this.caPem, this.token('admin'));
    const reply = await api.request('GET', '/readyz').finally(() => api.close());
    return reply.status === 200;
  }

  private startControllers(): void {
    const common = [
      `--kubeconfig=${this.kubeconfig('admin')}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=100',
      '--kube-api-burst=200',
    ];
    this.supervisor.run(this.bin, 'kube-scheduler', common);
    this.supervisor.run(this.bin, 'kube-controller-manager', [
      ...common,
      `--controllers=${CONTROLLERS.join(',')}`,
      '--horizontal-pod-autoscaler-sync-period=1s',
      // The default is a system folder, which it would try to create.
      `--flex-volume-plugin-dir=${this.file('volume-plugins')}`,
      ...(this.options.controllerManagerFlags ?? []),
    ]);
  }

  private async awaitProgram(name: string, isUp: () => boolean | Promise<boolean>): Promise<void> {
    const check = (): boolean | Promise<boolean> => {
      this.supervisor.assertRunning(name);
      return isUp();
    };
    await until(check, `${name} to start`, 100_000);
  }
}

function retryPortRace(start: () => Promise<void>): Promise<void> {
  const shouldRetry = ({ error }: { error: Error }): boolean => error.message.includes('address already in use');
  return pRetry(start, { retries: 5, minTimeout: 50, shouldRetry });
}

/** Below the ephemeral range, so that no outgoing connection takes the port while its server is down. */
async function freePort(): Promise<number> {
  const port = randomInt(20_000, 32_000);
  const isFree = await new Promise((resolve, reject) => {
    const probe = createServer();
    probe.on('error', (error: NodeJS.ErrnoException) => (error.code === 'EADDRINUSE' ? resolve(false) : reject(error)));
    probe.listen(port, '127.0.0.1', () => probe.close(() => resolve(true)));
  });
  return isFree ? port : freePort();
}
