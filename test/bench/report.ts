/** The benchmark's tables, as lines. */
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { aligned } from '../../cli/views/text.js';
import * as figures from './figures.js';
import { type Goal, verdictOn } from './goals.js';
import type { Run } from './race.js';
import { POD_TIMES, podsIn, type Shape } from './shapes.js';
import { faultOf, secondsToWhole } from './trial.js';

export function heading(scale: number): string[] {
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model}), ${(totalmem() / 2 ** 30).toFixed(0)} GiB`;
  const software = `${process.platform} ${process.arch}, Node ${process.versions.node}`;
  return [
    `Machine: ${hardware}, ${software}; load ${shown(loadavg()[0], 1)} at the start.`,
    `Pods take ${POD_TIMES.startMs / 1000} s to start and ${POD_TIMES.stopMs / 1000} s to stop. "Whole" is when the nodes are empty and every workload is whole, with no extra pod.`,
    ...(scale === 1 ? [] : [`Scale ${scale}: the goals are set for scale 1.`]),
  ];
}

export function describe({ nodes, leaving, workloads, unrelated, isUpgrade }: Shape): string {
  const going = isUpgrade ? `${nodes} nodes, ${leaving} at a time` : `${leaving} of ${nodes} nodes`;
  const beside = unrelated ? `, beside ${podsIn(unrelated)} unrelated pods` : '';
  return `${going}; ${workloads.length} Deployments with ${podsIn(workloads)} pods${beside}`;
}

export function results(runs: Run[]): string[] {
  const kubectl = runs.find(({ contender }) => contender === 'kubectl');
  const columns: Record<string, (run: Run) => string> = {
    '': nameOf,
    whole: (run) => shown(secondsToWhole(run), 2, ' s'),
    speed: (run) => shown(figures.ratio(kubectl && secondsToWhole(kubectl), secondsToWhole(run)), 2, 'x'),
    empty: (run) => shown(figures.secondsToEmpty(run), 2, ' s'),
    outages: (run) => shown(figures.outages(run), 0),
    'pod-s missing': (run) => shown(figures.podSecondsMissing(run), 1),
    moved: (run) => shown(run.oldPods.length - run.stranded.length, 0),
    created: (run) => shown(run.newPods.length, 0),
    requests: (run) => shown(run.requests.length || undefined, 0),
    'per pod': (run) => shown(figures.requestsPerPod(run) || undefined, 1),
    memory: (run) => shown(run.peakMb, 0, ' MB'),
    ...(runs.some(({ bytes }) => bytes) && { read: (run: Run) => shown(figures.ratio(run.bytes, 1000), 0, ' kB') }),
  };
  return [
    ...aligned([Object.keys(columns), ...runs.map((run) => Object.values(columns).map((cell) => cell(run)))]),
    ...runs.filter(faultOf).map((run) => `${nameOf(run)} did not finish: ${faultOf(run)}`),
    ...runs.filter(({ invocations }) => invocations.length > 0).map(cost),
  ];
}

export function goalTable(goals: Goal[]): string[] {
  const row = (goal: Goal): string[] => {
    const { name, value, bound, limit, unit } = goal;
    return [name, shown(value, limit < 2 ? 3 : 2, unit), `${bound} ${limit}${unit}`, verdictOn(goal)];
  };
  return aligned(goals.map(row));
}

export function timeline(run: Run): string[] {
  const rows = Object.entries(figures.timelineOf(run))
    .filter(([, times]) => times.length > 0)
    .map(([phase, times]) => [
      phase,
      String(times.length),
      ...[times[0], figures.median(times), times.at(-1)].map((time) => shown(time, 3)),
    ]);
  return aligned([[`${nameOf(run)}, seconds from the start`, 'count', 'first', 'median', 'last'], ...rows]);
}

export function breakdown(run: Run): string[] {
  const kinds = run.requests.map(({ verb, resource = 'discovery', subresource, code }) =>
    [verb, subresource ? `${resource}/${subresource}` : resource, code >= 300 ? `(${code})` : ''].join(' '),
  );
  const rows = tally(kinds).map(([kind, count]) => [kind, String(count), shown(count / run.oldPods.length, 2)]);
  return aligned([[`${nameOf(run)}, requests`, 'count', 'per pod'], ...rows]);
}

function cost(run: Run): string {
  const { gbSeconds, sqsRequests } = figures.costOf(run);
  const byFunction = tally(run.invocations.map((invocation) => invocation.function));
  const invocations = `${run.invocations.length} invocations (${byFunction.map((each) => each.join(' ')).join(', ')})`;
  return `Lambda used ${invocations}, ${shown(gbSeconds, 1)} GB-seconds and ${sqsRequests} SQS requests, idle polling aside.`;
}

function nameOf({ contender, shape }: Run): string {
  const alone = shape.isUpgrade ? 'EKS alone' : 'kubectl drain';
  return { kubectl: alone, cli: 'presurge, command line', lambda: 'presurge, SQS and Lambda' }[contender];
}

/** Most frequent first. */
function tally(values: string[]): [string, number][] {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a);
}

function shown(value: number | undefined, digits: number, unit = ''): string {
  return value === undefined ? '-' : value.toFixed(digits) + unit;
}
