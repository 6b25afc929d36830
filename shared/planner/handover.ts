import { createdAt, isHandedOver, isTerminating, staysHandedOver } from '../objects/pods.js';
import { isUrgent } from './departure.js';
import {
  activeMembers,
  type Front,
  isOversized,
  isToHandBack,
  type Leaver,
  laneOf,
  ownedMembers,
  spareOf,
} from './front.js';
import type { Pass } from './pass.js';
import type { Profile } from './profile.js';
import { prepareShrink } from './shrink.js';

/** Hands over the pods of the next wave, and hands back those whose replacement is no longer wanted. */
export function planHandovers(pass: Pass, front: Front, mayStart: boolean): void {
  const { leavers, profile } = front;
  const handedBack = leavers.some(isToHandBack) && prepareShrink(pass, front) ? leavers.filter(isToHandBack) : [];
  const unnoticed = leavers.filter((leaver) => isLeavingUnnoticed(pass, leaver));
  for (const { pod } of [...handedBack, ...unnoticed]) pass.act(laneOf(front), { type: 'hand-back', object: pod });
  if (front.choice.method !== 'handover' || !mayStart) return;
  // A controller that is removing pods may take the one that seems to stand in for a pod handed over meanwhile. If it
  // takes the handed-over pod itself, it never hears of that, and starts nothing for five minutes.
  if (isOversized(pass, profile) || handedBack.some(({ pod }) => !pass.denialOf('hand-back', pod.metadata.uid))) return;
  // A deadline does not wait for a hand-back that has been put off.
  const putOff = front.shares.some(({ departure }) => isUrgent(departure)) ? leavers.filter(isToHandBack).length : 0;
  const underway = profile.members.filter(staysHandedOver).length - putOff;
  const room = Math.max(0, Math.min(front.extra - underway, spareOf(pass, front)));
  const unseenFrom = unseenSince(pass, profile);
  const next = leavers.filter(({ wanted, pod }) => wanted && !isHandedOver(pod) && createdAt(pod) < unseenFrom);
  for (const { pod } of next.slice(0, room)) {
    pass.act(laneOf(front), { type: 'hand-over', object: pod, to: profile.workload });
  }
}

/**
 * From when on the controller may have made pods that it has yet to see. If it first sees one under another owner,
 * it goes on waiting for it, and starts nothing for five minutes.
 */
function unseenSince(pass: Pass, profile: Profile): number {
  const owned = ownedMembers(pass, profile);
  const seen = profile.owner.set?.status?.replicas ?? owned.length;
  if (seen >= owned.length) return Number.POSITIVE_INFINITY;
  return owned.map(createdAt).sort((a, b) => a - b)[seen] ?? Number.POSITIVE_INFINITY;
}

/**
 * A controller that learns of a handover and the pod's deletion in one event, as after an API server restart, takes it
 * for another owner's pod and starts no replacement. Handing the pod back as it stops is what wakes the controller.
 */
export function isLeavingUnnoticed(pass: Pass, { pod, share }: Leaver): boolean {
  if (!isHandedOver(pod) || !isTerminating(pod) || share.departure.mode === 'observing') return false;
  const { profile } = share.front;
  const isShort = activeMembers(pass, profile).length < (profile.owner.set?.spec.replicas ?? 0);
  return isShort && !pass.denialOf('hand-back', pod.metadata.uid);
}
