import type { StackOutput } from '../contract/stack.js';
import { plural } from '../reasons/verdict.js';
import { fault, problemsOr, type Result, warning } from './finding.js';

/** EKS puts these on a managed node group, and completes them itself. */
export const EKS_HOOKS = ['Terminate-LC-Hook', 'Launch-LC-Hook'];

/** `found` has the hooks' names for each of the stack's and the cluster's groups that exists. */
export function judgeHooks({ hooks, groups }: StackOutput, found: Map<string, string[]>): Result[] {
  const present = new Set(groups.flatMap((group) => found.get(group) ?? []));
  const missing = hooks
    .filter((hook) => !present.has(hook))
    .map((hook) =>
      fault(
        `The hook ${hook} is on none of the stack's groups, so their instances go undrained.`,
        'Create it, or correct adoptedHooks and deploy. `aws autoscaling describe-lifecycle-hooks` shows the names.',
      ),
    );
  const bare = groups
    .filter((group) => !found.get(group)?.some((hook) => hooks.includes(hook)))
    .map((group) =>
      found.has(group)
        ? missing.length === 0 && fault(`The group ${group} has none of the stack's hooks.`, 'Put its hook back.')
        : fault(`The group ${group} does not exist.`, 'Correct autoScalingGroups or adoptedHooks, and deploy.'),
    );
  const unserved = [...found].flatMap(([group, names]) =>
    names
      .filter((hook) => !EKS_HOOKS.includes(hook) && !(groups.includes(group) && hooks.includes(hook)))
      .map((hook) =>
        warning(
          `presurge does not serve the hook ${hook} on ${group}. If nothing else does, each instance waits out its timeout.`,
          'Add it to adoptedHooks, or delete it.',
        ),
      ),
  );
  const summary = `${plural(hooks.length, 'hook')} served, and none left waiting, on ${plural(found.size, 'group')}.`;
  return problemsOr(summary, [...missing, ...bare, ...unserved]);
}
