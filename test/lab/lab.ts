import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Api } from './api.js';
import { type AuditedRequest, type AuditedUser, readRequests } from './audit.js';
import { ensureBinaries } from './binaries.js';
import { ControlPlane, type ControlPlaneOptions, type User } from './control-plane.js';
import { type KubeletOptions, Kubelets } from './kubelets.js';
import { Observer } from './observer.js';
import { pathOf } from './paths.js';
import { Placement, POOL_LABEL } from './placement.js';
import { LAB_NAMESPACE, PodFeed } from './pod-feed.js';
import { Scene } from './scene.js';
import { Supervisor } from './supervisor.js';

export type { LabNode } from './nodes.js';
export type { Observer, Scene, User };
export type LabOptions = ControlPlaneOptions & KubeletOptions;

export interface CommandResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Starts a real control plane on loopback, with simulated kubelets. */
export async function startLab(options: LabOptions = {}): Promise<Lab> {
  const bin = await ensureBinaries();
  const supervisor = await Supervisor.start();
  let lab: Lab | undefined;
  try {
    const plane = new ControlPlane(supervisor, bin, options);
    await plane.start();
    lab = new Lab(bin, supervisor, plane, options);
    await lab.open();
    return lab;
  } catch (error) {
    await (lab ?? supervisor).stop();
    throw error;
  }
}

export class Lab {
  readonly url: string;
  readonly caPem: string;
  /** The lab's temporary folder, with each program's log. It goes when the lab does. */
  readonly folder: string;
  /** The process group of the control plane's programs. */
  readonly processGroup: number;
  /** A client for the user `admin`, whose requests are not audited. */
  readonly api: Api;
  readonly kubelets: Kubelets;
  private readonly clients = new Map<User, Api>();
  private readonly feed: PodFeed;
  private readonly placement: Placement;
  private readonly commands = new Set<ChildProcess>();
  private scenes = 0;

  constructor(
    readonly bin: string,
    private readonly supervisor: Supervisor,
    private readonly plane: ControlPlane,
    options: LabOptions,
  ) {
    this.url = plane.url;
    this.caPem = plane.caPem;
    this.folder = supervisor.folder;
    this.processGroup = supervisor.pid;
    this.api = this.apiAs('admin');
    this.feed = new PodFeed(this.api);
    this.kubelets = new Kubelets(this.api, this.feed, options);
    this.placement = new Placement(plane.caPem, plane.keyPem);
  }

  async open(): Promise<void> {
    await this.createNamespace(LAB_NAMESPACE);
    await this.feed.start();
    await this.placement.start(this.api);
  }

  /** The path of a kubeconfig file. */
  kubeconfig(user: User = 'operator'): string {
    return this.plane.kubeconfig(user);
  }

  token(user: User): string {
    return this.plane.token(user);
  }

  apiAs(user: User): Api {
    const client = this.clients.get(user) ?? new Api(this.url, this.caPem, this.token(user));
    this.clients.set(user, client);
    return client;
  }

  /** Runs kubectl as `operator`, with the lab's folder as its home. */
  async kubectl(
    args: string[],
    { user = 'operator', input }: { user?: User; input?: string } = {},
  ): Promise<CommandResult> {
    const env = { PATH: process.env.PATH, HOME: this.folder, KUBECONFIG: this.kubeconfig(user) };
    const child = spawn(join(this.bin, 'kubectl'), args, { env });
    this.commands.add(child.on('exit', () => this.commands.delete(child)));
    // kubectl may exit without reading its input.
    child.stdin.on('error', () => undefined).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code, stdout, stderr };
  }

  /** A fresh namespace with its own pool of nodes. */
  async scene(namespace = `scene-${++this.scenes}`): Promise<Scene> {
    await this.createNamespace(namespace);
    const { api, feed, kubelets, placement } = this;
    const assertRunning = (): void => this.plane.assertControllersRunning();
    return new Scene(namespace, { api, feed, kubelets, placement, assertRunning });
  }

  observe({ namespace }: { namespace?: string } = {}): Promise<Observer> {
    return Observer.start(this.api, this.feed, namespace);
  }

  /** What a user has asked of the API server so far, from its audit log. */
  requests(user: AuditedUser = 'operator'): AuditedRequest[] {
    return readRequests(this.plane.file('audit.jsonl'), user);
  }

  /** Kills the API server, and resolves when it is ready again at the same address. */
  async restartApiServer({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    await this.plane.restartApiServer(downMs);
  }

  /** Until the result is called, no controller acts and no budget's status follows its pods. */
  freezeControllers(): () => void {
    return this.supervisor.freeze('kube-controller-manager');
  }

  async stop(): Promise<void> {
    for (const command of this.commands) command.kill('SIGKILL');
    this.kubelets.stop();
    this.placement.stop();
    for (const client of this.clients.values()) client.close();
    await this.supervisor.stop();
  }

  private async createNamespace(name: string): Promise<void> {
    await this.api.create(pathOf('Namespace'), { metadata: { name, labels: { [POOL_LABEL]: name } } });
  }
}
