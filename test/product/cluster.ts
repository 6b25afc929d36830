/** What the cluster tests of the product share: a lab for the file, a stage for each test, and the usual verdicts. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { installOn } from '../install/apply.js';
import { type Cloud, type CloudOptions, startCloud } from '../lab/aws/cloud.js';
import { type Lab, type LabOptions, startLab } from '../lab/lab.js';
import type { LabNode, NodeOptions } from '../lab/nodes.js';
import type { Observer } from '../lab/observer.js';
import { type Kind, pathOf } from '../lab/paths.js';
import type { Scene } from '../lab/scene.js';
import { until } from '../lab/until.js';
import { endCommands, presurge, type Result, type Running } from './cli.js';
import { leftoversIn } from './leftovers.js';

const HOME = 'presurge-system';

/** Puts the cut-off close to the deadline, which leaves a busy machine most of a short notice. */
export const QUICK_TO_STOP = { podSpec: { terminationGracePeriodSeconds: 1 } };

/** A lab with presurge's manifests applied, so that commands can run as its confined identity. */
export function useLab(options?: LabOptions): () => Lab {
  let lab: Lab;
  beforeAll(async () => {
    lab = await startLab(options);
    await installOn(lab);
  });
  afterAll(async () => {
    endCommands();
    await lab?.stop();
  });
  return () => lab;
}

/** The same, with AWS and the stack. Every AWS call of the functions must be one that the template allows. */
export function useCloud(options?: CloudOptions): () => Cloud {
  let cloud: Cloud;
  beforeAll(async () => {
    cloud = await startCloud(options);
    await installOn(cloud.lab);
  });
  afterAll(async () => {
    endCommands();
    const denied = cloud?.stack.deniedCalls();
    await cloud?.stop();
    expect(denied).toEqual([]);
  });
  return () => cloud;
}

export function setPolicy(lab: Lab, policy: object | string): Promise<unknown> {
  const text = typeof policy === 'string' ? policy : JSON.stringify(policy);
  return lab.api.patch(pathOf('ConfigMap', HOME, 'presurge-policy'), { data: { 'policy.yaml': text } });
}

/** The brakes and `--all` see the whole cluster, so such a test starts with no records and the default policy. */
export async function startAfresh(lab: Lab): Promise<void> {
  await lab.api.request('DELETE', `${pathOf('ConfigMap', HOME)}?labelSelector=presurge/record`);
  await setPolicy(lab, {});
}

export function idOf(node: LabNode): string {
  return `wf-${node.uid.replaceAll('-', '').slice(0, 10)}`;
}

export function recordOf(lab: Lab, node: LabNode): Promise<any> {
  return storedIn(lab, idOf(node));
}

export function surgeOf(lab: Lab, workload: any): Promise<any> {
  return storedIn(lab, `surge-${workload.metadata.uid}`);
}

async function storedIn(lab: Lab, name: string): Promise<any> {
  const map = await lab.api.find(pathOf('ConfigMap', HOME, name));
  return map && JSON.parse(map.data['record.json']);
}

/** Stands in for the passing of time. */
export async function editRecord(lab: Lab, node: LabNode, edit: (record: any) => void): Promise<void> {
  const record = await recordOf(lab, node);
  edit(record);
  await lab.api.patch(pathOf('ConfigMap', HOME, record.id), { data: { 'record.json': JSON.stringify(record) } });
}

/** Resolves once the API server is down. */
export async function apiOutage(lab: Lab, downMs: number): Promise<{ over: Promise<unknown> }> {
  const over = lab.restartApiServer({ downMs });
  await until(
    () =>
      lab.api.request('GET', '/readyz').then(
        () => false,
        () => true,
      ),
    'the API server to be down',
  );
  return { over };
}

/** Resolves with the node's record once it has answered its latest request with this state. */
export async function reaches(lab: Lab, node: LabNode, state: string, code?: string): Promise<any> {
  let record: any;
  const isThere = async () => {
    record = await recordOf(lab, node);
    const { status, request } = record ?? {};
    return status?.state === state && status.revision === request.revision && (!code || status.verdict.code === code);
  };
  await until(isThere, `${node.name} to be ${state} ${code ?? ''}`).catch((error) => {
    throw new Error(
      `${error.message}\n${JSON.stringify([record?.status.verdict, record?.status.history], undefined, 1)}`,
    );
  });
  return record;
}

type Drained = Result & { workflow: any; rows: Record<string, any> };

/** A scene with node `a`, which leaves, and node `b`, which has room. */
export class Stage {
  observer!: Observer;

  private constructor(
    readonly lab: Lab,
    readonly scene: Scene,
    readonly a: LabNode,
    readonly b: LabNode,
  ) {}

  static async set(lab: Lab, options: { a?: NodeOptions; b?: NodeOptions } = {}): Promise<Stage> {
    const scene = await lab.scene();
    const [a, b] = await Promise.all([scene.node('a', options.a), scene.node('b', options.b)]);
    return new Stage(lab, scene, a, b);
  }

