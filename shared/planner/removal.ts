import { allowedNow, describeStanding, followsCount, isExhausted, isGuard } from '../budgets/arithmetic.js';
import { graceSecondsOf, isHandedOver, isUp } from '../objects/pods.js';
import { remembered } from '../objects/remembered.js';
import type { Budget } from '../objects/types.js';
import { verdict } from '../reasons/verdict.js';
import { isServing, type Leaver, laneOf, leavesFreely } from './front.js';
import { blocked, waiting } from './ledger.js';
import type { Pass } from './pass.js';

/** Evicts the pods that are clear, as far as their budgets go. `leavers` come in order of urgency. */
export function planRemovals(pass: Pass, leavers: Leaver[], mayStart: boolean): void {
  const spent = new Map<Budget, number>();
  const lentTo = remembered((budget: Budget) => roomFromSurges(budget, leavers));
  for (const leaver of leavers.filter(({ fate }) => fate?.clear)) {
    const [budget] = pass.inventory.budgetsOver(leaver.pod);
    const charged = leavesFreely(pass, leaver) ? undefined : budget;
    const room = charged ? allowedNow(charged) - (spent.get(charged) ?? 0) : 0;
    if (charged && !leaver.due && leaver.share.front.choice.method === 'evict' && room > 0 && room <= lentTo(charged)) {
      const why = `${leaver.pod.metadata.name} waits: the room in the budget ${charged.metadata.name} is another workload's surge.`;
      leaver.fate = waiting(pass, leaver, verdict('awaiting-budget', why));
      continue;
    }
    const hasRoom = !charged || room > 0;
    if (charged && hasRoom) spent.set(charged, (spent.get(charged) ?? 0) + 1);
    if (leaver.due) removeNow(pass, leaver, budget, hasRoom);
    else evictWithinBudget(pass, leaver, budget, hasRoom, mayStart);
  }
}

/** A workload that cannot surge stays protected by its budget, even where it shares it with one that can. */
function roomFromSurges(budget: Budget, leavers: Leaver[]): number {
  const fronts = [...new Set(leavers.map(({ share }) => share.front))];
  return fronts
    .filter(({ choice, profile }) => choice.method !== 'evict' && profile.budgets.includes(budget))
    .map(
      ({ profile: { members, count, raisedBy } }) =>
        members.filter(isUp).length - count - (followsCount(budget) ? raisedBy : 0),
    )
    .reduce((sum, extra) => sum + Math.max(0, extra), 0);
}

function evictWithinBudget(
  pass: Pass,
  leaver: Leaver,
  budget: Budget | undefined,
  hasRoom: boolean,
  mayStart: boolean,
): void {
  const { pod, share } = leaver;
  // For some operators the refused eviction is the signal to move the pod.
  const isWorthTrying = hasRoom || share.front.profile.owner.kind === 'Unknown';
  // The pod that its controller makes next could land on a leaving node that is yet to be closed.
  if (isWorthTrying && (mayStart || isHandedOver(pod))) evict(pass, leaver, budget);
  const denial = pass.denialOf('evict', pod.metadata.uid);
  const refusal = pass.refusalOf('evict', pod.metadata.uid);
  if (denial) {
    leaver.fate = blocked(
      leaver,
      'evict',
      verdict('write-refused', `Evicting ${pod.metadata.name} was refused: ${denial.message}`),
    );
  } else if (budget && !hasRoom && isExhausted(budget)) {
    leaver.fate = waiting(
      pass,
      leaver,
      verdict('awaiting-budget', `${pod.metadata.name} waits: the ${describeStanding(budget)}.`),
    );
  } else if (refusal && !refusal.byBudget) {
    leaver.fate = waiting(
      pass,
      leaver,
      verdict('eviction-refused', `Evicting ${pod.metadata.name} was refused: ${refusal.message}`),
    );
  }
}

/** The one exception to the budgets: the machine is about to die, so a pod still refused is deleted to stop in order. */
function removeNow(pass: Pass, leaver: Leaver, budget: Budget | undefined, hasRoom: boolean): void {
  const { pod, share } = leaver;
  const { departure, front } = share;
  if (budget && isGuard(budget) && !pass.refusalOf('lift-guard', budget.metadata.uid)) return;
  const refusal = pass.refusalOf('evict', pod.metadata.uid);
  const isRefused =
    refusal !== undefined && !refusal.isPassing && (!refusal.byBudget || !hasRoom || !isServing(leaver));
  if (isRefused && (departure.policy.drain.deleteAtCutOff || departure.isGone)) {
    const graceSeconds = shortenedGrace(pass, leaver) ?? Math.max(1, graceSecondsOf(pod));
    pass.act(laneOf(front), { type: 'delete', object: pod, graceSeconds });
    leaver.fate = {
      step: 'evict',
      verdict: verdict('deleting', `Deleting ${pod.metadata.name}: ${refusal.message}`),
      clear: true,
    };
    return;
  }
  evict(pass, leaver, budget);
  if (isRefused) {
    const why = verdict(
      'deadline-missed',
      `${pod.metadata.name} is still refused, and deleteAtCutOff is off: ${refusal.message}`,
    );
    leaver.fate = { step: 'evict', verdict: why, until: departure.intent?.deadline, clear: true };
  }
}

function evict(pass: Pass, leaver: Leaver, budget: Budget | undefined): void {
  const graceSeconds = shortenedGrace(pass, leaver);
  pass.act(laneOf(leaver.share.front), {
    type: 'evict',
    object: leaver.pod,
    graceSeconds,
    budget: budget?.metadata.uid,
  });
}

/** A grace period in the request overrides the pod's in both directions, and zero would skip the shutdown. */
function shortenedGrace(pass: Pass, { pod, share }: Leaver): number | undefined {
  const deadline = share.departure.intent?.deadline;
  if (deadline === undefined) return undefined;
  const left = Math.max(1, Math.floor((deadline - pass.now) / 1000));
  return left < graceSecondsOf(pod) ? left : undefined;
}
