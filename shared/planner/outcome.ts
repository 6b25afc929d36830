import { formatDuration } from '../objects/durations.js';
import { remedyFor, type Verdict, verdict } from '../reasons/verdict.js';
import { type Ending, type Move, STEPS, type Step } from '../workflows/record.js';
import { nameOf } from '../workloads/group.js';
import { type Departure, podsToMove } from './departure.js';
import type { Pass } from './pass.js';

/** What a workflow that goes on is waiting for. */
export interface Wait {
  step: Step;
  verdict: Verdict;
  until?: number;
}

export type Outcome = Wait | Omit<Ending, 'at'>;

/** Where a moving workflow stands, given its rows. */
export function outcomeOf(pass: Pass, departure: Departure, moves: Move[]): Outcome {
  const { intent, timeoutAt, isGone } = departure;
  const [slowest] = moves.filter(({ step, blocked }) => step !== 'finish' && !blocked).sort(bySlowness);
  const blocks = moves.filter(({ blocked }) => blocked);
  if (intent?.response === 'assist' && !isGone) return assisting(pass, departure, slowest);
  if (slowest && !pass.expired(timeoutAt)) return waitOf(slowest, timeoutAt);
  // A surge that was given up may still be being undone, and why it was says more than that.
  if (slowest) return timedOut(departure, about({ ...slowest, verdict: slowest.gaveUp ?? slowest.verdict }));
  if (blocks[0] && intent?.response !== 'hold') {
    const lasting = blocks.find(({ until = 0 }) => pass.reached(until));
    return lasting ? { state: 'stuck', verdict: about(lasting) } : waitOf(blocks[0], timeoutAt);
  }
  if (isGone) return { state: 'done', verdict: verdict('machine-gone') };
  if (intent?.response === 'hold') return { state: 'done', verdict: verdict('tidied') };
  if (intent?.response === 'protect') return { state: 'done', verdict: verdict('protected') };
  return detaching(pass, departure) ?? { state: 'done', verdict: verdict('drained') };
}

export function timedOut({ timeoutAt = 0, clockStart }: Departure, cause: Verdict): Outcome {
  const message = `Timed out after ${formatDuration(timeoutAt - clockStart)}. ${cause.message}`;
  return { state: 'stuck', verdict: verdict(remedyFor(cause) ? cause.code : 'timed-out', message) };
}

function assisting(pass: Pass, departure: Departure, slowest: Move | undefined): Outcome {
  const isEmpty = podsToMove(pass, departure).every((pod) => pass.isStopping(pod));
  if (isEmpty && !slowest) return { state: 'done', verdict: verdict('assisted') };
  if (pass.reached(departure.timeoutAt)) return { state: 'done', verdict: verdict('assist-expired') };
  if (slowest) return waitOf(slowest, departure.timeoutAt);
  return { step: 'evict', verdict: verdict('awaiting-drainer'), until: departure.timeoutAt };
}

/** A volume that is still attached when the machine ends is only freed six minutes later. */
function detaching(pass: Pass, { status, policy, intent, workflow, isDead }: Departure): Wait | undefined {
  if (status.volumes.length === 0 || isDead) return undefined;
  status.emptyAt ??= pass.now;
  const until = Math.min(
    status.emptyAt + policy.drain.volumeDetachTimeout,
    intent?.deadline ?? Number.MAX_SAFE_INTEGER,
  );
  if (pass.reached(until)) return undefined;
  if (pass.lacks({ kind: 'VolumeAttachment' })) return { step: 'finish', verdict: verdict('planning'), until };
  const attached = pass.inventory
    .all('VolumeAttachment')
    .flatMap(({ spec }) => (spec.nodeName === workflow.node.name ? (spec.source.persistentVolumeName ?? []) : []))
    .filter((volume) => status.volumes.includes(volume));
  if (attached.length === 0) return undefined;
  return { step: 'finish', verdict: verdict('awaiting-detach', `Still attached: ${attached.join(', ')}.`), until };
}

/** Earliest step first, and there the waits that someone could do something about. */
function bySlowness(a: Move, b: Move): number {
  return STEPS.indexOf(a.step) - STEPS.indexOf(b.step) || Number(!remedyFor(a.verdict)) - Number(!remedyFor(b.verdict));
}

function waitOf(move: Move, timeoutAt: number | undefined): Wait {
  return { step: move.step, verdict: about(move), until: move.until ?? timeoutAt };
}

function about(move: Move): Verdict {
  return verdict(move.verdict.code, `${nameOf(move)}: ${move.verdict.message}`);
}
