import { admitsUnready } from '../budgets/arithmetic.js';
import { CORDON_TAINT } from '../objects/nodes.js';
import { isHandedOver, isReady } from '../objects/pods.js';
import { tolerates } from '../objects/tolerations.js';
import type { Pod } from '../objects/types.js';
import type { Verdict } from '../reasons/verdict.js';
import { isRouted } from '../rollouts/state.js';
import type { Move, Step } from '../workflows/record.js';
import { type Restraint, skipsBudgets } from '../workloads/restraints.js';
import type { Departure } from './departure.js';
import type { Choice } from './method.js';
import type { Pass } from './pass.js';
import type { Profile } from './profile.js';

/** Where one pod stands in this pass. */
export interface Fate {
  step: Step;
  verdict: Verdict;
  until?: number;
  /** No waiting will help. */
  blocked?: boolean;
  /** Its workload can spare it. The order on its node and its budget still have a say. */
  clear?: boolean;
}

/** A pod that has to leave a node. */
export interface Leaver {
  pod: Pod;
  share: Share;
  stopping: boolean;
  cutOffAt: number | undefined;
  /** Its cut-off has come, or its machine is gone. */
  due: boolean;
  /** It is a replacement that tolerated the cordon. */
  returned: boolean;
  restraint: Restraint | undefined;
  /** A replacement should be running for it. */
  wanted?: boolean;
  fate?: Fate;
}

/** One workflow's part of a front. */
export interface Share {
  departure: Departure;
  front: Front;
  /** A copy of the workflow's row, which this pass updates. */
  move: Move;
  leavers: Leaver[];
}

/** A group that has pods on leaving nodes. However many workflows meet it, it gets one surge. */
export interface Front {
  profile: Profile;
  /** Each departure with the group's pods on its node, most urgent first. Not every one has to move them. */
  present: Map<Departure, Pod[]>;
  shares: Share[];
  /** Those of all shares: most urgent first, and on one node those whose replacement was started first. */
  leavers: Leaver[];
  /** In mid-rollout: the fronts of all the Deployment's ReplicaSets, this one included. */
  peers?: Front[];
  choice: Choice;
  /** Replacements that should be running now. */
  extra: number;
  /** Of those, how many presurge's own evictions leave for another drainer that a budget would let through. */
  spare?: number;
  /** Why no surge is started although one is wanted. */
  impasse?: Verdict;
  /** A count or guard of the workload has yet to be put back. */
  restoring?: boolean;
  /** What `prepareShrink` has answered in this pass, so that it acts only once. */
  isReadyToShrink?: boolean;
}

export function laneOf({ profile }: Front): string {
  return profile.workload.uid;
}

export function activeMembers(pass: Pass, { members }: Profile): Pod[] {
  return members.filter((pod) => !pass.isStopping(pod));
}

export function ownedMembers(pass: Pass, profile: Profile): Pod[] {
  return activeMembers(pass, profile).filter((pod) => !isHandedOver(pod));
}

/** The controller has pods to remove, or is about to: a lower count or a hand-back has yet to take effect. */
export function isOversized(pass: Pass, profile: Profile): boolean {
  const size = profile.owner.set?.spec.replicas ?? 1;
  return size > profile.count + profile.raisedBy || ownedMembers(pass, profile).length > size;
}

export function podsOnDeadNodes({ present }: Front): Set<Pod> {
  const dead = new Set<Pod>();
  for (const [{ isDead }, pods] of present) if (isDead) for (const pod of pods) dead.add(pod);
  return dead;
}

export function isSurging(pass: Pass, profile: Profile): boolean {
  return profile.raisedBy > 0 || activeMembers(pass, profile).some(isHandedOver);
}

/** A pod that is about to be removed stays handed over: taking it back would cost its replacement. */
export function isToHandBack({ pod, wanted, stopping, due, fate, share }: Leaver): boolean {
  const isKept = wanted || stopping || due || fate?.clear || share.departure.mode === 'observing';
  return isHandedOver(pod) && !isKept;
}

/** How many pods the ReplicaSet can lose: Argo drops its routes the moment it has no available pod of its own. */
export function spareOf(pass: Pass, { profile }: Front): number {
  if (profile.owner.kind !== 'Rollout' || !isRouted(profile.owner.object)) return Number.POSITIVE_INFINITY;
  const available = profile.owner.set.status?.availableReplicas ?? 0;
  return Math.min(available, ownedMembers(pass, profile).filter(isReady).length) - 1;
}

export function toleratesCordon(pod: Pod): boolean {
  return tolerates(pod.spec.tolerations, CORDON_TAINT);
}

export function isServing({ pod, share }: Leaver): boolean {
  return isReady(pod) && !share.departure.isDead;
}

/** It serves nobody and its budget will let it go, so it needs no replacement first. */
export function leavesFreely(pass: Pass, leaver: Leaver): boolean {
  const { pod } = leaver;
  return !isServing(leaver) && (skipsBudgets(pod) || pass.inventory.budgetsOver(pod).every(admitsUnready));
}

/** A planned wait lasts the surge timeout, or half the time left. It starts over whenever a pod leaves. */
export function waitLimit({ departure, front, move }: Share, since: number): number {
  const start = Math.max(since, move.progress[0], departure.clockStart);
  const left = (departure.timeoutAt ?? Number.POSITIVE_INFINITY) - start;
  return Math.round(start + Math.min(front.profile.settings.surgeTimeout, left / 2));
}
