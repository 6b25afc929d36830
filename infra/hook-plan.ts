import { Names, Token } from 'aws-cdk-lib/core';
import { InputError } from '../shared/contract/errors.js';
import { EKS_HOOKS } from '../shared/contract/stack.js';
import type { GroupOrName, PresurgeProps } from './props.js';

export type Transition = 'terminate' | 'launch';

export interface OwnHook {
  /** A construct id that does not change when groups are added or reordered. */
  id: string;
  group: string;
  name: string;
  transition: Transition;
}

export interface HookPlan {
  ownHooks: OwnHook[];
  /** The names of all hooks to answer, own and adopted, and of the groups that carry them. */
  hooks: string[];
  groups: string[];
  hooksByGroup: number[][];
}

/** What is left for names in an event pattern, which may have 2,048 characters. */
const MAX_NAME_CHARACTERS = 1800;

export function planHooks(cluster: string, props: PresurgeProps): HookPlan {
  const ownHooks = planOwnHooks(cluster, props);
  const adopted = (props.adoptedHooks ?? []).map(({ group, name }) => ({
    group: groupName(group),
    name: adoptedName(name),
  }));
  const all = [...ownHooks, ...adopted];
  const hooks = [...new Set(all.map((hook) => hook.name))];
  const groups = [...new Set(all.map((hook) => hook.group))];
  const characters = JSON.stringify([hooks, groups]).length;
  if (characters > MAX_NAME_CHARACTERS) {
    throw new InputError(
      `The names of ${groups.length} Auto Scaling groups and their hooks take ${characters} characters, and one ` +
        `EventBridge rule has room for ${MAX_NAME_CHARACTERS}. List fewer groups; managed node groups need no hook.`,
    );
  }
  const hooksOn = (group: string): number[] =>
    all.filter((hook) => hook.group === group).map(({ name }) => hooks.indexOf(name));
  return { ownHooks, hooks, groups, hooksByGroup: groups.map(hooksOn) };
}

function planOwnHooks(cluster: string, { autoScalingGroups = [], launchHook }: PresurgeProps): OwnHook[] {
  if (launchHook && autoScalingGroups.length === 0) {
    throw new InputError('launchHook is true, but there is no group to put it on. Set autoScalingGroups too.');
  }
  const transitions: Transition[] = launchHook ? ['terminate', 'launch'] : ['terminate'];
  const ids = new Map(autoScalingGroups.map((group, index) => [groupName(group), groupId(group, index)]));
  return [...ids].flatMap(([group, id]) =>
    transitions.map((transition) => ({
      id: `${transition}-${id}`,
      group,
      name: `presurge-${transition}-${cluster}`,
      transition,
    })),
  );
}

function groupId(group: GroupOrName, index: number): string {
  const name = groupName(group);
  if (!Token.isUnresolved(name)) return name;
  return typeof group === 'string' ? `${index}` : Names.uniqueId(group);
}

function groupName(group: GroupOrName): string {
  const name = typeof group === 'string' ? group : group?.autoScalingGroupRef?.autoScalingGroupName;
  // IAM would read *, ? and $ as a pattern, and allow more groups than this one.
  if (name && (Token.isUnresolved(name) || /^[^:*?$]{1,255}$/.test(name))) return name;
  throw new InputError(
    `${JSON.stringify(String(group))} is not an Auto Scaling group's name. ` +
      'Give the group, or its exact name: no ARN, and none of : * ? $.',
  );
}

function adoptedName(name: string): string {
  if (EKS_HOOKS.includes(name)) {
    throw new InputError(
      `The hook ${name} belongs to EKS, and completing it would cut EKS's own drain short. ` +
        'Remove it from adoptedHooks, and list its group in autoScalingGroups if you want a hook there.',
    );
  }
  if (name && (Token.isUnresolved(name) || /^[\w/-]{1,255}$/.test(name))) return name;
  throw new InputError(
    `${JSON.stringify(name)} in adoptedHooks is not a hook's name. ` +
      '"aws autoscaling describe-lifecycle-hooks" shows the names.',
  );
}
