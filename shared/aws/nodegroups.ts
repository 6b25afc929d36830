import { AutoScalingClient, type AutoScalingGroup, type Instance } from '@aws-sdk/client-auto-scaling';
import {
  DescribeNodegroupCommand,
  DescribeUpdateCommand,
  EKSClient,
  paginateListUpdates,
  UpdateNodegroupVersionCommand,
} from '@aws-sdk/client-eks';
import { Fault, InputError } from '../contract/errors.js';
import { clientConfig } from './client-config.js';
import { calling } from './fault.js';
import { describeGroups } from './scaling-groups.js';

/** Instance ids by whether they run their Auto Scaling group's present launch template version. */
export interface Generations {
  nodegroup: string;
  old: string[];
  current: string[];
}

export interface NodegroupInfo {
  status: string;
  strategy: 'DEFAULT' | 'MINIMAL';
  maxUnavailable: number | `${number}%`;
  /** Only for a group made from a launch template of the user's. */
  launchTemplateId?: string;
}

export interface UpdateInfo {
  /** `InProgress`, `Successful`, `Failed` or `Cancelled`. */
  status: string;
  type: string;
  errors: { code: string; message: string; resourceIds: string[] }[];
}

export interface UpdateRequest {
  version?: string;
  releaseVersion?: string;
  launchTemplateVersion?: string;
}

export class Nodegroups {
  private readonly cluster: string;
  private readonly eks: EKSClient;
  private readonly scaling: AutoScalingClient;
  /** Updates that can never be the active one again. EKS lists a group's whole history, as bare ids. */
  private readonly ruledOut = new Set<string>();

  constructor(cluster: string, region?: string) {
    this.cluster = cluster;
    this.eks = new EKSClient(clientConfig(region));
    this.scaling = new AutoScalingClient(clientConfig(region));
  }

  /** One entry for each managed node group, also for those with nothing old. */
  async outdated(): Promise<Generations[]> {
    const groups = await describeGroups(this.scaling, `cluster ${this.cluster}`, {
      Filters: [{ Name: 'tag:eks:cluster-name', Values: [this.cluster] }],
    });
    const found = new Map<string, Generations>();
    for (const group of groups) {
      const nodegroup = group.Tags?.find(({ Key }) => Key === 'eks:nodegroup-name')?.Value;
      if (!nodegroup) continue;
      const entry = found.get(nodegroup) ?? { nodegroup, old: [], current: [] };
      for (const instance of group.Instances ?? []) {
        entry[isOld(instance, group) ? 'old' : 'current'].push(instance.InstanceId ?? '');
      }
      found.set(nodegroup, entry);
    }
    return [...found.values()];
  }

  async describe(nodegroupName: string): Promise<NodegroupInfo> {
    const { nodegroup } = await calling('eks:DescribeNodegroup', this.subject(nodegroupName), () =>
      this.eks.send(new DescribeNodegroupCommand({ clusterName: this.cluster, nodegroupName })),
    );
    const { updateStrategy, maxUnavailable = 1, maxUnavailablePercentage } = nodegroup?.updateConfig ?? {};
    return {
      status: nodegroup?.status ?? '',
      strategy: updateStrategy === 'MINIMAL' ? 'MINIMAL' : 'DEFAULT',
      maxUnavailable: maxUnavailablePercentage ? `${maxUnavailablePercentage}%` : maxUnavailable,
      launchTemplateId: nodegroup?.launchTemplate?.id,
    };
  }

  /** The id of the version update in progress, if there is one. */
  async activeUpdate(nodegroupName: string): Promise<string | undefined> {
    if ((await this.describe(nodegroupName)).status !== 'UPDATING') return undefined;
    return calling('eks:ListUpdates', this.subject(nodegroupName), async () => {
      for await (const page of paginateListUpdates({ client: this.eks }, { name: this.cluster, nodegroupName })) {
        for (const id of page.updateIds ?? []) if (await this.isActive(nodegroupName, id)) return id;
      }
      return undefined;
    });
  }

  async update(nodegroupName: string, updateId: string): Promise<UpdateInfo> {
    const { update } = await calling('eks:DescribeUpdate', this.subject(nodegroupName), () =>
      this.eks.send(new DescribeUpdateCommand({ name: this.cluster, nodegroupName, updateId })),
    );
    return {
      status: update?.status ?? '',
      type: update?.type ?? '',
      errors: (update?.errors ?? []).map(({ errorCode = 'Unknown', errorMessage = '', resourceIds = [] }) => ({
        code: errorCode,
        message: errorMessage,
        resourceIds,
      })),
    };
  }

  /** Starts a version update and gives its id. */
  async start(nodegroupName: string, { launchTemplateVersion, ...request }: UpdateRequest = {}): Promise<string> {
    const launchTemplate = launchTemplateVersion
      ? { id: await this.launchTemplateOf(nodegroupName), version: launchTemplateVersion }
      : undefined;
    const input = { ...request, clusterName: this.cluster, nodegroupName, launchTemplate };
    const { update } = await calling('eks:UpdateNodegroupVersion', this.subject(nodegroupName), () =>
      this.eks.send(new UpdateNodegroupVersionCommand(input)),
    );
    if (!update?.id) throw new Fault(`EKS gave no update id for ${this.subject(nodegroupName)}. Check its status.`);
    return update.id;
  }

  private async isActive(nodegroupName: string, id: string): Promise<boolean> {
    if (this.ruledOut.has(id)) return false;
    const { status, type } = await this.update(nodegroupName, id);
    if (status === 'InProgress' && type === 'VersionUpdate') return true;
    this.ruledOut.add(id);
    return false;
  }

  private async launchTemplateOf(nodegroupName: string): Promise<string> {
    const { launchTemplateId } = await this.describe(nodegroupName);
    if (launchTemplateId) return launchTemplateId;
    throw new InputError(
      `The ${this.subject(nodegroupName)} has no launch template of yours. Leave out the launch template version.`,
    );
  }

  private subject(nodegroupName: string): string {
    return `node group ${nodegroupName} of cluster ${this.cluster}`;
  }
}

function isOld({ LaunchTemplate: running }: Instance, group: AutoScalingGroup): boolean {
  const wanted = group.LaunchTemplate ?? group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
  // EKS pins a number. `$Latest` and `$Default` cannot be compared with one, and a guess would drain healthy nodes.
  if (!wanted?.Version || wanted.Version.startsWith('$')) return false;
  return running?.LaunchTemplateId !== wanted.LaunchTemplateId || running?.Version !== wanted.Version;
}
