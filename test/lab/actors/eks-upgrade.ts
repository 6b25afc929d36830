import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab, LabNode, Scene } from '../lab.js';
import { podPath } from '../pods.js';
import { drain, occupantsOf } from './draining.js';

export interface Machine extends LabNode {
  zone: string;
}

/** The Auto Scaling group, as far as an upgrade needs it. */
export interface Fleet {
  readonly nodes: Machine[];
  /** Resolves when the node has joined. */
  launch(zone: string, signal: AbortSignal): Promise<unknown>;
  terminate(node: Machine): Promise<void>;
}

export interface UpgradeOptions {
  /** Default DEFAULT. */
  strategy?: 'DEFAULT' | 'MINIMAL';
  /** Default 1. */
  maxUnavailable?: number;
  /** Decides the order of the nodes. Default 1. */
  seed?: number;
  /** Between eviction attempts. Default 200. */
  retryMs?: number;
  /** For one node's drain. Default 30 s; EKS allows 15 min. */
  limitMs?: number;
  /** From the end of a drain to the termination. Default 100; EKS waits 60 s. */
  pauseMs?: number;
  /** Which new nodes go when the group shrinks back. Default `random`, so pods may have to move twice. */
  scaleDown?: 'random' | 'emptiest';
}

export interface Outcome {
  status: 'Successful' | 'Failed' | 'Cancelled';
  /** The node of the PodEvictionFailure. */
  failedOn?: string;
  /** The old nodes, as they were picked. */
  order: string[];
}

/** One update of a managed node group. If it fails or is cancelled, the nodes stay as they are, cordons included. */
export class Upgrade {
  private readonly ending = new AbortController();
  private readonly outcome: Outcome = { status: 'Successful', order: [] };
  private state: number;

  constructor(
    private readonly lab: Lab,
    private readonly scene: Scene,
    private readonly fleet: Fleet,
    private readonly options: UpgradeOptions & { force?: boolean },
  ) {
    this.state = options.seed ?? 1;
  }

  async run(): Promise<Outcome> {
    const { strategy = 'DEFAULT', maxUnavailable = 1 } = this.options;
    const old = [...this.fleet.nodes];
    const zones = [...new Set(old.map(({ zone }) => zone))];
    const extra = strategy === 'DEFAULT' && old.length > 0 ? Math.max(maxUnavailable, 2 * zones.length) : 0;
    await this.together(extra, (index) => this.fleet.launch(zones[index % zones.length] as string, this.signal));
    await this.together(old.length, (index) => this.scene.cordon(old[index] as Machine));
    await this.together(maxUnavailable, async () => {
      while (old.length > 0 && !this.signal.aborted) await this.replace(this.takeAny(old));
    });
    await this.together(1, async () => {
      for (let left = extra; left > 0 && !this.signal.aborted; left--) await this.shrink();
    });
    return this.outcome;
  }

  cancel(): void {
    this.end({ status: 'Cancelled' });
  }

  private get signal(): AbortSignal {
    return this.ending.signal;
  }

  private end(ending: Partial<Outcome>): void {
    if (!this.signal.aborted) Object.assign(this.outcome, ending);
    this.ending.abort();
  }

  /** Runs nothing once the update has ended. */
  private async together(count: number, task: (index: number) => Promise<unknown>): Promise<void> {
    const unlessEnded = (error: Error) => {
      if (error.name !== 'AbortError') throw error;
    };
    if (!this.signal.aborted) await Promise.all(Array.from({ length: count }, (_, at) => task(at).catch(unlessEnded)));
  }

  private async replace(node: Machine): Promise<void> {
    this.outcome.order.push(node.name);
    if (!(await this.drain(node))) {
      if (!this.options.force) return this.end({ status: 'Failed', failedOn: node.name });
      await Promise.all((await occupantsOf(this.lab, node.name)).map((pod) => this.lab.api.delete(podPath(pod))));
    }
    await sleep(this.options.pauseMs ?? 100, undefined, { signal: this.signal });
    await this.fleet.terminate(node);
    await this.fleet.launch(node.zone, this.signal);
  }

  /** Scaling in fails no update: at the limit the node ends, whatever the budgets say. */
  private async shrink(): Promise<void> {
    const { nodes } = this.fleet;
    const crowd = ({ zone }: Machine) => nodes.filter((other) => other.zone === zone).length;
    const inFullestZones = nodes.filter((node) => crowd(node) === Math.max(...nodes.map(crowd)));
    const node = this.takeAny(this.options.scaleDown === 'emptiest' ? await this.emptiest() : inFullestZones);
    await this.scene.cordon(node);
    await this.drain(node);
    await this.fleet.terminate(node);
  }

  private async emptiest(): Promise<Machine[]> {
    const { nodes } = this.fleet;
    const loads = await Promise.all(nodes.map(async ({ name }) => (await occupantsOf(this.lab, name)).length));
    return nodes.filter((_, index) => loads[index] === Math.min(...loads));
  }

  private drain({ name }: Machine): Promise<boolean> {
    const { retryMs = 200, limitMs = 30_000 } = this.options;
    return drain(this.lab, name, { retryMs: () => retryMs, limitMs, signal: this.signal });
  }

  private takeAny(nodes: Machine[]): Machine {
    const draw = createHash('sha256').update(String(this.state)).digest().readUInt32BE();
    this.state = draw;
    return nodes.splice(draw % nodes.length, 1)[0] as Machine;
  }
}
