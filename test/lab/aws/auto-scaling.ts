import { randomUUID } from 'node:crypto';
import { arn } from './account.js';
import { AwsError, type Operations, page } from './protocol.js';

export type Transition = 'terminate' | 'launch';

export const TRANSITIONS: Record<Transition, string> = {
  terminate: 'autoscaling:EC2_INSTANCE_TERMINATING',
  launch: 'autoscaling:EC2_INSTANCE_LAUNCHING',
};

export interface Instance {
  id: string;
  state: string;
  templateVersion: string;
}

export interface Hook {
  name: string;
  transition: Transition;
  heartbeatSeconds: number;
}

export interface Group {
  name: string;
  tags: Record<string, string>;
  templateVersion: string;
  /** Describe the launch template under MixedInstancesPolicy. */
  mixed: boolean;
  instances: Instance[];
  hooks: Hook[];
}

/** One hook holding one instance. It can be passed as it is to `hookEvent`. */
export interface LifecycleAction extends Hook {
  group: string;
  instanceId: string;
  token: string;
  heartbeats: number;
  /** CONTINUE or ABANDON once completed, TIMEOUT once its heartbeats stopped. */
  result?: string;
  endedAt?: number;
}

const LAUNCH_TEMPLATE_ID = 'lt-0a1b2c3d4e5f60001';
const groupArn = (name: string): string =>
  arn('autoscaling', `autoScalingGroup:6513270e-269e-4d37-b2a7-4de452e6b438:autoScalingGroupName/${name}`);

export class AutoScaling {
  readonly groups = new Map<string, Group>();
  readonly actions: LifecycleAction[] = [];
  pageSize = 100;
  /** Called when the last hook lets go of an instance; by then a terminating one has left its group. */
  onRelease?: (instanceId: string, transition: Transition) => void;
  private readonly timers = new Map<LifecycleAction, NodeJS.Timeout>();

  readonly operations: Operations = {
    'autoscaling:DescribeAutoScalingGroups': { run: (input) => this.describeGroups(input) },
    'autoscaling:DescribeLifecycleHooks': { run: (input) => this.describeHooks(input.AutoScalingGroupName) },
    'autoscaling:RecordLifecycleActionHeartbeat': {
      resource: (input) => groupArn(input.AutoScalingGroupName),
      run: (input) => {
        const action = this.active(input);
        action.heartbeats++;
        this.timers.get(action)?.refresh();
      },
    },
    'autoscaling:CompleteLifecycleAction': {
      resource: (input) => groupArn(input.AutoScalingGroupName),
      run: (input) => this.end(this.active(input), input.LifecycleActionResult),
    },
  };

  /** Finds or makes the group, and applies `changes`. */
  group(name: string, changes: Partial<Group> = {}): Group {
    const group = this.groups.get(name) ?? {
      name,
      tags: {},
      templateVersion: '1',
      mixed: false,
      instances: [],
      hooks: [],
    };
    this.groups.set(name, Object.assign(group, changes));
    return group;
  }

  /** In service, on the group's present launch template version. */
  addInstance(groupName: string, id: string, changes: Partial<Instance> = {}): Instance {
    const group = this.group(groupName);
    const instance = { id, state: 'InService', templateVersion: group.templateVersion, ...changes };
    group.instances.push(instance);
    return instance;
  }

  removeInstance(id: string): void {
    for (const group of this.groups.values()) group.instances = group.instances.filter((other) => other.id !== id);
  }

  addHook(groupName: string, name: string, transition: Transition = 'terminate', heartbeatSeconds = 300): void {
    this.group(groupName).hooks.push({ name, transition, heartbeatSeconds });
  }

  /** Holds the instance under each of its group's hooks for that transition. No event is sent. */
  begin(instanceId: string, transition: Transition = 'terminate'): LifecycleAction[] {
    const { group, instance } = this.find(instanceId) ?? {};
    if (!group || !instance) throw new Error(`${instanceId} is in no Auto Scaling group: call addInstance first.`);
    instance.state = transition === 'terminate' ? 'Terminating:Wait' : 'Pending:Wait';
    const actions = group.hooks
      .filter((hook) => hook.transition === transition)
      .map((hook) => ({ ...hook, group: group.name, instanceId, token: randomUUID(), heartbeats: 0 }));
    for (const action of actions) {
      this.actions.push(action);
      this.timers.set(action, setTimeout(() => this.end(action, 'TIMEOUT'), action.heartbeatSeconds * 1000).unref());
    }
    this.releaseIfFree(instanceId, transition);
    return actions;
  }

