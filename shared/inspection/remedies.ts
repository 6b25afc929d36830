/** The change that clears a finding. The catalogue's remedies speak to a workflow that is stuck, and none is yet. */
import { EDIT_POLICY } from '../contract/names.js';
import { formatSelector } from '../objects/selector-text.js';
import type { Profile } from '../planner/profile.js';
import type { ReasonCode } from '../reasons/catalogue.js';
import { remedyFor, type Verdict } from '../reasons/verdict.js';
import { LOCAL_VOLUMES, localVolumesOf } from '../reclaim/autoscaler.js';

const BEFOREHAND: Partial<Record<ReasonCode, string>> = {
  'do-not-evict': 'Remove the annotation, or drain with `--force`.',
  'awaiting-job': 'Wait for it to finish, or raise `presurge/job-timeout` and the time limit of the drain.',
  'unknown-controller': 'Run more than one pod, under a budget.',
  'not-replaced': 'Put the pod under a Deployment if it has to keep running.',
  'policy-invalid': `Correct it with \`${EDIT_POLICY}\`.`,
};

const CHANGES: Partial<Record<ReasonCode, (profile: Profile) => string | undefined>> = {
  'recreate-strategy': (profile) => patch(profile, { spec: { strategy: { type: 'RollingUpdate' } } }),
  'stateful-set': (profile) => `kubectl ${targetOf('annotate', profile)} presurge/method=replicas`,
  'baseline-lost': (profile) => `kubectl ${targetOf('scale', profile)} --replicas=COUNT`,
  'below-minimum': belowMinimum,
  unguarded: budgetFor,
  'no-readiness-gate': ({ namespace }) =>
    `kubectl label namespace ${namespace} elbv2.k8s.aws/pod-readiness-gate-inject=enabled`,
  'local-storage': freeVolumes,
};

export function remedyBefore(reason: Verdict): string | undefined {
  return BEFOREHAND[reason.code] ?? remedyFor(reason)?.replace(/[,;] then replay\.$/, '.');
}

/** A command for this very workload, where the remedy is one. */
export function changeFor({ code }: Verdict, profile: Profile): string | undefined {
  return CHANGES[code]?.(profile);
}

function targetOf(verb: string, { namespace, workload }: Profile): string {
  return `-n ${namespace} ${verb} ${shellWord(`${workload.kind.toLowerCase()}/${workload.name}`)}`;
}

/** An owner reference is free text. */
function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

function patch(profile: Profile, body: object): string {
  return `kubectl ${targetOf('patch', profile)} --type=merge -p '${JSON.stringify(body)}'`;
}

function belowMinimum(profile: Profile): string | undefined {
  const { owner, settings, count, scaler, role } = profile;
  const { minPods = 0 } = settings;
  if (owner.kind === 'Rollout' && role === 'canary') {
    return patch(profile, { spec: { strategy: { canary: { minPodsPerReplicaSet: minPods } } } });
  }
  if (!owner.set || scaler) return undefined;
  // A workload that cannot surge needs one pod to spare.
  const replicas = Math.max(count, minPods + Number(profile.forbidden !== undefined));
  return `kubectl ${targetOf('scale', profile)} --replicas=${replicas}`;
}

function budgetFor({ owner, namespace, count, budgets }: Profile): string | undefined {
  if (!owner.set || owner.kind === 'Rollout' || budgets.length > 0) return undefined;
  const selector = formatSelector(owner.object.spec.selector);
  // Only a Deployment can meet a budget that follows its count.
  const limit = owner.kind === 'Deployment' ? '--max-unavailable=0' : `--min-available=${count}`;
  return `kubectl -n ${namespace} create pdb ${owner.object.metadata.name} --selector=${shellWord(selector)} ${limit}`;
}

function freeVolumes(profile: Profile): string | undefined {
  const volumes = [...new Set(profile.members.flatMap(localVolumesOf))].join(',');
  if (profile.owner.kind === 'Pod')
    return `kubectl ${targetOf('annotate', profile)} --overwrite ${LOCAL_VOLUMES}=${volumes}`;
  if (!profile.owner.set) return `annotate its pods ${LOCAL_VOLUMES}: "${volumes}"`;
  return patch(profile, { spec: { template: { metadata: { annotations: { [LOCAL_VOLUMES]: volumes } } } } });
}
