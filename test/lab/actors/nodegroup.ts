import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Aws } from '../aws/aws.js';
import type { Nodegroup, Update } from '../aws/eks.js';
import type { Lab, Scene } from '../lab.js';
import type { NodeOptions } from '../nodes.js';
import { until } from '../until.js';
import type { Actor } from './actor.js';
import { removeNode } from './draining.js';
import { type Fleet, type Machine, type Outcome, Upgrade, type UpgradeOptions } from './eks-upgrade.js';

export interface NodegroupOptions extends UpgradeOptions {
  /** Default: the scene's namespace. */
  name?: string;
  /** Default 3. */
  nodes?: number;
  /** How many, up to three. Default 1. */
  zones?: number;
  /** For every node, old and new. */
  node?: Omit<NodeOptions, 'name' | 'instanceId' | 'zone'>;
  /** From launch to joining. Default 500. */
  bootMs?: number;
}

/** A managed node group in the scene and in AWS. UpdateNodegroupVersion upgrades it, whoever calls it. */
export function startNodegroup(
  { aws, lab }: { aws: Aws; lab: Lab },
  scene: Scene,
  options: NodegroupOptions = {},
): Promise<LabNodegroup> {
  return new LabNodegroup(aws, lab, scene, options).start();
}

export class LabNodegroup implements Actor, Fleet {
  readonly name: string;
  /** The nodes it has now. */
  readonly nodes: Machine[] = [];
  /** The most it has had at once. */
  peakNodes = 0;
  private readonly record: Nodegroup;
  private launches = 0;
  private mayStart: Promise<void> = Promise.resolve();
  private release = () => {};
  private upgrade?: Upgrade;
  private outcome?: Promise<Outcome>;

  constructor(
    private readonly aws: Aws,
    private readonly lab: Lab,
    private readonly scene: Scene,
    private readonly options: NodegroupOptions,
  ) {
    const { name = scene.namespace, strategy = 'DEFAULT', maxUnavailable = 1 } = options;
    this.name = name;
    this.record = aws.eks.addNodegroup(name, [], { updateConfig: { updateStrategy: strategy, maxUnavailable } });
  }

  async start(): Promise<this> {
    const { nodes = 3, zones = 1 } = this.options;
    for (let index = 0; index < nodes; index++) await this.join(this.order(`eu-west-1${'abc'[index % zones]}`));
    const others = this.aws.eks.onUpdate;
    this.aws.eks.onUpdate = (nodegroup, update) =>
      nodegroup === this.record ? this.begin(update) : others?.(nodegroup, update);
    return this;
  }

  /** Starts an update as UpdateNodegroupVersion would. No CloudTrail event is sent. */
  update(request: { force?: boolean } = {}): Update {
    return this.aws.eks.startUpdate(this.name, request);
  }

  /** A real update takes minutes to get going. The next one waits for the result to be called. */
  delayStart(): () => void {
    let release = () => {};
    this.mayStart = new Promise((resolve) => {
      release = resolve;
    });
    this.release = release;
    return release;
  }

  /** Waits for an update to start, if none has, and for the latest to end. */
  async finished(): Promise<Outcome> {
    await until(() => this.upgrade, `an update of ${this.name} to start`);
    return this.outcome as Promise<Outcome>;
  }

  cancel(): void {
    this.upgrade?.cancel();
    this.release();
  }

  async stop(): Promise<void> {
    this.cancel();
    await this.outcome;
  }

  /** As in Auto Scaling, the instance is listed before its node has joined. */
  async launch(zone: string, signal?: AbortSignal): Promise<Machine> {
    const order = this.order(zone);
    await sleep(this.options.bootMs ?? 500, undefined, { signal }).catch((error) => {
      this.aws.scaling.removeInstance(order.instanceId);
      throw error;
    });
    return this.join(order);
  }

  async terminate(node: Machine): Promise<void> {
    this.nodes.splice(this.nodes.indexOf(node), 1);
    this.aws.scaling.removeInstance(node.instanceId);
    await removeNode(this.lab, node.name);
  }

  private order(zone: string) {
    const instanceId = `i-0${randomBytes(8).toString('hex')}`;
    const { templateVersion } = this.aws.scaling.addInstance(this.record.group.name, instanceId);
    return { zone, instanceId, templateVersion, serial: ++this.launches };
  }

  private async join({ zone, instanceId, templateVersion, serial }): Promise<Machine> {
    const labels = {
      'eks.amazonaws.com/nodegroup': this.name,
      'eks.amazonaws.com/nodegroup-image': `ami-${templateVersion.padStart(17, '0')}`,
      'eks.amazonaws.com/capacityType': 'ON_DEMAND',
      ...this.options.node?.labels,
    };
    const name = `${this.name}-v${templateVersion}-${String(serial).padStart(2, '0')}`;
    const node = await this.scene.node(name, { ...this.options.node, name, zone, instanceId, labels });
    const machine = { ...node, zone };
    this.nodes.push(machine);
    this.nodes.sort((a, b) => a.name.localeCompare(b.name));
    this.peakNodes = Math.max(this.peakNodes, this.nodes.length);
    return machine;
  }

  private begin({ request }: Update): void {
    const upgrade = new Upgrade(this.lab, this.scene, this, { ...this.options, force: request?.force });
    this.upgrade = upgrade;
    this.outcome = this.mayStart
      .then(() => upgrade.run())
      .then((outcome) => {
        const failure = { errorCode: 'PodEvictionFailure', errorMessage: 'Pods were still on the node at the limit.' };
        const errors = outcome.failedOn ? [{ ...failure, resourceIds: [outcome.failedOn] }] : [];
        this.aws.eks.finishUpdate(this.name, outcome.status, errors);
        return outcome;
      });
  }
}
