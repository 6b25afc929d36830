/** The deployed stack, with everything that its functions write passing through the test's hands. */
import { installOn } from '../install/apply.js';
import { type Cloud, startCloud } from '../lab/aws/cloud.js';
import type { Worker } from '../lab/aws/worker.js';
import { pathOf } from '../lab/paths.js';
import type { Watch } from '../lab/watch.js';
import { ApiProxy, type ApiRequest, type Meddling } from './proxy.js';

export const HOME = 'presurge-system';
/** The Auto Scaling group that has presurge's hooks. */
export const GROUP = 'workers';

const LEASE = pathOf('Lease', HOME, 'presurge');
const AWS_WRITES = [
  'sqs:SendMessage',
  'sqs:SendMessageBatch',
  'autoscaling:RecordLifecycleActionHeartbeat',
  'autoscaling:CompleteLifecycleAction',
];

export interface LoggedWrite extends Omit<ApiRequest, 'token' | 'isWatch'> {
  at: number;
  status: number;
  caller: string;
}

export class Rig {
  /** What presurge has written outside its own namespace, Events apart. */
  writes: LoggedWrite[] = [];
  /** Sees the AWS calls that change something. Any answer loses the call, or its reply. */
  awsRule?: (caller: string, operation: string) => Meddling | undefined;
  private readonly records = new Map<string, any>();
  private watch!: Watch;

  static async start(): Promise<Rig> {
    const props = { autoScalingGroups: [GROUP], launchHook: true };
    const cloud = await startCloud({ props, visibilityFactor: 0.01, lab: { startMs: 200 } });
    try {
      await installOn(cloud.lab);
      return await new Rig(cloud, await ApiProxy.start(cloud.lab)).open();
    } catch (error) {
      await cloud.stop();
      throw error;
    }
  }

  private constructor(
    private readonly cloud: Cloud,
    readonly proxy: ApiProxy,
    readonly lab = cloud.lab,
    readonly aws = cloud.aws,
    readonly stack = cloud.stack,
  ) {}

  /** The function that signed an EKS token. Any other token is the command line's. */
  callerOf({ token }: ApiRequest): string {
    const address = Buffer.from(token.replace('k8s-aws-v1.', ''), 'base64url').toString();
    return [...this.aws.identities].find(([, { accessKeyId }]) => address.includes(accessKeyId))?.[0] ?? 'cli';
  }

  /** The node's workflow record, as of the last watch event. */
  recordOf({ uid }: { uid: string }): any {
    return this.records.get(uid);
  }

  busy(name: string): Worker[] {
    return this.stack.workers.filter((worker) => worker.function === name && worker.busy);
  }

  async leaseHolder(): Promise<string | undefined> {
    const { holderIdentity, renewTime, leaseDurationSeconds } = (await this.lab.api.find(LEASE))?.spec ?? {};
    return Date.now() < Date.parse(renewTime) + leaseDurationSeconds * 1000 ? holderIdentity : undefined;
  }

  /** Kills the function's running invocations. Their Lease is ended too, to spare the wait, unless told otherwise. */
  async kill(name: string, { waitOutLease = false } = {}): Promise<void> {
    const resume = name === 'step' ? this.stack.pause('steps') : undefined;
    await Promise.all(this.busy(name).map((worker) => worker.kill()));
    await this.proxy.settled();
    if (name === 'step' && !waitOutLease) await this.expireLease();
    resume?.();
  }

  async stop(): Promise<void> {
    this.watch.stop();
    await this.cloud.stop().finally(() => this.proxy.stop());
  }

  private async open(): Promise<Rig> {
    const { aws, lab, proxy } = this;
    aws.attach({ url: proxy.url, caPem: lab.caPem });
    for (const operation of AWS_WRITES) this.intercept(operation);
    proxy.onWrite = (request, status) => {
      const { token, isWatch, ...write } = request;
      if (write.namespace === HOME || write.resource === 'events') return;
      this.writes.push({ ...write, status, at: Date.now(), caller: this.callerOf(request) });
    };
    this.watch = await lab.api.watch(pathOf('ConfigMap', HOME), ({ type, object }) => {
      if (!object.metadata.name.startsWith('wf-')) return;
      const record = JSON.parse(object.data['record.json']);
      if (type === 'DELETED') this.records.delete(record.node.uid);
      else this.records.set(record.node.uid, record);
    });
    return this;
  }

  private intercept(name: string): void {
    const { aws } = this;
    const operation = aws.sqs.operations[name] ?? aws.scaling.operations[name];
    const run = async (input: unknown): Promise<unknown> => {
      // A call is logged just before it is run.
      const meddling = this.awsRule?.(aws.calls.at(-1)?.caller ?? '', name);
      if (await meddling?.before?.()) throw new Error('The call was lost.');
      const output = await operation.run(input);
      if (await meddling?.after?.()) throw new Error('The reply was lost.');
      return output;
    };
    aws.serve({ [name]: { ...operation, run } });
  }

  /** Only if it is the step function's and no invocation is left that could hold it. */
  private async expireLease(): Promise<void> {
    const lease = await this.lab.api.find(LEASE);
    if (!lease?.spec.holderIdentity?.startsWith(this.stack.output.functions.step) || this.busy('step').length > 0)
      return;
    const { resourceVersion } = lease.metadata;
    const patch = { metadata: { resourceVersion }, spec: { renewTime: '2020-01-01T00:00:00.000000Z' } };
    await this.lab.api.request('PATCH', LEASE, patch, 'application/merge-patch+json');
  }
}
