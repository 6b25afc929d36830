import { isHandedOver, isReady, staysHandedOver } from '../objects/pods.js';
import { isRouted } from '../rollouts/state.js';
import { type Front, isToHandBack, laneOf, ownedMembers } from './front.js';
import type { Pass } from './pass.js';
import { prepareShrink } from './shrink.js';

/** Hands over the pods of the next wave, and hands back those whose replacement is no longer wanted. */
export function planHandovers(pass: Pass, front: Front, mayStart: boolean): void {
  const leavers = front.leavers;
  for (const { pod } of leavers.filter(isToHandBack))
    if (prepareShrink(pass, front)) pass.act(laneOf(front), { type: 'hand-back', object: pod });
  if (front.choice.method !== 'handover' || !mayStart) return;
  const underway = front.profile.members.filter(staysHandedOver).length;
  const room = Math.max(0, Math.min(front.extra - underway, spareOf(pass, front)));
  for (const { pod } of leavers.filter(({ wanted, pod }) => wanted && !isHandedOver(pod)).slice(0, room)) {
    pass.act(laneOf(front), { type: 'hand-over', object: pod, to: front.profile.workload });
  }
}

/** Argo drops a ReplicaSet's routes the moment it has no available pod of its own. */
function spareOf(pass: Pass, { profile }: Front): number {
  if (profile.owner.kind !== 'Rollout' || !isRouted(profile.owner.object)) return Number.POSITIVE_INFINITY;
  const available = profile.owner.set.status?.availableReplicas ?? 0;
  return Math.min(available, ownedMembers(pass, profile).filter(isReady).length) - 1;
}
