import { isHandedOver, isReady, isTerminating } from '../objects/pods.js';
import { isRouted } from '../rollouts/state.js';
import { type Front, type Leaver, laneOf, ownedMembers } from './front.js';
import { isGuardReadyForShrink } from './guards.js';
import type { Pass } from './pass.js';

/** Hands over the pods of the next wave, and hands back those whose replacement is no longer wanted. */
export function planHandovers(pass: Pass, front: Front, mayStart: boolean): void {
  const leavers = front.leavers;
  const unwanted = isGuardReadyForShrink(pass, front) ? leavers.filter(isToHandBack) : [];
  for (const { pod } of unwanted) pass.act(laneOf(front), { type: 'hand-back', object: pod });
  if (front.choice.method !== 'handover' || !mayStart) return;
  // An eviction whose answer was lost may not have happened, so only the pod itself can say that it is going.
  const underway = front.profile.members.filter((pod) => isHandedOver(pod) && !isTerminating(pod)).length;
  const room = Math.max(0, Math.min(front.extra - underway, spareOf(pass, front)));
  for (const { pod } of leavers.filter(({ wanted, pod }) => wanted && !isHandedOver(pod)).slice(0, room)) {
    pass.act(laneOf(front), { type: 'hand-over', object: pod, to: front.profile.workload });
  }
}

/** A pod that is about to be removed stays handed over: taking it back would cost its replacement. */
function isToHandBack({ pod, wanted, stopping, due, fate, share }: Leaver): boolean {
  const isKept = wanted || stopping || due || fate?.clear || share.departure.mode === 'observing';
  return isHandedOver(pod) && !isKept;
}

/** Argo drops a ReplicaSet's routes the moment it has no available pod of its own. */
function spareOf(pass: Pass, { profile }: Front): number {
  if (profile.owner.kind !== 'Rollout' || !isRouted(profile.owner.object)) return Number.POSITIVE_INFINITY;
  const available = profile.owner.set.status?.availableReplicas ?? 0;
  return Math.min(available, ownedMembers(pass, profile).filter(isReady).length) - 1;
}
