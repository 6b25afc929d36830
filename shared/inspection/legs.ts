/** Reads the planner's fates as forecasts: where each pod's way ends if its replacement finds room. */
import { allowedAt, describeStanding } from '../budgets/arithmetic.js';
import { controllerOf } from '../objects/owners.js';
import type { Pod } from '../objects/types.js';
import { diagnose } from '../planner/diagnosis.js';
import { type Front, isServing, type Leaver } from '../planner/front.js';
import type { Pass } from '../planner/pass.js';
import { userBudgetsOver } from '../planner/profile.js';
import type { ReasonCode } from '../reasons/catalogue.js';
import { type Verdict, verdict } from '../reasons/verdict.js';

/** Best first. `moves`: no capacity is lost. `gap`: the pod goes before a replacement serves. */
export const OUTCOMES = ['moves', 'gap', 'unknown', 'blocked'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Judgement {
  outcome: Outcome;
  reason: Verdict;
  /** Under a deadline: the pod stays until the last moment. */
  atCutOff?: boolean;
}

export interface Leg extends Judgement {
  pod: Pod;
  /** When the replacement needs its place. `regardless`: the pod goes whether there is one or not. */
  place?: 'beside' | 'after' | 'regardless';
}

const BY_BUDGET: ReasonCode[] = ['awaiting-budget', 'budget-unsatisfiable', 'budgets-overlap', 'budget-uncomputable'];

export function legsOf(pass: Pass, front: Front): Leg[] {
  const trouble = diagnose(pass, { ...front, shares: [] });
  const doubt = trouble?.code === 'replacement-not-ready' ? trouble : undefined;
  return front.leavers
    .filter(({ stopping }) => !stopping)
    .map((leaver) => {
      const leg = leaver.wanted ? surging(pass, leaver, doubt) : notSurging(pass, leaver);
      return { ...underDeadline(leaver, leg), pod: leaver.pod };
    });
}

export function worstOf<T extends { outcome: Outcome; atCutOff?: boolean }>(judgements: T[]): T | undefined {
  const rank = ({ outcome, atCutOff }: T): number => OUTCOMES.indexOf(outcome) * 2 + Number(atCutOff ?? false);
  return judgements.toSorted((a, b) => rank(b) - rank(a))[0];
}

type Way = Omit<Leg, 'pod'>;

function surging(pass: Pass, leaver: Leaver, doubt: Verdict | undefined): Way {
  const { front } = leaver.share;
  const obstacle = leaver.restraint?.verdict ?? front.impasse ?? budgetWait(pass, leaver, front.extra);
  if (obstacle) return { outcome: 'blocked', reason: obstacle, place: 'beside' };
  if (!doubt) return { outcome: 'moves', reason: front.choice.why, place: 'beside' };
  const reason = verdict('cannot-tell', `A replacement may fail as well. ${doubt.message}`);
  return { outcome: 'unknown', reason, place: 'beside' };
}

function notSurging(pass: Pass, leaver: Leaver): Way {
  const { fate, restraint, share, pod } = leaver;
  const { why } = share.front.choice;
  if (restraint?.verdict.code === 'awaiting-job') {
    const isEvicted = (restraint.until ?? 0) < (share.departure.timeoutAt ?? 0) || leaver.cutOffAt !== undefined;
    const sequel = isEvicted ? 'It is evicted unless it finishes in time.' : 'The drain is stuck unless it finishes.';
    const reason = verdict('awaiting-job', `${restraint.verdict.message} ${sequel}`);
    return { outcome: isEvicted ? 'gap' : 'unknown', reason, atCutOff: leaver.cutOffAt !== undefined };
  }
  if (fate?.verdict.code === 'stopping')
    return { outcome: 'unknown', reason: verdict('cannot-tell', `${fate.verdict.message} The drain waits for that.`) };
  if (fate && !fate.clear && fate.verdict.code !== 'planning') return { outcome: 'blocked', reason: fate.verdict };
  if (!isServing(leaver)) {
    const reason = verdict('evicting', `${pod.metadata.name} serves nobody, so it needs no replacement first.`);
    return { outcome: 'moves', reason, place: why.code === 'not-replaced' ? undefined : 'regardless' };
  }
  const wait = budgetWait(pass, leaver, 0);
  if (!wait) return { outcome: 'gap', reason: why, place: fate?.clear ? undefined : 'after' };
  const { owner } = share.front.profile;
  const hasOperator = owner.kind === 'Unknown' || (owner.object && controllerOf(owner.object));
  if (!hasOperator) return { outcome: 'blocked', reason: wait };
  const reason = verdict('cannot-tell', `${wait.message} Its operator may make room once the node is cordoned.`);
  return { outcome: 'unknown', reason };
}

/** The planner checks budgets as if every pod were healthy, and then waits for those that are not. */
function budgetWait(pass: Pass, leaver: Leaver, extra: number): Verdict | undefined {
  const raise = leaver.share.front.choice.method === 'replicas' ? extra : 0;
  const gain = extra + Number(!isServing(leaver));
  const budget = userBudgetsOver(pass, leaver.pod).find(
    ({ spec, status }) =>
      allowedAt(spec, (status?.currentHealthy ?? 0) + gain, (status?.expectedPods ?? 0) + raise) < 1,
  );
  return budget && verdict('awaiting-budget', `The ${describeStanding(budget)}.`);
}

/** At its cut-off a pod goes whatever holds it, unless that is a budget and the policy forbids deleting. */
function underDeadline({ cutOffAt, share }: Leaver, way: Way): Way {
  if (cutOffAt === undefined || way.outcome !== 'blocked') return way;
  if (BY_BUDGET.includes(way.reason.code) && !share.departure.policy.drain.deleteAtCutOff) return way;
  return { ...way, outcome: way.place ? 'moves' : 'gap', place: way.place ?? 'regardless', atCutOff: true };
}
