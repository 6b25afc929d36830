import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab, LabNode, Scene } from '../lab.js';
import { type NodeOptions, type NodeRef, nodeName } from '../nodes.js';
import { conditionOf } from '../pods.js';
import { type Actor, startActor } from './actor.js';
import { type CustomKind, createCustom, customPath, defineKind } from './crds.js';
import { drain, evict, nodePath, occupantsOf, removeNode, setTaint } from './draining.js';

export const NODE_CLAIM: CustomKind = { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', clusterScoped: true };
export const DISRUPTED = 'karpenter.sh/disrupted';
export const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

export interface KarpenterOptions {
  /** Launches such a node before it drains one that has pods. Default: the pods fit on the other nodes. */
  replacement?: NodeOptions;
  /** From the taint to the drain, when there is a replacement to boot. Default 1000. */
  bootMs?: number;
  /** The eviction backoff starts at 100 ms and doubles up to this. Default 1000; Karpenter's own is 10 s. */
  maxBackoffMs?: number;
}

export async function startKarpenter(lab: Lab, scene: Scene, options: KarpenterOptions = {}): Promise<Karpenter> {
  await defineKind(lab, NODE_CLAIM);
  return new Karpenter(lab, scene, options).start();
}

/** Disrupts the scene's nodes one at a time. A NodeClaim has its node's name. */
export class Karpenter implements Actor {
  /** By node, why it was last passed over. */
  readonly blocked = new Map<string, string>();
  readonly launched: LabNode[] = [];
  readonly removed: string[] = [];
  private readonly expired = new Set<string>();
  private actor?: Actor;

  constructor(
    private readonly lab: Lab,
    private readonly scene: Scene,
    private readonly options: KarpenterOptions,
  ) {}

  async start(): Promise<this> {
    this.actor = await startActor(this.lab, (signal) => this.pass(signal), { everyMs: 250 });
    return this;
  }

  async stop(): Promise<void> {
    await this.actor?.stop();
  }

  /** A scene's node with a NodeClaim. */
  async node(shortName: string, options: NodeOptions = {}): Promise<LabNode> {
    const labels = { 'karpenter.sh/nodepool': this.scene.pool, ...options.labels };
    const node = await this.scene.node(shortName, { ...options, labels });
    const { metadata, spec } = await this.lab.api.get(nodePath(node.name));
    await createCustom(this.lab, NODE_CLAIM, undefined, { metadata: { name: node.name, labels: metadata.labels } });
    await this.writeClaim(node, { nodeName: node.name, providerID: spec.providerID });
    return node;
  }

  drift(node: NodeRef): Promise<void> {
    const lastTransitionTime = new Date().toISOString();
    return this.writeClaim(node, { conditions: [{ type: 'Drifted', status: 'True', lastTransitionTime }] });
  }

  /** Ends the drift. While the replacement is still booting, that lifts the taint when it is up. */
  backOut(node: NodeRef): Promise<void> {
    return this.writeClaim(node, { conditions: [] });
  }

  /** Forceful disruption: taint and drain together, whatever would have blocked the choice. */
  expire(node: NodeRef): void {
    this.expired.add(nodeName(node));
  }

  private async pass(signal: AbortSignal): Promise<void> {
    const claims = await this.lab.api.list(customPath(NODE_CLAIM), { labelSelector: this.scene.poolSelector });
    for (const claim of claims) {
      const { name } = claim.metadata;
      if (this.expired.has(name)) return this.disrupt(name, signal);
      if (isDrifted(claim) && (await this.mayChoose(name))) return this.disrupt(name, signal);
    }
  }

  private async mayChoose(node: string): Promise<boolean> {
    const blocker = await this.blockerOf(node);
    if (blocker) this.blocked.set(node, blocker);
    else this.blocked.delete(node);
    return !blocker;
  }

  private async blockerOf(node: string): Promise<string | undefined> {
    const pods = await occupantsOf(this.lab, node);
    if ([await this.lab.api.get(nodePath(node)), ...pods].some(isProtected)) return 'do-not-disrupt';
    const allowed = await Promise.all(pods.map((pod) => evict(this.lab, pod, { dryRun: true })));
    return allowed.includes(false) ? 'budget' : undefined;
  }

  private async disrupt(node: string, signal: AbortSignal): Promise<void> {
    await setTaint(this.lab, node, DISRUPTED, { effect: 'NoSchedule' });
    const replacing = this.replace(node, signal);
    if (!this.expired.has(node)) {
      await replacing;
      if (!isDrifted(await this.lab.api.get(claimPath(node)))) return setTaint(this.lab, node, DISRUPTED);
    }
    const retryMs = (round: number) => Math.min(100 * 2 ** round, this.options.maxBackoffMs ?? 1000);
    await Promise.all([replacing, drain(this.lab, node, { retryMs, signal, spares: isProtected })]);
    await this.lab.api.delete(claimPath(node));
    await removeNode(this.lab, node);
    this.removed.push(node);
  }

  private async replace(node: string, signal: AbortSignal): Promise<void> {
    const { replacement, bootMs = 1000 } = this.options;
    if (!replacement || (await occupantsOf(this.lab, node)).length === 0) return;
    await sleep(bootMs, undefined, { signal });
    this.launched.push(await this.node(`replacement-${this.launched.length + 1}`, replacement));
  }

  private async writeClaim(node: NodeRef, status: object): Promise<void> {
    await this.lab.api.patch(`${claimPath(nodeName(node))}/status`, { status });
  }
}

function claimPath(node: string): string {
  return customPath(NODE_CLAIM, undefined, node);
}

function isDrifted(claim): boolean {
  return conditionOf(claim, 'Drifted')?.status === 'True';
}

function isProtected({ metadata }): boolean {
  return metadata.annotations?.[DO_NOT_DISRUPT] === 'true';
}
