import { valueAt } from '../objects/owners.js';
import { isHandedOver, isReady } from '../objects/pods.js';
import type { KubeObject, Pod } from '../objects/types.js';
import { shortfallOf } from './demand.js';
import { activeMembers, type Front, ownedMembers, podsOnDeadNodes } from './front.js';
import type { Pass } from './pass.js';
import { dependableAt } from './profile.js';

/** The pods that serve now and will go on serving after this pass's own writes. */
export function dependablePods(pass: Pass, front: Front): Set<Pod> {
  const doomed = front.leavers.filter(
    ({ due, returned, wanted, pod }) => due || returned || (isHandedOver(pod) && !wanted),
  );
  const excluded = podsOnDeadNodes(front);
  for (const { pod } of doomed) excluded.add(pod);
  const { profile } = front;
  return new Set(
    activeMembers(pass, profile).filter((pod) => !excluded.has(pod) && pass.reached(dependableAt(profile, pod))),
  );
}

/** The serving pods that the group must keep: its count, less those that were ailing before presurge came. */
export function floorOf(pass: Pass, { profile, shares }: Front): number {
  const owned = ownedMembers(pass, profile);
  // With more pods than it should have, the controller is about to remove the ailing ones.
  if (owned.length > profile.count + profile.raisedBy) return profile.count;
  const ailing = new Set(shares.flatMap(({ move }) => move.ailing));
  return profile.count - owned.filter((pod) => ailing.has(pod.metadata.uid) && !isReady(pod)).length;
}

/** How many dependable pods can go. Those that a falling count will take are not counted. */
export function surplusOf(pass: Pass, front: Front, dependable: Set<Pod>): number {
  const { profile, choice, extra } = front;
  const isHeld = choice.method === 'replicas' && profile.knobs.every(({ hold }) => hold !== 'lost');
  const raise = isHeld ? Math.min(extra, profile.raisedBy) : 0;
  const size = Math.min(profile.owner.set?.spec.replicas ?? 1, profile.count + raise);
  const handedOver = [...dependable].filter(isHandedOver).length;
  return (
    Math.min(dependable.size - handedOver, size, vouchedFor(pass, profile)) +
    handedOver -
    floorOf(pass, front) -
    shortfallOf(front)
  );
}

/**
 * A controller that has yet to act on a lower count, even one that was raised again since, is about to remove a pod.
 * If it has not seen a handover either, that is one it should have kept. Once it has, the watch may still show that
 * pod, so its own status has to agree.
 */
export function vouchedFor(pass: Pass, profile: Front['profile']): number {
  const { owner, knobs, count, raisedBy } = profile;
  if (!owner.set) return Number.POSITIVE_INFINITY;
  const { spec, status } = owner.set;
  const size = spec.replicas ?? 1;
  if (!isCaughtUp(owner.set) || size > count + raisedBy || (status?.replicas ?? 0) > size) return 0;
  if (knobs.every(({ hold }) => hold === 'pending')) return Number.POSITIVE_INFINITY;
  if (!isCaughtUp(owner.object)) return 0;
  const { uid, generation = 0 } = owner.object.metadata;
  const isWrittenOnce = knobs.every(({ knob }) => knob.target.uid !== uid || generation <= (knob.generation ?? 0) + 1);
  if (isWrittenOnce) return Number.POSITIVE_INFINITY;
  return ownedMembers(pass, profile).length <= size ? (status?.readyReplicas ?? 0) : 0;
}

/** A Rollout gives its observed generation as a string. */
function isCaughtUp(object: KubeObject): boolean {
  return Number(valueAt(object, ['status', 'observedGeneration'])) === object.metadata.generation;
}