  stop(): void {
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  private find(instanceId: string): { group: Group; instance: Instance } | undefined {
    return [...this.groups.values()]
      .flatMap((group) => group.instances.map((instance) => ({ group, instance })))
      .find(({ instance }) => instance.id === instanceId);
  }

  private active({ AutoScalingGroupName, LifecycleHookName, LifecycleActionToken, InstanceId }: any): LifecycleAction {
    this.existing(AutoScalingGroupName);
    const action = this.actions.find(
      ({ result, group, name, token, instanceId }) =>
        !result &&
        group === AutoScalingGroupName &&
        name === LifecycleHookName &&
        (LifecycleActionToken ? token === LifecycleActionToken : instanceId === InstanceId),
    );
    if (action) return action;
    const key = LifecycleActionToken ? `token ${LifecycleActionToken}` : `instance ID ${InstanceId}`;
    throw new AwsError('ValidationError', `No active Lifecycle Action found with ${key}`);
  }

  private end(action: LifecycleAction, result: string): void {
    clearTimeout(this.timers.get(action));
    Object.assign(action, { result, endedAt: Date.now() });
    this.releaseIfFree(action.instanceId, action.transition);
  }

  private releaseIfFree(instanceId: string, transition: Transition): void {
    if (this.actions.some((action) => action.instanceId === instanceId && !action.result)) return;
    if (transition === 'terminate') this.removeInstance(instanceId);
    else Object.assign(this.find(instanceId)?.instance ?? {}, { state: 'InService' });
    this.onRelease?.(instanceId, transition);
  }

  private existing(name: string): Group {
    const group = this.groups.get(name);
    if (group) return group;
    throw new AwsError('ValidationError', `Group ${name} not found`);
  }

  private describeHooks(name: string): unknown {
    const LifecycleHooks = this.existing(name).hooks.map((hook) => ({
      AutoScalingGroupName: name,
      LifecycleHookName: hook.name,
      LifecycleTransition: TRANSITIONS[hook.transition],
      HeartbeatTimeout: Math.ceil(hook.heartbeatSeconds),
      GlobalTimeout: Math.min(Math.ceil(hook.heartbeatSeconds) * 100, 48 * 3600),
      DefaultResult: 'CONTINUE',
    }));
    return { LifecycleHooks };
  }

  private describeGroups({ AutoScalingGroupNames: names, Filters = [], MaxRecords = 50, NextToken }: any): unknown {
    const matches = [...this.groups.values()].filter(
      ({ name, tags }) =>
        (!names || names.includes(name)) &&
        Filters.every(({ Name, Values }) =>
          Name === 'tag-key' ? Values.some((key) => key in tags) : Values.includes(tags[Name.replace(/^tag:/, '')]),
        ),
    );
    const { items, next } = page(matches, Math.min(Number(MaxRecords), this.pageSize), NextToken);
    return { AutoScalingGroups: items.map(wireForm), NextToken: next };
  }
}

function wireForm(group: Group): unknown {
  const template = (Version: string) => ({ LaunchTemplateId: LAUNCH_TEMPLATE_ID, Version });
  const wanted = template(group.templateVersion);
  return {
    AutoScalingGroupName: group.name,
    AutoScalingGroupARN: groupArn(group.name),
    ...(group.mixed
      ? { MixedInstancesPolicy: { LaunchTemplate: { LaunchTemplateSpecification: wanted } } }
      : { LaunchTemplate: wanted }),
    Tags: Object.entries(group.tags).map(([Key, Value]) => ({ Key, Value })),
    Instances: group.instances.map(({ id, state, templateVersion }) => ({
      InstanceId: id,
      LifecycleState: state,
      LaunchTemplate: template(templateVersion),
    })),
  };
}
