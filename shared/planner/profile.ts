import { isGuard } from '../budgets/arithmetic.js';
import { resolveAmount } from '../objects/amounts.js';
import { readySince } from '../objects/pods.js';
import type { Budget, Pod } from '../objects/types.js';
import type { Policy, WorkloadSettings } from '../policy/policy.js';
import { settingsFor } from '../policy/settings.js';
import type { Verdict } from '../reasons/verdict.js';
import { type Knobs, knobsOf, sizesAt } from '../rollouts/sizing.js';
import { roleOf } from '../rollouts/state.js';
import { type KnobState, knobStatesOf } from '../surge/knobs.js';
import type { Surge } from '../surge/record.js';
import { type Scaler, scalerOf } from '../workloads/count-owner.js';
import type { Group, Scalable } from '../workloads/group.js';
import { hasLoadBalancerGate, type TargetType, targetTypesOf } from '../workloads/load-balancers.js';
import { overlapObstacle, ownMaxSurge } from '../workloads/overlap.js';
import type { Pass } from './pass.js';

/** A group with all that the cluster and the policy say about it, whichever nodes are leaving. */
export interface Profile extends Group {
  policy: Policy;
  settings: WorkloadSettings;
  /** Annotations that were ignored or capped. */
  problems: string[];
  role?: string;
  /** The size without presurge's surge, and what the surge adds to it now. */
  count: number;
  raisedBy: number;
  surge: Surge | undefined;
  knobs: KnobState[];
  scaler: Scaler | undefined;
  midRollout: boolean;
  /** It is one of very many that leave under a deadline. */
  isInStorm?: boolean;
  /** Why no extra pod may be started. */
  forbidden: Verdict | undefined;
  /** The user's budgets over any of the pods. */
  budgets: Budget[];
  targetTypes: Set<TargetType>;
  /** A load balancer sends traffic to the pods' own addresses. A gate on any of them shows that too. */
  hasIpTargets: boolean;
}

const REVISION = 'deployment.kubernetes.io/revision';

export function profileOf(pass: Pass, group: Group, policy: Policy, surge: Surge | undefined): Profile {
  const { inventory } = pass;
  const { owner, members, namespace, workload } = group;
  const knobs = knobStatesOf(inventory, surge, pass.snapshot.memory.written);
  const midRollout = isMidRollout(group);
  const size = owner.set ? sizeOf(owner, knobs, midRollout) : { count: members.length, raisedBy: 0 };
  const [sample] = members;
  const annotations = [sample?.metadata.annotations, owner.object?.metadata.annotations];
  const subject = { namespace, labels: sample?.metadata.labels, annotations, count: totalOf(group, knobs, size.count) };
  const { settings, problems } = settingsFor(policy, subject);
  const targetTypes = sample ? targetTypesOf(inventory, sample) : new Set<TargetType>();
  const ownSettings = (): WorkloadSettings =>
    settingsFor({ ...policy, workloads: { ...policy.workloads, method: 'auto', maxSurge: undefined } }, subject)
      .settings;
  return {
    namespace,
    controller: group.controller,
    hashLabel: group.hashLabel,
    owner,
    workload,
    members,
    count: size.count,
    raisedBy: size.raisedBy,
    policy,
    settings,
    problems,
    surge,
    knobs,
    midRollout,
    role: owner.kind === 'Rollout' ? roleOf(owner.object, owner.set) : undefined,
    scaler: owner.set && scalerOf(inventory, owner.kind, namespace, workload.name),
    forbidden: overlapObstacle(inventory, group, settings, ownSettings),
    budgets: budgetsOverAny(pass, members),
    targetTypes,
    hasIpTargets: targetTypes.has('ip') || members.some(hasLoadBalancerGate),
  };
}

export function userBudgetsOver(pass: Pass, pod: Pod): Budget[] {
  return pass.inventory.budgetsOver(pod).filter((budget) => !isGuard(budget));
}

