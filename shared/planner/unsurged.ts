/** The fate of a pod that gets no replacement first. */

import { allowedWhenWhole, describeRule } from '../budgets/arithmetic.js';
import { resolveAmount } from '../objects/amounts.js';
import { controllerOf } from '../objects/owners.js';
import { plural, type Verdict, verdict } from '../reasons/verdict.js';
import { isOnItsWayOut, standsInForStable } from '../rollouts/retirement.js';
import { isUrgent } from './departure.js';
import { type Fate, type Front, isServing, type Leaver, type Share } from './front.js';
import { blocked, clear, type Ledger, waiting } from './ledger.js';
import type { Pass } from './pass.js';
import { userBudgetsOver } from './profile.js';

const REPLACEMENT_MS = 60_000;

export function cannotSurge(pass: Pass, leaver: Leaver, ledger: Ledger): Fate {
  const { front, departure } = leaver.share;
  const { profile, choice } = front;
  const { owner } = profile;
  if (choice.impossible && owner.kind === 'Rollout' && isOnItsWayOut(owner.object, owner.set))
    return waiting(pass, leaver, verdict('stopping', `Argo is about to remove ${leaver.pod.metadata.name}.`));
  if (choice.impossible || departure.intent?.response !== 'drain') return blocked(leaver, 'plan', choice.why);
  const refusal = budgetThatNeverAllows(pass, leaver);
  if (refusal) return blocked(leaver, 'plan', refusal);
  if (owner.kind === 'Rollout' && isServing(leaver) && standsInForStable(owner.object, owner.set))
    return waiting(
      pass,
      leaver,
      verdict('awaiting-siblings', 'The aborted version serves until the stable one is whole.'),
    );
  if (choice.why.code === 'not-replaced' || !isServing(leaver)) return clear(leaver);
  const count = wholeCount(pass, leaver.share);
  const { minPods = 0, maxUnavailable } = profile.settings;
  if (count <= minPods && !isUrgent(departure)) {
    return blocked(
      leaver,
      'plan',
      verdict('below-minimum', `One eviction would leave fewer than ${plural(minPods, 'pod')}.`),
    );
  }
  const others = ledger.dependable.size - (ledger.dependable.has(leaver.pod) ? 1 : 0) + servingElsewhere(front);
  const keep = Math.max(count - resolveAmount(maxUnavailable, count, 'up'), isUrgent(departure) ? 0 : minPods);
  if (others < keep)
    return waiting(pass, leaver, verdict('awaiting-siblings', `${others} of its ${count} pods would be left serving.`));
  const homeless = lackOfPlace(pass, leaver, ledger);
  if (homeless) return homeless;
  ledger.dependable.delete(leaver.pod);
  return clear(leaver);
}

function wholeCount(pass: Pass, share: Share): number {
  const { owner, midRollout, count } = share.front.profile;
  if (!owner.set) return presumedCount(pass, share);
  return midRollout ? (owner.object.spec.replicas ?? 1) : count;
}

/** In mid-rollout the other ReplicaSets' pods count too. Only a status shows them, and it lags while any pod leaves. */
function servingElsewhere(front: Front): number {
  const { owner, midRollout } = front.profile;
  if (!midRollout || owner.kind !== 'Deployment') return 0;
  const isLeaving = ({ stopping, fate, share }: Leaver): boolean =>
    stopping || (share.front !== front && fate?.clear === true);
  if (front.peers?.some(({ leavers }) => leavers.some(isLeaving))) return 0;
  return Math.max(0, (owner.object.status?.availableReplicas ?? 0) - (owner.set.status?.availableReplicas ?? 0));
}

/** An unknown controller may never replace a pod, so after a while the pods that it has are taken for its count. */
function presumedCount(pass: Pass, { front, move }: Share): number {
  const { members } = front.profile;
  const isAtRest = !members.some((pod) => pass.isStopping(pod)) && pass.reached(move.progress[0] + REPLACEMENT_MS);
  return isAtRest ? members.length : move.count;
}

/** An operator may answer the cordon, or the refused eviction, by making room, so its pods are tried all the same. */
function budgetThatNeverAllows(pass: Pass, { pod, share }: Leaver): Verdict | undefined {
  const { owner, count } = share.front.profile;
  if (owner.kind === 'Unknown' || (owner.object && controllerOf(owner.object))) return undefined;
  const budget = userBudgetsOver(pass, pod).find((each) => allowedWhenWhole(each, count) === 0);
  const why = share.front.choice.why.message;
  return (
    budget &&
    verdict('budget-unsatisfiable', `The ${describeRule(budget)} allows no eviction of ${pod.metadata.name}. ${why}`)
  );
}

function lackOfPlace(pass: Pass, leaver: Leaver, ledger: Ledger): Fate | undefined {
  const { pod } = leaver;
  const fit = ledger.trial()?.place(pod, { overlap: false });
  if (!fit) return { step: 'plan', verdict: verdict('planning') };
  if (fit.fits === 'no')
    return waiting(
      pass,
      leaver,
      verdict('no-capacity', `${pod.metadata.name} would have nowhere to go: ${fit.detail}`),
    );
  if (fit.fits === 'unknown' || fit.node !== pod.spec.nodeName) return undefined;
  return blocked(leaver, 'plan', verdict('tolerates-cordon', `${pod.metadata.name} would come back to the same node.`));
}
