/** Runs the contenders one after another on one lab, each on a fresh copy of the shape. */
import { setTimeout as sleep } from 'node:timers/promises';
import { HOME_NAMESPACE } from '../../shared/contract/names.js';
import { startNodegroup } from '../lab/actors/nodegroup.js';
import type { AuditedRequest } from '../lab/audit.js';
import type { Cloud } from '../lab/aws/cloud.js';
import type { Invocation } from '../lab/aws/lambda.js';
import type { Lab, LabNode } from '../lab/lab.js';
import { pathOf } from '../lab/paths.js';
import { byCommandLine, byKubectl, bySpotWarnings, LIMIT_SECONDS, warmUp } from './drains.js';
import { type Meter, startMeter } from './meter.js';
import { withCloud } from './program.js';
import { POD_TIMES, podsIn, type Shape } from './shapes.js';
import { Site } from './site.js';
import { type Ending, runTrial, type Trial } from './trial.js';
import { byEksAlone, shortenedTimes, withTheCommandLine, withTheStack } from './upgrades.js';

/** In running order: after a sweep, the command line would leave its work to the stack. */
export const CONTENDERS = ['kubectl', 'cli', 'lambda'] as const;
export type Contender = (typeof CONTENDERS)[number];

/** Lets the controllers' rate limits refill after the build. */
const REST_MS = 2_000;
const UNRELATED_PODS_A_NODE = 40;

export interface Run extends Trial {
  contender: Contender;
  shape: Shape;
  requests: AuditedRequest[];
  invocations: Invocation[];
  /** The SQS requests that the functions made themselves. */
  sqsCalls: number;
  /** From each release of the Lease to its next taking. */
  sliceGapsMs: number[];
  bytes?: number;
}

interface Heat {
  leaving: LabNode[];
  contend: Record<Contender, () => Promise<Ending>>;
}

export function race(shape: Shape, contenders: Contender[], progress: (text: string) => void): Promise<Run[]> {
  return withCloud(POD_TIMES, async (cloud) => {
    const meter = shape.countsBytes ? await startMeter(cloud) : undefined;
    const site = await Site.open(cloud.lab, 'bench');
    const runs: Run[] = [];
    for (const contender of contenders) {
      progress(`${contender}: building`);
      if (contender === 'lambda') await warmUp(cloud.stack, site);
      await Promise.all([site.clear(), forgetWorkflows(cloud.lab)]);
      const heat = await (shape.isUpgrade
        ? upgradeHeat(cloud, site, shape, contender)
        : drainHeat(cloud, site, shape, meter));
      await sleep(REST_MS);
      progress(`${contender}: running`);
      runs.push({ shape, ...(await measure(cloud, site, heat, contender, meter)) });
    }
    return runs;
  });
}

async function drainHeat({ lab, stack }: Cloud, site: Site, shape: Shape, meter?: Meter): Promise<Heat> {
  const { unrelated = [] } = shape;
  const nodes = await site.addNodes('node', shape.nodes);
  const others = await site.addNodes('other', Math.ceil(podsIn(unrelated) / UNRELATED_PODS_A_NODE), 'others');
  await site.add(unrelated, others, 'others');
  await site.populate(shape.workloads, nodes);
  const leaving = nodes.slice(0, shape.leaving);
  const limit = shape.hasDeadline ? '--deadline=120s' : `--timeout=${LIMIT_SECONDS}s`;
  const args = ['drain', ...leaving.map(({ name }) => name), limit];
  const contend = {
    kubectl: () => byKubectl(lab, leaving),
    cli: () => byCommandLine(lab, args, meter && { KUBECONFIG: meter.kubeconfig }),
    lambda: () => bySpotWarnings(stack, leaving),
  };
  return { leaving, contend };
}

async function upgradeHeat(cloud: Cloud, site: Site, shape: Shape, name: string): Promise<Heat> {
  const size = { nodes: shape.nodes, maxUnavailable: shape.leaving, node: { cpu: 16 } };
  const group = await startNodegroup(cloud, site.scene, { name, ...size, ...shortenedTimes(POD_TIMES.startMs) });
  await site.populate(shape.workloads, group.nodes);
  const contend = {
    kubectl: () => byEksAlone(group),
    cli: () => withTheCommandLine(cloud, group),
    lambda: () => withTheStack(cloud, group),
  };
  return { leaving: [...group.nodes], contend };
}

async function measure(
  { lab, aws, stack }: Cloud,
  site: Site,
  { leaving, contend }: Heat,
  contender: Contender,
  meter?: Meter,
): Promise<Omit<Run, 'shape'>> {
  const bytesBefore = meter?.bytes ?? 0;
  const stopWatching = await watchSliceGaps(lab);
  const trial = await runTrial(site, leaving, contend[contender]);
  // Messages that come after the work is done cost requests and invocations too.
  trial.failure ??= await stack.idle().then(
    () => undefined,
    (error) => error.message,
  );
  const { startedAt, wholeAt = trial.endedAt } = trial;
  const invocations = stack.invocations.filter(({ start }) => start >= startedAt);
  const peaks = invocations.flatMap(({ peakRssMb }) => peakRssMb ?? []);
  return {
    ...{ ...trial, contender, invocations },
    peakMb: peaks.length > 0 ? Math.max(...peaks) : trial.peakMb,
    requests: lab.requests(contender === 'kubectl' ? 'operator' : 'presurge').filter(({ time }) => time >= startedAt),
    sqsCalls: aws.callsTo('sqs').filter(({ at }) => at >= startedAt).length,
    sliceGapsMs: stopWatching().flatMap(({ from, to }) => (from < wholeAt ? to - from : [])),
    bytes: meter && contender !== 'kubectl' ? meter.bytes - bytesBefore : undefined,
  };
}

/** The result ends the watch, and gives the stretches in which the Lease was free between two holders. */
async function watchSliceGaps(lab: Lab): Promise<() => { from: number; to: number }[]> {
  const gaps: { from: number; to: number }[] = [];
  let wasHeld = false;
  let from: number | undefined;
  const watch = await lab.api.watch(
    `/apis/coordination.k8s.io/v1/namespaces/${HOME_NAMESPACE}/leases`,
    ({ object }) => {
      const isHeld = Boolean(object.spec.holderIdentity);
      if (wasHeld && !isHeld) from = Date.now();
      if (!wasHeld && isHeld && from) gaps.push({ from, to: Date.now() });
      wasHeld = isHeld;
    },
  );
  return () => {
    watch.stop();
    return gaps;
  };
}

async function forgetWorkflows({ api }: Lab): Promise<void> {
  const names = (await api.list(pathOf('ConfigMap', HOME_NAMESPACE))).map(({ metadata }) => metadata.name);
  const records = names.filter((name) => /^(wf|surge)-/.test(name));
  await Promise.all(records.map((name) => api.delete(pathOf('ConfigMap', HOME_NAMESPACE, name))));
}
