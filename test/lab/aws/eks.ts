import { randomUUID } from 'node:crypto';
import { arn } from './account.js';
import type { AutoScaling, Group } from './auto-scaling.js';
import { AwsError, type Operations, page } from './protocol.js';

export interface Update {
  id: string;
  type: string;
  status: 'InProgress' | 'Successful' | 'Failed' | 'Cancelled';
  errors: { errorCode: string; errorMessage: string; resourceIds: string[] }[];
  /** The body of UpdateNodegroupVersion: version, releaseVersion, launchTemplate, force. */
  request: any;
}

export interface Nodegroup {
  name: string;
  status: string;
  updateConfig: { updateStrategy?: 'DEFAULT' | 'MINIMAL'; maxUnavailable?: number; maxUnavailablePercentage?: number };
  launchTemplate?: { id: string; version: string };
  /** Its Auto Scaling group. */
  group: Group;
  updates: Update[];
}

const CLUSTER_PATH = '/clusters/(?<cluster>[^/]+)';
const NODEGROUP_PATH = `${CLUSTER_PATH}/node-groups/(?<nodegroupName>[^/]+)`;
const route = (line: string): RegExp => new RegExp(`^${line}$`);
const resource = ({ cluster, nodegroupName }: any): string =>
  arn('eks', nodegroupName ? `nodegroup/${cluster}/${nodegroupName}/ae97ba94` : `cluster/${cluster}`);

export class Eks {
  /** What DescribeCluster tells. `ca` is PEM text. */
  readonly cluster: { name: string; status: string; url?: string; ca?: string };
  readonly nodegroups = new Map<string, Nodegroup>();
  pageSize = 100;
  /** Called when a version update has started, for whoever plays EKS's part. That actor ends it with `finishUpdate`. */
  onUpdate?: (nodegroup: Nodegroup, update: Update) => void;
  private readonly scaling: AutoScaling;

  readonly operations: Operations = {
    'eks:DescribeCluster': { route: route(`GET ${CLUSTER_PATH}`), resource, run: (input) => this.describe(input) },
    'eks:DescribeNodegroup': {
      route: route(`GET ${NODEGROUP_PATH}`),
      resource,
      run: (input) => {
        const { name, status, updateConfig, launchTemplate, group } = this.named(input);
        const resources = { autoScalingGroups: [{ name: group.name }] };
        return { nodegroup: { nodegroupName: name, status, updateConfig, launchTemplate, resources } };
      },
    },
    'eks:ListUpdates': {
      route: route(`GET ${CLUSTER_PATH}/updates`),
      resource,
      run: (input) => {
        const { items, next } = page(this.named(input).updates, this.pageSize, input.nextToken);
        return { updateIds: items.map(({ id }) => id), nextToken: next };
      },
    },
    'eks:DescribeUpdate': {
      route: route(`GET ${CLUSTER_PATH}/updates/(?<id>[^/]+)`),
      resource,
      run: (input) => ({
        update: this.named(input).updates.find(({ id }) => id === input.id) ?? missing('update', input.id),
      }),
    },
    'eks:UpdateNodegroupVersion': {
      route: route(`POST ${NODEGROUP_PATH}/update-version`),
      resource,
      run: (input) => ({ update: this.startUpdate(this.named(input).name, input.body) }),
    },
  };

  constructor(name: string, scaling: AutoScaling) {
    this.cluster = { name, status: 'ACTIVE' };
    this.scaling = scaling;
  }

  /** Makes a managed node group, with a tagged Auto Scaling group that holds the given instances. */
  addNodegroup(name: string, instanceIds: string[] = [], changes: Partial<Nodegroup> = {}): Nodegroup {
    const tags = { 'eks:cluster-name': this.cluster.name, 'eks:nodegroup-name': name };
    const group = this.scaling.group(`eks-${name}`, { tags });
    for (const id of instanceIds) this.scaling.addInstance(group.name, id);
    const nodegroup = { name, status: 'ACTIVE', updateConfig: { maxUnavailable: 1 }, group, updates: [], ...changes };
    this.nodegroups.set(name, nodegroup);
    return nodegroup;
  }

  /** What UpdateNodegroupVersion does: every present instance becomes outdated. No event is sent. */
  startUpdate(name: string, request: any = {}): Update {
    const nodegroup = this.nodegroup(name);
    if (nodegroup.status === 'UPDATING') {
      throw new AwsError('ResourceInUseException', `Nodegroup ${name} is already being updated`, 409);
    }
    const update: Update = { id: randomUUID(), type: 'VersionUpdate', status: 'InProgress', errors: [], request };
    nodegroup.updates.push(update);
    nodegroup.status = 'UPDATING';
    nodegroup.group.templateVersion = String(Number(nodegroup.group.templateVersion) + 1);
    this.onUpdate?.(nodegroup, update);
    return update;
  }

  finishUpdate(name: string, status: Update['status'] = 'Successful', errors: Update['errors'] = []): void {
    const nodegroup = this.nodegroup(name);
    nodegroup.status = 'ACTIVE';
    for (const update of nodegroup.updates)
      if (update.status === 'InProgress') Object.assign(update, { status, errors });
  }

  private describe({ cluster }: any): unknown {
    const { name, status, url, ca } = this.cluster;
    if (cluster !== name) missing('cluster', cluster);
    const certificateAuthority = { data: ca && Buffer.from(ca).toString('base64') };
    const accessConfig = { authenticationMode: 'API' };
    return { cluster: { name, arn: resource({ cluster }), status, endpoint: url, certificateAuthority, accessConfig } };
  }

  private named({ cluster, nodegroupName }: any): Nodegroup {
    return cluster === this.cluster.name ? this.nodegroup(nodegroupName) : missing('cluster', cluster);
  }

  private nodegroup(name: string): Nodegroup {
    return this.nodegroups.get(name) ?? missing('node group', name);
  }
}

function missing(kind: string, name: string): never {
  throw new AwsError('ResourceNotFoundException', `No ${kind} found for name: ${name}.`, 404);
}