  /** With the one-replica Deployment `web` on `a`, and the observer running. */
  static async withWeb(lab: Lab, options: { a?: NodeOptions; b?: NodeOptions } = {}): Promise<Stage> {
    const stage = await Stage.set(lab, options);
    await stage.scene.deployment('web', { on: stage.a });
    await stage.observe();
    return stage;
  }

  /** Call it once the workloads stand. `drain` does so itself. */
  async observe(): Promise<Observer> {
    this.observer ??= await this.scene.observe();
    return this.observer;
  }

  /** As presurge's own identity. */
  run(...args: string[]): Running {
    return presurge(this.lab, args, { user: 'presurge' });
  }

  /** Drains `a`. The result has the workflow, and its rows by workload name. */
  drain(...flags: string[]): Promise<Drained> {
    const drained = this.drainToEnd(flags);
    // A test that fails before it awaits this has said all there is to say.
    drained.catch(() => {});
    return drained;
  }

  /** No replacement starts until the app has this many pods, so that the peak does not depend on timing. */
  async drainThroughPeak(app: string, peak: number, ...flags: string[]): Promise<Drained> {
    const release = this.hold(app);
    const drain = this.drain(...flags);
    await this.grows(app, peak).finally(release);
    return drain;
  }

  private async drainToEnd(flags: string[]): Promise<Drained> {
    await this.observe();
    const result = await this.run('drain', this.a.name, '-o', 'json', ...flags);
    await this.observer.caughtUp();
    const [workflow] = result.json.workflows;
    return Object.assign(result, {
      workflow,
      rows: Object.fromEntries(workflow.workloads.map((row: any) => [row.name, row])),
    });
  }

  /** New pods of the app cannot pull their image until the result is called. */
  hold(app: string): () => void {
    const image = this.scene.image(app);
    this.lab.kubelets.breakImage(image);
    return () => this.lab.kubelets.fixImage(image);
  }

  /** Resolves once the app has this many pods that are not terminating. */
  grows(app: string, pods: number): Promise<unknown> {
    return until(async () => (await this.nodesOf(app)).length === pods, `${app} to have ${pods} pods`);
  }

  /** Once a workload's row shows this reason, its surge timeout is cut short. The result lifts that again. */
  async giveUpOn(app: string, code: string, kind: Kind = 'Deployment', after = '1s'): Promise<() => Promise<unknown>> {
    const annotate = (value: string | null) =>
      this.scene.patch(kind, app, { metadata: { annotations: { 'presurge/surge-timeout': value } } });
    await this.awaits(app, code);
    await annotate(after);
    return () => annotate(null);
  }

  /** Resolves once the workload's row in the record of `a` shows this reason. */
  awaits(app: string, code: string): Promise<unknown> {
    const isShown = ({ workload, verdict }: any) => workload.name === app && verdict.code === code;
    return until(async () => (await recordOf(this.lab, this.a))?.status.moves.some(isShown), `${app} to show ${code}`);
  }

  /** The flag for a policy file with this content. */
  config(policy: object): string {
    return `--config=${this.file('policy.json', JSON.stringify(policy))}`;
  }

  file(name: string, text: string): string {
    const path = join(this.lab.folder, `${this.scene.namespace}-${name}`);
    writeFileSync(path, text);
    return path;
  }

  /** The nodes of the app's pods that are not terminating. */
  async nodesOf(app: string): Promise<(string | undefined)[]> {
    const pods = await this.scene.pods(app);
    return pods
      .filter((pod) => !pod.metadata.deletionTimestamp)
      .map((pod) => pod.spec.nodeName)
      .sort();
  }

  /** The apps left node `a`, never served less than before, and are back at their size with nothing of ours on them. */
  async expectMoved(...apps: string[]): Promise<void> {
    await this.expectUnharmed(...apps);
    for (const app of apps) expect(await this.nodesOf(app)).not.toContain(this.a.name);
  }

  async expectUnharmed(...apps: string[]): Promise<void> {
    await this.observer.caughtUp();
    for (const app of apps) {
      const { lowestServing, initialServing } = this.observer.workload(app);
      expect({ app, lowestServing }).toEqual({ app, lowestServing: initialServing });
      expect(await this.nodesOf(app)).toHaveLength(initialServing);
    }
    await this.expectClean();
  }

  async expectClean(): Promise<void> {
    expect(await leftoversIn(this.lab, this.scene.namespace)).toEqual([]);
  }

  /** What the observer saw of the app's pods that were on `a`. */
  oldPods(app: string) {
    return this.observer.pods(app).filter(({ node }) => node === this.a.name);
  }

  newPods(app: string) {
    return this.observer.pods(app).filter(({ node }) => node !== this.a.name);
  }
}
