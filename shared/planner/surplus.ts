import { isHandedOver, isReady } from '../objects/pods.js';
import type { Pod } from '../objects/types.js';
import { shortfallOf } from './demand.js';
import { activeMembers, type Front, leaversOf, ownedMembers } from './front.js';
import type { Pass } from './pass.js';
import { dependableAt } from './profile.js';

/** The pods that serve now and will go on serving after this pass's own writes. */
export function dependablePods(pass: Pass, front: Front): Set<Pod> {
  const doomed = leaversOf(front).filter(
    ({ due, returned, wanted, pod }) => due || returned || (isHandedOver(pod) && !wanted),
  );
  const onDeadNodes = [...front.present].flatMap(([{ isDead }, pods]) => (isDead ? pods : []));
  const excluded = new Set([...doomed.map(({ pod }) => pod), ...onDeadNodes]);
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
  return Math.min(dependable.size - handedOver, size) + handedOver - floorOf(pass, front) - shortfallOf(front);
}
