/** Figures from a run's records. Times are seconds; what the run did not show is undefined. */
import { type FunctionName, SIZES } from '../../infra/sizing.js';
import type { AuditedRequest } from '../lab/audit.js';
import type { PodRecord } from '../lab/observer.js';
import type { Run } from './race.js';

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function median(values: number[]): number | undefined {
  return ascending(values)[Math.floor(values.length / 2)];
}

export function ratio(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || !b ? undefined : a / b;
}

export function outages({ workloads }: Run): number {
  return workloads.filter(({ lowestServing }) => lowestServing === 0).length;
}

export function podSecondsMissing({ workloads }: Run): number {
  return sum(workloads.map((workload) => workload.podSecondsMissing));
}

export function secondsToEmpty({ oldPods, stranded, startedAt }: Run): number | undefined {
  const times = timesOf(oldPods, 'goneAt').map((time) => time - startedAt);
  return stranded.length > 0 ? undefined : longest(times);
}

export function requestsPerPod({ requests, oldPods }: Run): number | undefined {
  return ratio(requests.length, oldPods.length);
}

export function secondsToFirstSurge(run: Run): number | undefined {
  const [first] = ascending(writesOf(run).surges);
  return ratio(first && first - run.startedAt, 1000);
}

/** Pairs each workload's nth replacement with its nth eviction: the request's arrival, or the pod seen to stop. */
export function medianReadyToEviction(run: Run, until: 'requested' | 'seen'): number | undefined {
  const writes = writesByWorkload(run);
  const delays = run.workloads.flatMap(({ app }, index) => {
    const ready = timesOf(ofApp(run.newPods, app), 'readyAt');
    const evicted =
      until === 'seen' ? timesOf(ofApp(run.oldPods, app), 'terminatingAt') : ascending(writes[index].evictions);
    return evicted.flatMap((time, nth) => (ready[nth] ? time - ready[nth] : []));
  });
  return ratio(median(delays), 1000);
}

/** The slowest workload's, from the arrival of its last eviction to that of its last write to the count. */
export function longestEvictionToRestore(run: Run): number | undefined {
  const raised = writesByWorkload(run).filter(({ restores }) => restores.length > 0);
  return longest(raised.map(({ evictions, restores }) => Math.max(...restores) - Math.max(...evictions)));
}

export function longestSliceGap({ sliceGapsMs }: Run): number | undefined {
  return longest(sliceGapsMs);
}

/** Each phase's moments, in seconds from the start. */
export function timelineOf(run: Run): Record<string, number[]> {
  const { surges, evictions, restores } = writesOf(run);
  const firstPatches = new Map(
    accepted(run.requests, 'patch', 'nodes')
      .reverse()
      .map(({ name, time }) => [name, time]),
  );
  const phases = {
    request: run.requests.map(({ time }) => time),
    cordon: [...firstPatches.values()],
    'surge write': surges,
    'pod created': timesOf(run.newPods, 'createdAt'),
    'pod Ready': timesOf(run.newPods, 'readyAt'),
    eviction: evictions,
    restore: restores,
    'old pod gone': timesOf(run.oldPods, 'goneAt'),
    'extra pod gone': timesOf(run.newPods, 'goneAt'),
    whole: run.wholeAt ? [run.wholeAt] : [],
    returned: [run.endedAt],
  };
  const fromStart = (times: number[]): number[] => ascending(times).map((time) => (time - run.startedAt) / 1000);
  return Object.fromEntries(Object.entries(phases).map(([phase, times]) => [phase, fromStart(times)]));
}

/** Besides the functions' own SQS requests: one send for each event, and a receive and a delete for each batch. */
export function costOf({ invocations, sqsCalls }: Run): { gbSeconds: number; sqsRequests: number } {
  const batches = invocations.filter(({ event }) => event.Records);
  const events = batches.filter((batch) => batch.function === 'intake').flatMap(({ event }) => event.Records);
  const gbSeconds = invocations.map(
    ({ function: name, start, end = start }) => (SIZES[name as FunctionName].memoryMb / 1024) * ((end - start) / 1000),
  );
  return { gbSeconds: sum(gbSeconds), sqsRequests: sqsCalls + events.length + 2 * batches.length };
}

type Writes = Record<'surges' | 'evictions' | 'restores', number[]>;

function writesOf(run: Run): Writes {
  const all = writesByWorkload(run);
  const gather = (kind: keyof Writes): number[] => all.flatMap((writes) => writes[kind]);
  return { surges: gather('surges'), evictions: gather('evictions'), restores: gather('restores') };
}

/** The audit log has no bodies, so a write to the count is a surge before the first eviction, and a restore after. */
function writesByWorkload({ workloads, requests, oldPods }: Run): Writes[] {
  const scales = accepted(requests, 'patch', 'deployments', 'scale');
  const handovers = accepted(requests, 'patch', 'pods');
  const allEvictions = accepted(requests, 'create', 'pods', 'eviction');
  return workloads.map(({ app }) => {
    const pods = ofApp(oldPods, app).map(({ name }) => name);
    // An eviction that seemed to have collided is sent twice.
    const evictions = pods.flatMap((pod) => arrivals(allEvictions, [pod]).slice(0, 1));
    const counts = arrivals(scales, [app]);
    const turn = Math.min(...evictions);
    const surges = [...arrivals(handovers, pods), ...counts.filter((time) => time < turn)];
    return { surges, evictions, restores: counts.filter((time) => time >= turn) };
  });
}

function accepted(requests: AuditedRequest[], verb: string, resource: string, subresource?: string): AuditedRequest[] {
  return requests.filter(
    (each) => each.verb === verb && each.resource === resource && each.subresource === subresource && each.code < 300,
  );
}

function arrivals(requests: AuditedRequest[], names: string[]): number[] {
  return requests
    .filter(({ name = '', uri }) => names.includes(name) && !uri.includes('dryRun'))
    .map(({ time }) => time);
}

function ofApp(pods: PodRecord[], app: string): PodRecord[] {
  return pods.filter((pod) => pod.app === app);
}

function timesOf(pods: PodRecord[], moment: keyof PodRecord & `${string}At`): number[] {
  return ascending(pods.flatMap((pod) => pod[moment] ?? []));
}

function longest(milliseconds: number[]): number | undefined {
  return ratio(ascending(milliseconds).at(-1), 1000);
}

function ascending(values: number[]): number[] {
  return values.toSorted((a, b) => a - b);
}
