import { cpuOf } from '../capacity/resources.js';
import type { Pod } from '../objects/types.js';
import { nodeCapOf, standstillsOf } from '../policy/brakes.js';
import { isOpen as isWindowOpen, nextOpening } from '../policy/window.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { takesSlot } from '../workflows/state.js';
import { type Departure, isUrgent, podsToMove } from './departure.js';
import type { Front } from './front.js';
import type { Pass } from './pass.js';
import { isExposed } from './standby.js';

/** Starts the waiting workflows that no brake applies to. Deadline work is never held. */
export function admitExempt(pass: Pass, departures: Departure[]): void {
  for (const departure of departures.filter(({ mode }) => mode === 'held')) {
    const { intent, workflow, isGone, node } = departure;
    const isLight = intent?.upgrade?.isNew
      ? node?.spec.unschedulable
      : intent?.response === 'assist' || intent?.response === 'hold';
    // A retry still has its place under the cap.
    const isAsked = workflow.request.byHand || intent?.trigger === 'manual' || workflow.request.capacityRetries > 0;
    departure.hold = intent?.upgrade?.isNew
      ? verdict('awaiting-upgrade', 'The new node is guarded until the update ends.')
      : standstillsOf(pass.snapshot)[0];
    if (isUrgent(departure) || isGone || isLight || isEksThere(departure, departures) || (isAsked && !departure.hold))
      start(pass, departure);
    else if (intent?.upgrade || intent?.markedAt !== undefined || hasOpenMoves(departure)) departure.mode = 'guarding';
  }
}

/** Lets the next waiting workflows start, as far as the cap, the window and the room in the cluster allow. */
export function admitQueued(pass: Pass, departures: Departure[], fronts: Front[], isAllRead: boolean): void {
  const waiting = departures.filter(({ mode, hold }) => (mode === 'held' || mode === 'guarding') && !hold);
  if (waiting.length === 0) return;
  const policy = pass.snapshot.policyFor();
  if (!isAllRead || (typeof policy.nodes.maxUnavailable === 'string' && pass.lacks({ kind: 'Node' }))) return;
  const cap = nodeCapOf(policy, pass.inventory.all('Node').length);
  const taken = new Set(
    pass.snapshot.workflows.filter((workflow) => takesSlot(workflow, pass.now)).map(({ id }) => id),
  );
  const isPending = fronts.some(({ shares }) =>
    shares.some(({ move, departure }) => move.pendingSince && departure.mode === 'moving'),
  );
  const exposure = exposureOf(fronts);
  let isShortOfRoom = false;
  for (const departure of waiting.sort(
    (a, b) => (exposure.get(b) ?? 0) - (exposure.get(a) ?? 0) || a.clockStart - b.clockStart,
  )) {
    const { id } = departure.workflow;
    const isUpgrade = departure.intent?.upgrade !== undefined;
    departure.hold = isUpgrade ? undefined : closedWindow(pass, departure);
    if (isPending) departure.hold ??= verdict('replacements-pending');
    if (taken.size >= cap && !taken.has(id))
      departure.hold ??= verdict('node-cap', `${cap} of the nodes may be in planned work at a time.`);
    if (isUpgrade && !departure.hold)
      isShortOfRoom ||= !departure.underway || !leavesReserve(pass, departure, departures);
    if (isUpgrade && (isShortOfRoom || !departure.underway)) departure.hold = verdict('awaiting-upgrade');
    if (departure.hold) continue;
    taken.add(id);
    start(pass, departure);
    // Its pods are planned in the next pass, which has to follow at once.
    departure.justStarted = true;
    pass.wakeAt = pass.now;
  }
}

/** The sign can mislead, so it starts only one node more than EKS drains at a time. */
function isEksThere({ status, intent }: Departure, departures: Departure[]): boolean {
  if (!status.upgrade?.promoted || !intent?.upgrade) return false;
  const { nodegroup, parallel } = intent.upgrade;
  const isPeer = (other: Departure): boolean =>
    other.mode === 'moving' &&
    other.status.upgrade?.promoted === true &&
    other.intent?.upgrade?.nodegroup === nodegroup;
  return departures.filter(isPeer).length <= parallel;
}

function hasOpenMoves({ status }: Departure): boolean {
  return status.moves.some(({ receipt }) => receipt.current);
}

function start(pass: Pass, departure: Departure): void {
  departure.mode = 'moving';
  departure.hold = undefined;
  departure.status.startedAt ??= pass.now;
  departure.status.admittedAt = pass.now;
}

function closedWindow(pass: Pass, { policy }: Departure): Verdict | undefined {
  const { window } = policy.nodes;
  if (!window || isWindowOpen(window, pass.now)) return undefined;
  const opening = nextOpening(window, pass.now);
  pass.reached(opening);
  return verdict('outside-window', `The maintenance window opens at ${new Date(opening).toISOString()}.`);
}

/** Pods that EKS could evict ahead of a surge count most, then those whose own budget would hold EKS up. */
function exposureOf(fronts: Front[]): Map<Departure, number> {
  const exposure = new Map<Departure, number>();
  for (const front of fronts.filter(({ profile, choice }) => profile.budgets.length > 0 && choice.method !== 'evict')) {
    const weight = isExposed(front) ? 10 : 1;
    for (const [departure, pods] of front.present)
      exposure.set(departure, (exposure.get(departure) ?? 0) + weight * pods.length);
  }
  return exposure;
}

/**
 * EKS adds only a few nodes, and replaces an emptied one only when chance brings it there. So a node moves ahead of
 * it only if room remains for the fullest node that it might pick instead.
 */
function leavesReserve(pass: Pass, departure: Departure, departures: Departure[]): boolean {
  const old = departures.filter(({ intent }) => intent?.upgrade && !intent.upgrade.isNew);
  const trial = pass.forecast()?.trial(old.map(({ workflow }) => workflow.node.name));
  if (!trial) return false;
  const podsOf = (each: Departure): Pod[] => podsToMove(pass, each).filter((pod) => !pass.isStopping(pod));
  const loadOf = (pods: Pod[]): number => pods.reduce((sum, pod) => sum + cpuOf(pod), pods.length);
  const others = old.filter((other) => other !== departure);
  const [fullest = []] = others
    .filter(({ mode }) => mode === 'guarding')
    .map(podsOf)
    .sort((a, b) => loadOf(b) - loadOf(a));
  const moving = others.filter(({ mode }) => mode === 'moving').flatMap(podsOf);
  const own = podsOf(departure);
  return (
    own.length === 0 ||
    [...moving, ...own, ...fullest].every((pod) => {
      const fit = trial.place(pod, { overlap: true });
      return fit.fits !== 'no' || fit.cause !== 'capacity';
    })
  );
}