function budgetsOverAny(pass: Pass, pods: Pod[]): Budget[] {
  const budgets = new Set<Budget>();
  for (const pod of pods) for (const budget of pass.inventory.budgetsOver(pod)) budgets.add(budget);
  return [...budgets].filter((budget) => !isGuard(budget));
}

/** The workload's count and floor as they were before the surge. A field that someone else took is theirs. */
export function baselineOf({ kind, object }: Scalable, knobs: KnobState[]): Knobs {
  const baseline: Knobs = kind === 'Rollout' ? knobsOf(object) : { replicas: object.spec.replicas ?? 1 };
  for (const { knob, hold } of knobs) {
    if (hold === 'lost') continue;
    if (knob.field === 'replicas') baseline.replicas = knob.baseline ?? 1;
    if (knob.field === 'minPods') baseline.minPods = knob.baseline ?? undefined;
  }
  return baseline;
}

/** How many extra pods the workload may have at a time. */
export function waveOf(profile: Profile, urgent: boolean): number {
  const amount = profile.settings.maxSurge ?? (urgent ? undefined : ownMaxSurge(profile.owner));
  if (amount === undefined) return Number.POSITIVE_INFINITY;
  return Math.max(1, resolveAmount(amount, totalOf(profile, profile.knobs, profile.count), 'up'));
}

/** When the pod counts as serving: Ready and past `minReadySeconds`. */
export function availableAt(group: Group, pod: Pod): number | undefined {
  const since = readySince(pod);
  return since === undefined ? undefined : since + minReadyOf(group);
}

function minReadyOf({ owner }: Group): number {
  return (owner.set?.spec.minReadySeconds ?? 0) * 1000;
}

/** When the pod can be relied on to take an old one's traffic. */
export function dependableAt(profile: Profile, pod: Pod): number | undefined {
  const since = readySince(pod);
  if (since === undefined) return undefined;
  const wait = warmUpOf(profile, pod);
  // The Ready condition's time is cut to whole seconds.
  return wait > 0 ? since + wait + 1000 : 0;
}

/** From Ready until the pod can be relied on. */
export function warmUpOf(profile: Profile, pod: Pod): number {
  return minReadyOf(profile) + settleTimeOf(profile, pod);
}

/** Without a gate, Ready says nothing of the load balancer. */
function settleTimeOf({ settings, policy, hasIpTargets }: Profile, pod: Pod): number {
  return settings.settle ?? (hasIpTargets && !hasLoadBalancerGate(pod) ? policy.drain.settleWithoutGate : 0);
}

function totalOf({ owner }: Group, knobs: KnobState[], count: number): number {
  return owner.set ? baselineOf(owner, knobs).replicas : count;
}

/** While a change travels from the workload to its ReplicaSet the two disagree, and the larger count is the safe one. */
function sizeOf(owner: Scalable, knobs: KnobState[], midRollout: boolean): Pick<Profile, 'count' | 'raisedBy'> {
  const present = owner.set.spec.replicas ?? 1;
  if (midRollout) return { count: present, raisedBy: 0 };
  const baseline = baselineOf(owner, knobs);
  if (owner.kind !== 'Rollout') {
    const raisedBy = Math.max(0, (owner.object.spec.replicas ?? 1) - baseline.replicas);
    return { count: baseline.replicas, raisedBy };
  }
  if (knobs.length === 0) return { count: present, raisedBy: 0 };
  const sizeAt = (at: Knobs): number => sizesAt(owner.object, [owner.set], at).get(owner.set.metadata.uid) ?? present;
  const raisedBy = Math.max(0, sizeAt(knobsOf(owner.object)) - sizeAt(baseline));
  return { count: Math.max(sizeAt(baseline), present - raisedBy), raisedBy };
}

function isMidRollout({ owner }: Group): boolean {
  if (owner.kind !== 'Deployment') return false;
  const { metadata, status } = owner.object;
  const isOldSet = metadata.annotations?.[REVISION] !== owner.set.metadata.annotations?.[REVISION];
  return isOldSet || (status?.updatedReplicas ?? 0) < (status?.replicas ?? 0);
}
