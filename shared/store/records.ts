import { Fault } from '../contract/errors.js';
import { HOME_NAMESPACE } from '../contract/names.js';
import { type Kube, retrying } from '../kube/client.js';
import { unless } from '../kube/errors.js';
import type { ConfigMap } from '../objects/types.js';
import { DEFAULT_POLICY } from '../policy/defaults.js';
import type { Workflow } from '../workflows/record.js';
import { FORMAT_VERSION } from '../workflows/stored.js';
import { type ClusterState, STATE_NAME } from './controls.js';
import {
  type Contents,
  contentsOf,
  EXPIRES_LABEL,
  PHASE_LABEL,
  type Stored,
  secondsOf,
  storedWorkflow,
  TYPE_LABEL,
  workflowIn,
} from './layout.js';

const namespace = HOME_NAMESPACE;

/** The workflow and surge records of one cluster. Every write is a compare-and-set. */
export class Records {
  /** Set from the policy whenever that is read. */
  retention = DEFAULT_POLICY.records.retention;

  /** The command line creates the namespace, because it needs no set-up beforehand. */
  constructor(
    private readonly kube: Kube,
    private readonly options: { createsNamespace?: boolean } = {},
  ) {}

  async get(id: string): Promise<Workflow | undefined> {
    const map = await this.kube.get('ConfigMap', { namespace, name: id });
    return map && workflowIn(map);
  }

  async list(labelSelector: string = TYPE_LABEL): Promise<Contents & { maps: ConfigMap[] }> {
    const { items } = await this.kube.list('ConfigMap', { namespace, labelSelector });
    return { ...contentsOf(items), maps: items };
  }

  /** Applies `change` to the newest version until it lands. It writes nothing if `change` returns its argument. */
  update<T extends Workflow | undefined>(id: string, change: (workflow: Workflow | undefined) => T): Promise<T> {
    return retrying(async () => {
      const map = await this.kube.get('ConfigMap', { namespace, name: id });
      const before = map && workflowIn(map);
      const after = change(before);
      if (after && after !== before) await this.save(after, map);
      return after;
    }, 409);
  }

  save(workflow: Workflow, over: ConfigMap | undefined): Promise<ConfigMap> {
    return this.write(storedWorkflow(workflow, this.retention, this.kube.now()), over);
  }

  async write({ metadata: { name, labels }, data }: Stored, over: ConfigMap | undefined): Promise<ConfigMap> {
    if (over) {
      const { resourceVersion } = over.metadata;
      return this.kube.patch('ConfigMap', { namespace, name }, { metadata: { resourceVersion, labels }, data });
    }
    const create = (): Promise<ConfigMap> =>
      this.kube.create('ConfigMap', namespace, { metadata: { name, labels: withoutNulls(labels) }, data });
    return (await create().catch(unless(404))) ?? this.createNamespace().then(create);
  }

  /** Deletes the records that have been over for longer than the policy keeps them. */
  async expire(): Promise<void> {
    const { maps } = await this.list(`${EXPIRES_LABEL}<${secondsOf(this.kube.now())}`);
    for (const map of maps) await this.kube.delete('ConfigMap', map, { unchanged: true }).catch(unless(409));
  }

  /** Sets the given keys of the cluster-wide state, removes those that are null, and leaves the rest. */
  saveState(change: { [Key in keyof ClusterState]?: ClusterState[Key] | null }): Promise<void> {
    const entries = Object.entries({ version: FORMAT_VERSION, ...change }).filter(([, value]) => value !== undefined);
    const data = Object.fromEntries(entries.map(([key, value]) => [key, value === null ? null : String(value)]));
    const metadata = { name: STATE_NAME, labels: { [TYPE_LABEL]: 'state', [PHASE_LABEL]: 'open' } };
    return retrying(async () => {
      const saved = await this.kube.patch('ConfigMap', { namespace, name: STATE_NAME }, { data }).catch(unless(404));
      if (!saved) await this.write({ metadata, data: withoutNulls(data) }, undefined);
    }, 409);
  }

  private async createNamespace(): Promise<void> {
    if (!this.options.createsNamespace)
      throw new Fault(`The namespace ${namespace} does not exist. Run \`presurge install\`.`);
    await this.kube
      .json({ method: 'POST', path: '/api/v1/namespaces', body: { metadata: { name: namespace } } })
      .catch(unless(409));
  }
}

function withoutNulls(values: Record<string, string | null>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).filter((entry): entry is [string, string] => entry[1] !== null));
}
