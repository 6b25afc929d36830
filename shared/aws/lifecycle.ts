import {
  AutoScalingClient,
  CompleteLifecycleActionCommand,
  DescribeLifecycleHooksCommand,
  RecordLifecycleActionHeartbeatCommand,
  type RecordLifecycleActionHeartbeatCommandInput,
} from '@aws-sdk/client-auto-scaling';
import type { HookAction, LifecycleHook } from '../notices/signal.js';
import { clientConfig } from './client-config.js';
import { calling } from './fault.js';
import { describeGroups } from './scaling-groups.js';

/** `gone`: the action has timed out, or was completed before. */
export type HookOutcome = 'ok' | 'gone';

export interface HookSettings {
  name: string;
  transition: HookAction['kind'];
  heartbeatSeconds: number;
  globalSeconds: number;
}

export interface WaitingInstance {
  group: string;
  instanceId: string;
  transition: HookAction['kind'];
  /** It waits to enter a warm pool or to be removed from one, rather than to start or stop serving. */
  warmPool: boolean;
}

const WAITS = new Map<string | undefined, Pick<WaitingInstance, 'transition' | 'warmPool'>>([
  ['Terminating:Wait', { transition: 'terminate-hook', warmPool: false }],
  ['Pending:Wait', { transition: 'launch-hook', warmPool: false }],
  ['Warmed:Terminating:Wait', { transition: 'terminate-hook', warmPool: true }],
  ['Warmed:Pending:Wait', { transition: 'launch-hook', warmPool: true }],
]);

export class Lifecycle {
  private readonly client: AutoScalingClient;

  constructor(region?: string) {
    this.client = new AutoScalingClient(clientConfig(region));
  }

  heartbeat(hook: LifecycleHook, instanceId: string): Promise<HookOutcome> {
    const command = new RecordLifecycleActionHeartbeatCommand(actionOf(hook, instanceId));
    return calling('autoscaling:RecordLifecycleActionHeartbeat', `${instanceId} in ${hook.group}`, () =>
      outcomeOf(this.client.send(command)),
    );
  }

  /** Always with CONTINUE: ABANDON ends the instance all the same, and cuts other hooks short. */
  complete(hook: LifecycleHook, instanceId: string): Promise<HookOutcome> {
    const input = { ...actionOf(hook, instanceId), LifecycleActionResult: 'CONTINUE' };
    return calling('autoscaling:CompleteLifecycleAction', `${instanceId} in ${hook.group}`, () =>
      outcomeOf(this.client.send(new CompleteLifecycleActionCommand(input))),
    );
  }

  async hooksOf(group: string): Promise<HookSettings[]> {
    const { LifecycleHooks = [] } = await calling('autoscaling:DescribeLifecycleHooks', `group ${group}`, () =>
      this.client.send(new DescribeLifecycleHooksCommand({ AutoScalingGroupName: group })),
    );
    return LifecycleHooks.map((hook) => ({
      name: hook.LifecycleHookName ?? '',
      transition: hook.LifecycleTransition === 'autoscaling:EC2_INSTANCE_LAUNCHING' ? 'launch-hook' : 'terminate-hook',
      heartbeatSeconds: hook.HeartbeatTimeout ?? 0,
      globalSeconds: hook.GlobalTimeout ?? 0,
    }));
  }

  async waiting(groups: string[]): Promise<WaitingInstance[]> {
    // To Auto Scaling, no names means every group in the account.
    if (groups.length === 0) return [];
    const found = await describeGroups(this.client, groups.join(', '), { AutoScalingGroupNames: groups });
    return found.flatMap(({ AutoScalingGroupName: group = '', Instances = [] }) =>
      Instances.flatMap(({ InstanceId: instanceId = '', LifecycleState }) => {
        const wait = WAITS.get(LifecycleState);
        return wait ? [{ group, instanceId, ...wait }] : [];
      }),
    );
  }
}

function actionOf(hook: LifecycleHook, instanceId: string): RecordLifecycleActionHeartbeatCommandInput {
  return {
    AutoScalingGroupName: hook.group,
    LifecycleHookName: hook.name,
    LifecycleActionToken: hook.token,
    InstanceId: instanceId,
  };
}

async function outcomeOf(call: Promise<unknown>): Promise<HookOutcome> {
  try {
    await call;
    return 'ok';
  } catch (error) {
    const { name, message } = error as Error;
    if (name === 'ValidationError' && message.startsWith('No active Lifecycle Action')) return 'gone';
    throw error;
  }
}
