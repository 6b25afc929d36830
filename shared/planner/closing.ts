/**
 * No guard may overlap a user's budget. But one that follows the count has no room while a raised count's new pods
 * are starting, so in an upgrade the raise is the guard.
 */
import { followsCount, raiseThatCloses } from '../budgets/arithmetic.js';
import type { ReasonCode } from '../reasons/catalogue.js';
import { verdict } from '../reasons/verdict.js';
import type { Move } from '../workflows/record.js';
import type { Front } from './front.js';
import { isHoldFutile } from './guards.js';
import { type Choice, chooseMethod } from './method.js';
import type { Pass } from './pass.js';
import { waveOf } from './profile.js';
import { isExposed } from './standby.js';

const NOT_STARTING: ReasonCode[] = ['old-pod-in-the-way', 'replacement-not-ready'];

/** Zero where no budget needs closing, or where that would take more than `maxSurge`. */
export function closingRaiseOf(front: Front): number {
  const { profile, present } = front;
  const { budgets, count, raisedBy, policy } = profile;
  const isInUpgrade = [...present.keys()].some(({ intent }) => intent?.upgrade);
  if (!isInUpgrade || !policy.guards.enabled || !budgets.every(followsCount) || !isExposed(front)) return 0;
  const limit = Math.min(waveOf(profile, false), count);
  const raises = budgets.map((budget) => raiseThatCloses(budget, count, raisedBy, limit) ?? 0);
  return raises.includes(0) ? 0 : Math.max(...raises);
}

/** A budget that opens again lets only some pods go at a time, so it cannot wait as long as a guard can. */
export function closingChoice(pass: Pass, front: Front, wave: number, refused: Move['refused']): Choice {
  const { profile, shares } = front;
  const isStalled = shares.some(
    ({ move }) =>
      NOT_STARTING.includes(move.verdict.code) && pass.reached(move.waitingSince + profile.policy.guards.capacityWait),
  );
  if (!isStalled && !isHoldFutile(pass, front)) return chooseMethod(profile, wave, refused, true);
  const opened = chooseMethod(profile, wave, { replicas: verdict('budget-form'), ...refused });
  return opened.method === 'handover' ? opened : chooseMethod(profile, wave, refused);
}
