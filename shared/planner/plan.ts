import type { Trial } from '../capacity/forecast.js';
import { append } from '../objects/multimap.js';
import { isOpen } from '../workflows/state.js';
import { admitExempt, admitQueued } from './brakes.js';
import { settleDemand } from './demand.js';
import { byUrgency, type Departure, departureOf } from './departure.js';
import { settleFates } from './fates.js';
import type { Front, Share } from './front.js';
import { gather } from './gather.js';
import { planGuards } from './guards.js';
import { planHandovers } from './handover.js';
import { isYetToClose, marksFor } from './marks.js';
import { applyNodeOrder } from './order.js';
import { Pass } from './pass.js';
import { type Leave, planRaise } from './raise.js';
import { planRemovals } from './removal.js';
import { addShares } from './shares.js';
import type { Plan, Snapshot } from './snapshot.js';
import { chooseStandby } from './standby.js';
import { statusOf } from './status.js';
import { followUpgrades } from './upgrade.js';

/**
 * Decides what should be true of every open workflow, and the writes that get there. It is pure, and it never
 * counts in increments, so a repeated or lost pass does no harm.
 */
export function plan(snapshot: Snapshot): Plan {
  const pass = new Pass(snapshot);
  const open = snapshot.workflows.filter(isOpen);
  const departures = open.flatMap((workflow) => departureOf(pass, workflow) ?? []).sort(byUrgency);
  followUpgrades(pass, departures);
  admitExempt(pass, departures);
  const { fronts, unread } = gather(pass, departures);
  const isAllRead = departures.length === open.length && unread.size === 0;
  const leave = {
    start: departures.length === open.length && !departures.some((each) => isOpenToPods(pass, each)),
    lower: isAllRead,
  };
  const shares = planFronts(pass, fronts, departures, leave);
  const isGuarded = planGuards(pass, fronts, isAllRead);
  pass.hasStrays ||= fronts.some((front) => front.restoring && front.shares.length === 0);
  admitQueued(pass, departures, fronts, isAllRead);
  const workflows = departures.map((departure) => ({
    ...departure.workflow,
    status: statusOf(
      pass,
      departure,
      shares.get(departure) ?? [],
      !unread.has(departure) && (isGuarded || departure.mode !== 'guarding'),
    ),
  }));
  const isMark = ({ type }: Plan['actions'][number]): number => Number(type === 'mark-node');
  const actions = pass.actions.sort((a, b) => isMark(b) - isMark(a));
  return { needs: [...pass.needs.values()], actions, workflows, wakeAt: pass.wakeAt };
}

function planFronts(pass: Pass, fronts: Front[], departures: Departure[], leave: Leave): Map<Departure, Share[]> {
  const standby = chooseStandby(pass, fronts, departures);
  for (const front of fronts) {
    addShares(pass, front, standby.get(front));
    settleDemand(pass, front, standby.get(front));
  }
  fronts.sort(byPriority);
  const trial = sharedTrial(pass, fronts, departures);
  const shares = new Map<Departure, Share[]>();
  for (const front of fronts) {
    settleFates(pass, front, trial);
    planHandovers(pass, front, leave.start);
    for (const share of front.shares) append(shares, share.departure, share);
  }
  for (const [departure, its] of shares)
    applyNodeOrder(
      pass,
      departure,
      its.flatMap(({ leavers }) => leavers),
    );
  planCounts(pass, fronts, leave);
  planRemovals(
    pass,
    fronts.flatMap(({ leavers }) => leavers),
    leave.start,
  );
  return shares;
}

function planCounts(pass: Pass, fronts: Front[], leave: Leave): void {
  const surges = new Map(pass.snapshot.surges.map((surge) => [surge.workload.uid, surge]));
  const workloads = new Map<string, Front[]>([...surges.keys()].map((uid) => [uid, []]));
  for (const front of fronts) append(workloads, front.profile.workload.uid, front);
  for (const [uid, its] of workloads) {
    const restoring = planRaise(pass, its, surges.get(uid), leave);
    for (const front of its) front.restoring = restoring;
    pass.hasStrays ||= its.length === 0;
  }
}

function isOpenToPods(pass: Pass, departure: Departure): boolean {
  const { node } = departure;
  return (
    node !== undefined &&
    isYetToClose(node, marksFor(departure, node)) &&
    !pass.refusalOf('mark-node', node.metadata.uid)
  );
}

/** Deadlines first, then the workloads that would fall to zero. */
function byPriority(a: Front, b: Front): number {
  const deadlineOf = ({ shares }: Front): number => shares[0]?.departure.intent?.deadline ?? Number.MAX_SAFE_INTEGER;
  const keepsAPod = ({ profile, extra }: Front): number => Number(profile.count > extra);
  return deadlineOf(a) - deadlineOf(b) || keepsAPod(a) - keepsAPod(b);
}

/** One set of bookings for all pods that move without a surge, made only if there is such a pod. */
function sharedTrial(pass: Pass, fronts: Front[], departures: Departure[]): () => Trial | undefined {
  let trial: Trial | undefined;
  return () => {
    if (trial) return trial;
    trial = pass
      .forecast()
      ?.trial(departures.filter(({ mode }) => mode === 'moving').map(({ workflow }) => workflow.node.name));
    // A StatefulSet makes its replacement only once the old pod has gone, and its place must be kept until then.
    const stopping = fronts
      .filter(({ profile }) => profile.owner.kind === 'StatefulSet')
      .flatMap(({ leavers }) => leavers)
      .filter((leaver) => leaver.stopping);
    for (const { pod } of stopping) trial?.place(pod, { overlap: false });
    return trial;
  };
}
