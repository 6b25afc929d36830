import { isHandedOver, staysHandedOver } from '../objects/pods.js';
import { type Front, isOversized, isToHandBack, laneOf, spareOf } from './front.js';
import type { Pass } from './pass.js';
import { prepareShrink } from './shrink.js';

/** Hands over the pods of the next wave, and hands back those whose replacement is no longer wanted. */
export function planHandovers(pass: Pass, front: Front, mayStart: boolean): void {
  const { leavers, profile } = front;
  const handedBack = leavers.some(isToHandBack) && prepareShrink(pass, front) ? leavers.filter(isToHandBack) : [];
  for (const { pod } of handedBack) pass.act(laneOf(front), { type: 'hand-back', object: pod });
  if (front.choice.method !== 'handover' || !mayStart) return;
  // A controller that is removing pods may take the one that seems to stand in for a pod handed over meanwhile. If it
  // takes the handed-over pod itself, it never hears of that, and starts nothing for five minutes.
  if (isOversized(pass, profile) || handedBack.some(({ pod }) => !pass.denialOf('hand-back', pod.metadata.uid))) return;
  const underway = profile.members.filter(staysHandedOver).length;
  const room = Math.max(0, Math.min(front.extra - underway, spareOf(pass, front)));
  for (const { pod } of leavers.filter(({ wanted, pod }) => wanted && !isHandedOver(pod)).slice(0, room)) {
    pass.act(laneOf(front), { type: 'hand-over', object: pod, to: profile.workload });
  }
}
