import { describeRule, extraNeeded, followsCount } from '../budgets/arithmetic.js';
import { refersTo } from '../objects/kinds.js';
import { isOurField } from '../objects/owners.js';
import { isHandedOver, staysHandedOver } from '../objects/pods.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { findRaise, type Raise } from '../rollouts/raise.js';
import { isRouted } from '../rollouts/state.js';
import type { Method, Move } from '../workflows/record.js';
import { COUNT_FIELD, countWriterOf } from '../workloads/count-owner.js';
import type { Scalable } from '../workloads/group.js';
import { baselineOf, type Profile } from './profile.js';

export interface Choice {
  method: Method;
  why: Verdict;
  /** The workload may overlap, but nothing can make it: it is not evicted before the cut-off. */
  impossible?: boolean;
  /** The reason for the method has passed, and the surge only keeps it. */
  isKept?: boolean;
}

/** Past this many extra pods for one eviction, a budget counts as one that no count can meet. */
export const MOST_EXTRA_FOR_BUDGET = 20;

const KEDA_PAUSES = ['paused', 'paused-replicas'].map((name) => `autoscaling.keda.sh/${name}`);

/** `pods` is how many replacements are wanted at once. `refused` has the methods that were tried and failed. */
export function chooseMethod(profile: Profile, pods: number, refused: Move['refused'], closesBudget = false): Choice {
  const { owner, forbidden, settings, surge, members } = profile;
  if (owner.kind === 'Unknown' && refersTo(profile.workload, 'Rollout')) {
    return {
      method: 'evict',
      why: verdict('no-safe-method', `The Rollout ${profile.workload.name} cannot be read.`),
      impossible: true,
    };
  }
  if (forbidden || !owner.set) return { method: 'evict', why: forbidden ?? verdict('not-replaced') };
  const raise = raiseFor(profile, owner, pods);
  const noRaise = refused.replicas ?? raiseObstacle(profile, owner, raise);
  const noHandover = refused.handover ?? handoverObstacle(profile, owner);
  if (noRaise && noHandover) return { method: 'evict', why: neither(owner, noRaise, noHandover), impossible: true };
  if (noRaise) return { method: 'handover', why: noRaise };
  const drawback = raiseDrawback(profile, owner, raise);
  const chosen = verdict('method-chosen', `The policy or an annotation asks for ${settings.method}.`);
  if (settings.method === 'replicas' && !members.some(isHandedOver)) return { method: 'replicas', why: chosen };
  if (noHandover) return { method: 'replicas', why: drawback ? noHandover : verdict('count-is-free') };
  if (settings.method === 'handover') return { method: 'handover', why: chosen };
  // A surge that is under way keeps its method.
  const isHandingOver = members.some(staysHandedOver);
  if (closesBudget && !isHandingOver && drawback?.code === 'budget-form')
    return { method: 'replicas', why: verdict('closes-budget') };
  // A Rollout's surge may be another ReplicaSet's, and may not have touched the count.
  const isRaising = profile.raisedBy > 0 || surge?.knobs.some(({ field }) => field === 'replicas');
  if (isHandingOver || (drawback && !isRaising))
    return { method: 'handover', why: drawback ?? verdict('count-managed'), isKept: !drawback };
  return { method: 'replicas', why: verdict('count-is-free') };
}

/** A Rollout's rounding can rule out a wave of `most` pods and still allow a smaller one. */
export function reachableWave(profile: Profile, most: number, refused: Move['refused']): number {
  if (profile.owner.kind !== 'Rollout') return most;
  for (let wave = most; wave > 0; wave--) if (!chooseMethod(profile, wave, refused).impossible) return wave;
  return most;
}

function raiseFor({ knobs }: Profile, owner: Scalable, pods: number): Raise | undefined {
  if (owner.kind !== 'Rollout') return undefined;
  const extra = new Map([[owner.set.metadata.uid, Math.max(1, pods)]]);
  return findRaise(owner.object, [owner.set], baselineOf(owner, knobs), extra);
}

function raiseObstacle(profile: Profile, owner: Scalable, raise: Raise | undefined): Verdict | undefined {
  const { scaler, surge, budgets, count } = profile;
  if (!surge && isOurField(owner.object, COUNT_FIELD)) return verdict('baseline-lost');
  if (!owner.object.metadata.managedFields) {
    return verdict(
      'count-managed',
      'The workload has no managedFields, so another writer of its count would go unseen.',
    );
  }
  if (profile.midRollout) return verdict('mid-rollout');
  if (raise && 'obstacle' in raise) return verdict('rollout-rounding', raise.obstacle);
  if (scaler && (owner.kind !== 'Rollout' || !scaler.hpa || isPaused(profile))) return autoscaled(profile);
  const zero = budgets.find(
    (budget) => followsCount(budget) && !extraNeeded(budget, count, true, MOST_EXTRA_FOR_BUDGET),
  );
  return zero && verdict('budget-form', `No replica count satisfies the ${describeRule(zero)}.`);
}

function raiseDrawback(profile: Profile, owner: Scalable, raise: Raise | undefined): Verdict | undefined {
  if (profile.scaler) return autoscaled(profile);
  const writer = countWriterOf(owner);
  if (writer) return verdict('count-managed', `${writer} manages the replica count.`);
  const budget = profile.budgets.find(followsCount);
  if (budget) return verdict('budget-form', `The ${describeRule(budget)} grows with the replica count.`);
  if (profile.isInStorm && owner.kind === 'Deployment') return verdict('storm');
  return raise && 'exact' in raise && !raise.exact ? verdict('rollout-rounding') : undefined;
}

function handoverObstacle({ budgets, count }: Profile, owner: Scalable): Verdict | undefined {
  if (owner.kind === 'Deployment') return undefined;
  const unsafe = (message: string): Verdict => verdict('handover-unsafe', message);
  if (owner.kind !== 'Rollout') return unsafe(`A ${owner.kind} has no owner to hand a pod over to.`);
  if (isRouted(owner.object) && count < 2) {
    return unsafe("Argo would drop its routes if this ReplicaSet's only pod were handed over.");
  }
  const budget = budgets.find(followsCount);
  return budget && unsafe(`After a handover the ${describeRule(budget)} would count the Rollout's replicas twice.`);
}

function neither({ kind }: Scalable, noRaise: Verdict, noHandover: Verdict): Verdict {
  const message = `${noRaise.message} ${noHandover.message}`;
  const telling = [noRaise, noHandover].find(({ code }) =>
    ['write-refused', 'count-contested', 'baseline-lost'].includes(code),
  );
  if (telling) return verdict(telling.code, message);
  return verdict(
    noRaise.code === 'budget-form' && kind !== 'Rollout' ? 'budget-unsatisfiable' : 'no-safe-method',
    message,
  );
}

function autoscaled({ scaler }: Profile): Verdict {
  const name = `${scaler?.kind === 'ScaledObject' ? 'KEDA ScaledObject' : 'HPA'} ${scaler?.object.metadata.name}`;
  return verdict('count-autoscaled', `The ${name} sets the replica count.`);
}

function isPaused({ scaler }: Profile): boolean {
  return KEDA_PAUSES.some((key) => (scaler?.object.metadata.annotations?.[key] ?? 'false') !== 'false');
}
