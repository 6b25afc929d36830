import { EKS_HOOKS, type StackOutput } from '../contract/stack.js';
import { plural } from '../reasons/verdict.js';
import { fault, problemsOr, type Result, warning } from './finding.js';

/** `found` has the hooks' names for each of the stack's and the cluster's groups that exists. */
export function judgeHooks({ hooks, groups, hooksByGroup }: StackOutput, found: Map<string, string[]>): Result[] {
  const missing = groups.flatMap((group, place) => {
    const present = found.get(group);
    if (!present)
      return fault(`The group ${group} does not exist.`, 'Correct autoScalingGroups or adoptedHooks, and deploy.');
    return hooks
      .filter((hook, index) => hooksByGroup[place]?.includes(index) && !present.includes(hook))
      .map((hook) =>
        fault(
          `The hook ${hook} is not on the group ${group}, so its instances do not wait for presurge.`,
          'Create it, or correct adoptedHooks and deploy. `aws autoscaling describe-lifecycle-hooks` shows the names.',
        ),
      );
  });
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
  return problemsOr(summary, [...missing, ...unserved]);
}
