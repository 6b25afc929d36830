import { isGuard } from '../budgets/arithmetic.js';
import { GUARD_LABEL, GUARD_NAME_PREFIX } from '../contract/names.js';
import type { Need } from '../objects/inventory.js';
import { isReady } from '../objects/pods.js';
import { remembered } from '../objects/remembered.js';
import type { Budget } from '../objects/types.js';
import { isActive } from '../workflows/notice.js';
import { isOpen } from '../workflows/state.js';
import type { Guard } from './actions.js';
import type { Departure } from './departure.js';
import { activeMembers, type Front, laneOf } from './front.js';
import type { Pass } from './pass.js';
import { warmUpOf } from './profile.js';
import { dependablePods, floorOf } from './surplus.js';
import { isBreather } from './upgrade.js';

const GUARDS: Need = { kind: 'PodDisruptionBudget', selector: GUARD_LABEL };

/** Sets a temporary budget wherever another drainer could evict ahead of a surge, and lifts every other. Returns whether all that are wanted stand. */
export function planGuards(pass: Pass, fronts: Front[], isAllRead: boolean): boolean {
  const standing = new Map(
    pass.inventory
      .all('PodDisruptionBudget')
      .filter(isGuard)
      .map((budget) => [`${budget.metadata.namespace}/${budget.metadata.name}`, budget]),
  );
  for (const front of fronts) {
    const key = `${front.profile.namespace}/${guardNameOf(front)}`;
    const object = standing.get(key);
    standing.delete(key);
    const guard = guardFor(pass, front);
    if (guard && guard.minAvailable !== object?.spec.minAvailable)
      pass.act(laneOf(front), { type: 'set-guard', guard, object });
    if (guard || !object) continue;
    front.restoring = true;
    if (isAllRead || mustStandAside(pass, front)) pass.act(laneOf(front), { type: 'lift-guard', object });
  }
  const isUnread = pass.lacks(GUARDS);
  pass.hasStrays ||= isUnread || standing.size > 0;
  const orphans = isUnread || !isAllRead ? [] : standing.values();
  for (const object of orphans) pass.act(object.metadata.uid, { type: 'lift-guard', object });
  return !pass.actions.some(
    (each) => each.type === 'set-guard' && !each.object && !pass.refusalOf(each.type, each.guard.owner.uid),
  );
}

export function standingGuardOf(pass: Pass, front: Front): Budget | undefined {
  return pass.inventory.named('PodDisruptionBudget', front.profile.namespace, guardNameOf(front));
}

/** False while the guard has yet to require the pods that the controller is to remove. */
export function isGuardTight(pass: Pass, front: Front): boolean {
  const standing = standingGuardOf(pass, front);
  const guard = standing && needlessPods(pass, front) > 0 ? guardFor(pass, front) : undefined;
  if (!guard || pass.denialOf('set-guard', guard.owner.uid)) return true;
  return Number(standing?.spec.minAvailable) >= guard.minAvailable;
}

function needlessPods(pass: Pass, { profile, extra }: Front): number {
  return Math.max(0, activeMembers(pass, profile).length - profile.count - extra);
}

/**
 * A budget counts a pod from the moment it is Ready, which may be before it serves. Those yet to start are required
 * too, since the guard could not follow in time, but only while that holds up no eviction of presurge's own.
 */
function warmingPods(pass: Pass, front: Front, floor: number): number {
  const { profile, extra } = front;
  if (!profile.members.some((pod) => warmUpOf(profile, pod) > 0)) return 0;
  const dependable = dependablePods(pass, front);
  const others = activeMembers(pass, profile).filter((pod) => !dependable.has(pod));
  return dependable.size > floor ? others.filter(isReady).length : Math.max(others.length, extra);
}

function guardFor(pass: Pass, front: Front): Guard | undefined {
  const { profile, choice, present } = front;
  const { owner, namespace, controller, policy } = profile;
  if (!policy.guards.enabled || !owner.set || choice.method === 'evict' || mustStandAside(pass, front))
    return undefined;
  const isThreatened = [...present].some(
    ([departure, pods]) => expectsDrainerFor(departure, front) && pods.some((pod) => !pass.isStopping(pod)),
  );
  const floor = floorOf(pass, front);
  if (!isThreatened || floor < 1) return undefined;
  const minAvailable = floor + Math.max(needlessPods(pass, front), warmingPods(pass, front, floor));
  return { namespace, name: guardNameOf(front), owner: controller, selector: owner.set.spec.selector, minAvailable };
}

function expectsDrainerFor(departure: Departure, { shares }: Front): boolean {
  if (!departure.intent?.expectsDrainer) return false;
  return (
    (departure.mode === 'guarding' && departure.intent.upgrade !== undefined) ||
    (departure.mode === 'moving' && shares.some((share) => share.departure === departure))
  );
}

/** Two budgets refuse every eviction, and so does a guard at a cut-off or over a pod that is blocked. */
function mustStandAside(pass: Pass, front: Front): boolean {
  return (
    front.profile.budgets.length > 0 ||
    isHoldFutile(pass, front) ||
    front.leavers.some(
      ({ due, stopping, fate, share }) => !stopping && (due || (fate?.blocked && share.departure.mode === 'moving')),
    )
  );
}

/** Holding another drainer back for a surge that may never come would only make it fail. */
export function isHoldFutile(pass: Pass, { profile, shares, present }: Front): boolean {
  const { capacityWait } = profile.policy.guards;
  const abandoned = nodesGivenUp(pass);
  return (
    shares.some(({ move }) => move.gaveUp || (move.pendingSince && pass.reached(move.pendingSince + capacityWait))) ||
    [...present.keys()].some((departure) => isBreather(pass, departure)) ||
    (abandoned.size > 0 && profile.members.some(({ spec }) => abandoned.has(spec.nodeName ?? '')))
  );
}

/** Old nodes whose workflow is stuck: presurge will start nothing for their pods. */
const nodesGivenUp = remembered((pass: Pass): Set<string> => {
  const stuck = pass.snapshot.workflows.filter((workflow) => !isOpen(workflow) && workflow.status.state === 'stuck');
  const upgrading = stuck.filter(({ request }) =>
    request.notices.some((notice) => notice.upgrade && isActive(notice, pass.now)),
  );
  return new Set(upgrading.map(({ node }) => node.name));
});

function guardNameOf({ profile }: Front): string {
  return GUARD_NAME_PREFIX + profile.controller.uid;
}
