import { isCordonedByOthers } from '../objects/nodes.js';
import { claimNamesOf } from '../objects/pods.js';
import { verdict } from '../reasons/verdict.js';
import { nextChange, stands } from '../workflows/notice.js';
import { type Ending, type Entry, type Status, withEntries } from '../workflows/record.js';
import { type Departure, isUrgent } from './departure.js';
import type { Share } from './front.js';
import { marksFor, patchForMarks } from './marks.js';
import { finished, type Row, rowOf } from './moves.js';
import { type Outcome, outcomeOf, timedOut, type Wait } from './outcome.js';
import type { Pass } from './pass.js';

const UNDO_LIMIT_MS = 120_000;
/** How long an undo is tried whose limit passed in an outage. It has to fit in a slice. */
const UNDO_RETRY_MS = 12_000;
/** They may not be this workflow's at all, so it ends as it would have if they last. */
const STRAYS_LIMIT_MS = 5_000;
/** A notice that comes with no time left still gets this long before its deadline counts as missed. */
const LATE_NOTICE_MS = 5_000;
const MAX_GAPS = 100;

/** The departure's next status. It also brings the node's marks into line, since they follow from it. */
export function statusOf(pass: Pass, departure: Departure, shares: Share[], isRead: boolean): Status {
  const rows = shares.map((share) => rowOf(pass, share));
  const before = departure.workflow.status;
  departure.status = withRows(pass, departure, shares, rows, isRead);
  const outcome = departure.status.ending ?? outcomeFor(pass, departure, isRead);
  const ending = 'state' in outcome ? { at: pass.now, ...outcome } : undefined;
  departure.status.ending = ending;
  const isMarked = markNode(pass, departure);
  const awaitsStrays = ending !== undefined && pass.hasStrays && !pass.expired(ending.at + STRAYS_LIMIT_MS);
  const isUndone =
    isRead && isMarked && rows.every(({ isClean }) => isClean) && !holdsSurge(shares, ending) && !awaitsStrays;
  const next = ending ? concluded(pass, departure, ending, isUndone) : goingOn(departure, outcome as Wait);
  const hasChanged =
    next.state !== before.state || next.step !== before.step || next.verdict.code !== before.verdict.code;
  const entries = [...nodeEntries(pass, departure, next), ...rows.flatMap((row) => row.entries)];
  // What a running workflow waits for is in its rows' entries, unless it is the node's own wait.
  const isOwnNews = next.state !== 'running' || next.step === 'finish';
  if (isOwnNews && hasChanged && next.verdict.code !== 'planning') {
    entries.push({
      at: pass.now,
      stage: next.state === 'running' ? next.step : next.state,
      code: next.verdict.code,
      text: next.verdict.message,
    });
  }
  // A new outcome changes what the pods want, so the next pass follows at once.
  if (ending?.at === pass.now) pass.wakeAt = pass.now;
  return { ...next, since: hasChanged ? pass.now : before.since, history: withEntries(before.history, entries) };
}

/** In the pass that decides the outcome, the surges were still planned as wanted. */
function holdsSurge(shares: Share[], ending: Ending | undefined): boolean {
  return ending !== undefined && shares.some(({ leavers }) => leavers.some(({ wanted }) => wanted));
}

function withRows(
  pass: Pass,
  { status, node, intent, workflow, clockStart, mode }: Departure,
  shares: Share[],
  rows: Row[],
  isRead: boolean,
): Status {
  const moves = new Map(status.moves.map((move) => [move.controller.uid, move]));
  for (const { move } of rows) moves.set(move.controller.uid, move);
  const leavers = shares.flatMap((share) => share.leavers);
  const volumes = leavers.flatMap(({ pod }) =>
    claimNamesOf(pod).flatMap(
      (name) => pass.inventory.named('PersistentVolumeClaim', pod.metadata.namespace, name)?.spec.volumeName ?? [],
    ),
  );
  const isLate = intent?.deadline !== undefined && pass.reached(Math.max(intent.deadline, clockStart + LATE_NOTICE_MS));
  const isDraining = mode === 'moving' && intent?.response === 'drain' && node !== undefined;
  const { watchingSince } = pass.snapshot;
  const isBehind = status.seenAt < watchingSince && (isRead || status.moves.length === 0);
  const wasUnwatched = isBehind && workflow.status.state === 'running';
  return {
    ...status,
    moves: [...moves.values()],
    volumes: [...new Set([...status.volumes, ...volumes])],
    nodeGone: node ? undefined : true,
    cordoned: status.cordoned || (mode === 'moving' && node?.spec.unschedulable) || undefined,
    // EKS may lift its own cordon, and that calls nothing off.
    foundCordoned: (isDraining && !intent.upgrade && isCordonedByOthers(node)) || undefined,
    missedDeadline: status.missedDeadline || (isLate && leavers.some(({ stopping }) => !stopping)) || undefined,
    seenAt: isBehind ? pass.now : status.seenAt,
    unobserved: wasUnwatched ? withGap(status.unobserved, [status.seenAt, pass.now]) : status.unobserved,
  };
}

