import { isHandedOver, staysHandedOver } from '../objects/pods.js';
import { type Front, isToHandBack, laneOf, ownedMembers, spareOf } from './front.js';
import type { Pass } from './pass.js';
import { prepareShrink } from './shrink.js';

/** Hands over the pods of the next wave, and hands back those whose replacement is no longer wanted. */
export function planHandovers(pass: Pass, front: Front, mayStart: boolean): void {
  const leavers = front.leavers;
  for (const { pod } of leavers.filter(isToHandBack))
    if (prepareShrink(pass, front)) pass.act(laneOf(front), { type: 'hand-back', object: pod });
  if (front.choice.method !== 'handover' || !mayStart || isShrinking(pass, front)) return;
  const underway = front.profile.members.filter(staysHandedOver).length;
  const room = Math.max(0, Math.min(front.extra - underway, spareOf(pass, front)));
  for (const { pod } of leavers.filter(({ wanted, pod }) => wanted && !isHandedOver(pod)).slice(0, room)) {
    pass.act(laneOf(front), { type: 'hand-over', object: pod, to: front.profile.workload });
  }
}

/**
 * A controller that is removing pods may take the one that seems to stand in for a pod handed over meanwhile. If it
 * takes the handed-over pod itself, it never hears of that, and starts nothing for five minutes.
 */
function isShrinking(pass: Pass, { profile, leavers, isReadyToShrink }: Front): boolean {
  const size = profile.owner.set?.spec.replicas ?? 1;
  const handsBack = leavers.some((each) => isToHandBack(each) && !pass.denialOf('hand-back', each.pod.metadata.uid));
  const isAbove = size > profile.count + profile.raisedBy || ownedMembers(pass, profile).length > size;
  return isAbove || (handsBack && isReadyToShrink === true);
}
