import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { isGuard } from '../budgets/arithmetic.js';
import { Fault, messageOf } from '../contract/errors.js';
import { GUARD_LABEL } from '../contract/names.js';
import { SLICE_SECONDS } from '../contract/stack.js';
import { missingPermissions } from '../kube/permissions.js';
import { perform } from '../kube/writes.js';
import { findLeftovers } from '../leftovers/find.js';
import type { Evidence, Leftover } from '../leftovers/leftover.js';
import { KINDS } from '../objects/kinds.js';
import { Lease, leaseHolder } from '../store/lease.js';
import { TUNABLE_KINDS } from '../surge/record.js';
import type { Engine } from './engine.js';
import { hasHome } from './installation.js';
import { runSlice } from './slice.js';

type Cluster = Pick<Engine, 'kube' | 'records'>;

export interface CleanupOptions {
  acceptCounts?: boolean;
}

const WRITES_AT_ONCE = 8;
/** A write that loses a race is planned again, from a new survey. */
const ROUNDS = 3;
/** Longer than a slice on Lambda, and than the Lease of a process that has died. */
const LEASE_LIMIT_MS = 30_000;
const LEASE_POLL_MS = 250;

/** Reads the whole cluster, and changes nothing. */
export async function surveyLeftovers(cluster: Cluster, options?: CleanupOptions): Promise<Leftover[]> {
  return findLeftovers(await readEvidence(cluster), options);
}

/** Undoes what can be undone, and returns that together with all that remains. */
export async function cleanUp(engine: Engine, options: CleanupOptions): Promise<Leftover[]> {
  const isAtHome = await hasHome(engine.kube, (text) => engine.telemetry.log('warn', text));
  const before = await surveyLeftovers(engine, options);
  const undoable = before.filter(isUndoable);
  if (undoable.length === 0) return before;
  const failures = new Map<string, string>();
  if (undoable.some(({ write }) => write)) {
    // The Lease lives in the namespace. Without one nobody holds it, and a drain that starts meanwhile is safe, because
    // marks are read before records and patched only if unchanged.
    if (isAtHome) await underLease(engine, (lease) => undoMarks(engine, options, failures, lease));
    else await undoMarks(engine, options, failures);
  }
  if (undoable.some(({ write }) => !write))
    await inTurn(engine, () => runSlice({ ...engine, sliceMs: SLICE_SECONDS * 1000 }));
  const after = await surveyLeftovers(engine, options);
  const remaining = new Set(after.map(keyOf));
  return [
    ...undoable.filter((each) => !remaining.has(keyOf(each))).map((each): Leftover => ({ ...each, state: 'undone' })),
    ...after.map((each) => (isUndoable(each) ? failed(each, failures.get(keyOf(each))) : each)),
  ];
}

async function undoMarks(
  engine: Engine,
  options: CleanupOptions,
  failures: Map<string, string>,
  lease?: Lease,
): Promise<void> {
  for (let round = 0; round === 0 || (round < ROUNDS && failures.size > 0); round++) {
    failures.clear();
    await pLimit(WRITES_AT_ONCE).map(await surveyLeftovers(engine, options), async (leftover) => {
      if (!leftover.write || engine.stop?.aborted) return;
      if (lease && !lease.isHeld) throw new Fault('The Lease could not be renewed. Run `presurge cleanup` again.');
      await perform(engine.kube, leftover.write).catch((error: unknown) =>
        failures.set(keyOf(leftover), messageOf(error)),
      );
    });
  }
}

async function underLease(engine: Engine, work: (lease: Lease) => Promise<void>): Promise<void> {
  const lease = new Lease(engine.kube, engine.identity);
  await inTurn(engine, () => lease.acquire());
  await work(lease).finally(() => lease.release());
}

/** Repeats an attempt that gives false while someone else has the Lease. */
async function inTurn({ kube, telemetry, stop }: Engine, attempt: () => Promise<boolean>): Promise<void> {
  if (await attempt()) return;
  const holder = (await leaseHolder(kube)) ?? 'another process';
  telemetry.log('warn', `Waiting for the Lease, which ${holder} holds.`);
  for (const limit = Date.now() + LEASE_LIMIT_MS; Date.now() < limit && !stop?.aborted; await sleep(LEASE_POLL_MS)) {
    if (await attempt()) return;
  }
  throw new Fault(`The Lease is held by ${holder}. Run this again once \`presurge status\` shows no open workflow.`);
}

async function readEvidence({ kube, records }: Cluster): Promise<Evidence> {
  await requireSight({ kube });
  // A surge record is written before its count and deleted after it, so one of the two readings has it.
  const earlier = await records.list();
  const [nodes, pods, budgets, ...tunables] = await Promise.all([
    kube.list('Node'),
    kube.list('Pod'),
    kube.list('PodDisruptionBudget', { labelSelector: GUARD_LABEL }),
    ...TUNABLE_KINDS.map(async (kind) => (await kube.list(kind)).items.map((object) => ({ kind, object }))),
  ]);
  const [{ workflows, surges, unreadable }, holder] = await Promise.all([records.list(), leaseHolder(kube)]);
  return {
    ...{ now: kube.now(), isLeaseHeld: holder !== undefined, workflows, unreadable },
    ...{ nodes: nodes.items, pods: pods.items, guards: budgets.items.filter(isGuard), tunables: tunables.flat() },
    surges: [...new Map([...earlier.surges, ...surges].map((surge) => [surge.workload.uid, surge])).values()],
  };
}

/** A list of a custom kind that is refused looks like an empty one. */
async function requireSight({ kube }: Pick<Cluster, 'kube'>): Promise<void> {
  const plurals = TUNABLE_KINDS.map((kind) => KINDS[kind].plural);
  const missing = await missingPermissions(kube, ({ verb, resource }) => verb === 'list' && plurals.includes(resource));
  if (missing.length === 0) return;
  throw new Fault(`Cannot tell what is left: this identity may not ${missing.join(', ')}. Use one that may.`);
}

function failed({ write: _, ...leftover }: Leftover, cause = 'It could not be undone in time.'): Leftover {
  return { ...leftover, state: 'manual', message: `${leftover.message} ${cause}`, fix: 'presurge cleanup' };
}

function isUndoable({ state }: Leftover): boolean {
  return state === 'undoable';
}

function keyOf({ type, subject }: Leftover): string {
  return `${type} ${subject}`;
}