/** Past the limit the last two gaps become one, which overstates the unobserved time and never hides any. */
function withGap(gaps: Status['unobserved'], [from, to]: [number, number]): Status['unobserved'] {
  const last = gaps.at(-1);
  return last && gaps.length >= MAX_GAPS ? [...gaps.slice(0, -1), [last[0], to]] : [...gaps, [from, to]];
}

function outcomeFor(pass: Pass, departure: Departure, isRead: boolean): Outcome {
  const { mode, hold = verdict('planning'), node, intent, status, timeoutAt, justStarted } = departure;
  if (mode === 'guarding' && !isRead && status.verdict.code !== 'awaiting-upgrade')
    return { step: 'cordon', verdict: verdict('planning') };
  if (mode === 'held' || mode === 'guarding') {
    // While other nodes are being read the brakes say nothing, and the last reason stands.
    if (!departure.hold && status.state === 'queued') return waitIn(status);
    return pass.reached(timeoutAt) ? timedOut(departure, hold) : { step: 'cordon', verdict: hold, until: timeoutAt };
  }
  if (mode === 'observing')
    return isRead ? { state: 'done', verdict: verdict('observed') } : { step: 'plan', verdict: hold };
  const denial = node && pass.denialOf('mark-node', node.metadata.uid);
  if (denial && !isUrgent(departure)) {
    return { state: 'stuck', verdict: verdict('write-refused', `Marking the node was refused: ${denial.message}`) };
  }
  const isOpenToPods = intent?.response === 'drain' && node !== undefined && !node.spec.unschedulable && !denial;
  if (isOpenToPods || justStarted) return { step: 'cordon', verdict: hold, until: timeoutAt };
  if (!isRead)
    return departure.workflow.status.state === 'running' && status.step !== 'cordon'
      ? waitIn(status)
      : { step: 'plan', verdict: hold };
  return outcomeOf(
    pass,
    departure,
    status.moves.filter(({ receipt }) => receipt.current),
  );
}

function waitIn({ step, verdict: why, until }: Status): Wait {
  return { step, verdict: why, until };
}

/** Returns whether the node has its marks, or cannot be given them. */
function markNode(pass: Pass, departure: Departure): boolean {
  const { node } = departure;
  if (!node) return true;
  const marks = marksFor(departure, node);
  if (!patchForMarks(node, marks)) return true;
  pass.act(node.metadata.uid, { type: 'mark-node', object: node, marks });
  return pass.denialOf('mark-node', node.metadata.uid) !== undefined;
}

function goingOn({ status, mode }: Departure, wait: Wait): Status {
  return { ...status, ...wait, until: wait.until, state: mode === 'moving' ? 'running' : 'queued', endedAt: undefined };
}

function concluded(pass: Pass, departure: Departure, ending: Ending, isUndone: boolean): Status {
  const { status, workflow } = departure;
  const until = Math.max(ending.at, ...status.moves.map(({ shrinkBy = 0 }) => shrinkBy)) + UNDO_LIMIT_MS;
  if (!isUndone && !pass.expired(until, UNDO_RETRY_MS)) {
    const state = status.state === 'running' ? 'running' : 'queued';
    return { ...status, state, step: 'restore', verdict: verdict('restoring', ending.verdict.message), until };
  }
  const outcome = isUndone ? ending : { state: 'stuck' as const, verdict: verdict('undo-failed') };
  const ended = {
    ...status,
    ending: undefined,
    until: undefined,
    moves: status.moves.map((move) => finished(move, pass.now)),
  };
  const notices = workflow.request.notices.filter((notice) => stands(notice, pass.now));
  if (outcome.verdict.code === 'released' && notices.length > 0 && departure.node) {
    return {
      ...ended,
      state: 'scheduled',
      step: 'cordon',
      verdict: verdict('scheduled'),
      until: nextChange(notices, pass.now),
      endedAt: undefined,
    };
  }
  const step = outcome.state === 'done' ? 'finish' : (status.moves.find(({ left }) => left > 0)?.step ?? 'cordon');
  return { ...ended, state: outcome.state, step, verdict: outcome.verdict, endedAt: pass.now };
}

function nodeEntries(pass: Pass, { workflow: { status: before }, intent }: Departure, next: Status): Entry[] {
  const at = pass.now;
  const entries: Entry[] = [];
  if (intent && next.state === 'running' && (before.state !== 'running' || before.response !== next.response)) {
    entries.push({ at, stage: 'cordon', code: 'started', text: `${BEGINNINGS[intent.response]} (${intent.trigger}).` });
  }
  if (next.upgrade?.promoted && !before.upgrade?.promoted)
    entries.push({ at, stage: 'cordon', text: 'EKS has turned to this node.' });
  if (next.excludedAt && !before.excludedAt)
    entries.push({ at, stage: 'evict', text: 'Taking the node out of its load balancers.' });
  if (next.missedDeadline && !before.missedDeadline) {
    entries.push({ at, stage: 'evict', code: 'deadline-missed', text: verdict('deadline-missed').message });
  }
  return entries;
}

const BEGINNINGS = {
  drain: 'Cordoning and draining the node',
  protect: 'Tainting the node and moving what depends on it alone',
  assist: 'Assisting another drainer',
  hold: 'Tidying the node',
};
