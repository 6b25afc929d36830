/** What the state of the cluster means. */
import { EDIT_POLICY, HOME_NAMESPACE } from '../contract/names.js';
import { isInLine, type Manifest } from '../install/manifest.js';
import { formatDuration } from '../objects/durations.js';
import type { Pod } from '../objects/types.js';
import type { Brakes } from '../policy/brakes.js';
import type { Policy } from '../policy/policy.js';
import { plural } from '../reasons/verdict.js';
import { isStalled } from '../workflows/pace.js';
import type { Workflow } from '../workflows/record.js';
import { isOpen, stateOf } from '../workflows/state.js';
import { fault, problemsOr, type Result, some, warning } from './finding.js';

export interface Installed {
  wanted: Manifest;
  stored: Record<string, unknown> | undefined;
}

export interface SweepState {
  /** Undefined if no stack has ever swept. */
  ageMs: number | undefined;
  isFresh: boolean;
  /** The functions got their rights so lately that no sweep need have run yet. */
  isJustInstalled: boolean;
  hasStack: boolean;
}

const NAME_LABEL = 'app.kubernetes.io/name';
const TERMINATION_HANDLER = 'aws-node-termination-handler';
export const DRAINER_SELECTOR = `${NAME_LABEL} in (${TERMINATION_HANDLER},karpenter)`;

export function judgeInstalled(objects: Installed[]): Result[] {
  const nameOf = ({ wanted }: Installed): string => `${wanted.kind} ${wanted.metadata.name}`;
  const missing = objects.filter(({ stored }) => !stored).map(nameOf);
  const changed = objects.filter(({ wanted, stored }) => stored && !isInLine(wanted, stored)).map(nameOf);
  return problemsOr(`${plural(objects.length, 'object')}, as this release installs them.`, [
    missing.length > 0 && fault(`Missing: ${some(missing, 2)}.`, 'presurge install'),
    changed.length > 0 &&
      fault(
        `Edited, or from another release: ${some(changed, 2)}.`,
        'Run `presurge install`. It leaves fields that others added: if this stays, delete the object first.',
      ),
  ]);
}

export function judgePolicy({ policy, policyError, pausedBy }: Brakes & { policy: Policy }): Result[] {
  return problemsOr('Valid, in enforce mode.', [
    policyError !== undefined && fault(policyError, EDIT_POLICY),
    policy.mode === 'observe' &&
      warning('In observe mode: presurge changes nothing, even under a deadline.', EDIT_POLICY),
    pausedBy !== undefined && warning(`Planned work is paused by ${pausedBy}.`, 'presurge resume'),
  ]);
}

export function judgeSweep({ ageMs, isFresh, isJustInstalled, hasStack }: SweepState): Result[] {
  const message =
    ageMs === undefined
      ? 'No stack has swept this cluster.'
      : `The last sweep was ${formatDuration(Math.max(1, Math.round(ageMs / 1000)) * 1000)} ago.`;
  if (isFresh) return [{ status: 'ok', message }];
  if (!hasStack && ageMs === undefined)
    return [warning(`${message} Nothing answers AWS's notices.`, 'npx cdk deploy -c cluster=NAME')];
  if (isJustInstalled) return [warning(`${message} The install is new.`, 'Run this again in two minutes.')];
  const fix = hasStack
    ? "Fix the faults above, or else read the sweep's errors in the logs."
    : 'presurge doctor --stack NAME';
  return [fault(`${message} One should run each minute.`, fix)];
}

/** `pods` are those that `DRAINER_SELECTOR` finds, with their environment. */
export function judgeDrainers(pods: Pod[]): Result[] {
  const handler = pods.find(({ metadata }) => metadata.labels?.[NAME_LABEL] === TERMINATION_HANDLER);
  const karpenter = pods.find(hasInterruptionQueue);
  return problemsOr('No Node Termination Handler, and no Karpenter with an interruption queue.', [
    handler &&
      warning(
        `Node Termination Handler runs in ${handler.metadata.namespace}, and evicts without waiting for a replacement.`,
        'Uninstall it, or turn off the signals that presurge answers.',
      ),
    karpenter &&
      warning(
        `Karpenter in ${karpenter.metadata.namespace} has an interruption queue, and can evict before a guard stands.`,
        'Give a budget to the workloads that `presurge audit` names, or clear settings.interruptionQueue.',
      ),
  ]);
}

function hasInterruptionQueue({ spec }: Pod): boolean {
  return spec.containers.some(
    ({ env = [], args = [] }) =>
      env.some(({ name, value, valueFrom }) => name === 'INTERRUPTION_QUEUE' && (value || valueFrom)) ||
      args.some((arg) => /^--?interruption-queue($|=.)/.test(arg)),
  );
}

export function judgeWorkflows(
  { workflows, unreadable }: { workflows: Workflow[]; unreadable: string[] },
  isLeaseHeld: boolean,
  now: number,
): Result[] {
  const named = (matches: (workflow: Workflow) => boolean): string[] =>
    workflows.filter(matches).map(({ id, node }) => `${id} (${node.name})`);
  const stuck = named((workflow) => stateOf(workflow) === 'stuck');
  const stalled = named((workflow) => isStalled(workflow, isLeaseHeld, now));
  return problemsOr(`${workflows.filter(isOpen).length} open, and none stuck or stalled.`, [
    stuck.length > 0 &&
      fault(
        `Stuck: ${some(stuck)}.`,
        '`presurge status` gives the remedy. Then `presurge replay ID` or `presurge abort ID`.',
      ),
    stalled.length > 0 && fault(`Open, and driven by nothing: ${some(stalled)}.`, 'presurge replay --all'),
    ...unreadable.map((problem) =>
      fault(problem, `Use the release that wrote it, or delete it from ${HOME_NAMESPACE}.`),
    ),
  ]);
}
