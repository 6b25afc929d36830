import { isHandedOver, staysHandedOver } from '../objects/pods.js';
import { type Front, isToHandBack, laneOf, spareOf } from './front.js';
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
