/** One contender's go at a site, as the lab's observer saw it. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LabNode, Observer } from '../lab/lab.js';
import type { Availability, PodRecord } from '../lab/observer.js';
import { pathOf } from '../lab/paths.js';
import type { Site } from './site.js';

const LOOK_MS = 400;
const SETTLE_LIMIT_MS = 60_000;

/** How a contender ended, in its own account. */
export interface Ending {
  failure?: string;
  /** For work that goes on after the last pod has moved. */
  doneAt?: number;
  peakMb?: number;
}

export interface WorkloadResult extends Availability {
  app: string;
  finalReplicas: number;
}

export interface Trial extends Ending {
  startedAt: number;
  /** When the contender returned. */
  endedAt: number;
  /** When the last pod became Ready or went. Absent unless the nodes ended empty and every workload whole. */
  wholeAt?: number;
  workloads: WorkloadResult[];
  /** The pods that were on the leaving nodes at the start, and those created since. */
  oldPods: PodRecord[];
  newPods: PodRecord[];
  /** Pods still on the leaving nodes at the end. */
  stranded: PodRecord[];
}

export async function runTrial(site: Site, leaving: LabNode[], contend: () => Promise<Ending>): Promise<Trial> {
  const observer = await site.lab.observe();
  const startedAt = Date.now();
  const ending = await contend();
  const endedAt = Date.now();
  const isSettled = await settle(site, observer);
  await observer.stop();
  if (observer.gaps > 0) throw new Error('The observer lost part of its watch, so its figures are void. Run it again.');

  const workloads = await resultsOf(site, observer);
  const pods = podsOf(site, observer);
  const names = new Set(leaving.map(({ name }) => name));
  const onLeaving = pods.filter(({ node = '' }) => names.has(node));
  const stranded = onLeaving.filter(({ goneAt }) => !goneAt);
  const isRestored = workloads.every(({ finalReplicas, initialServing }) => finalReplicas === initialServing);
  const isWhole = isSettled && isRestored && stranded.length === 0;
  return {
    ...{ ...ending, startedAt, endedAt, workloads, stranded },
    wholeAt: isWhole ? Math.max(lastChangeOf(pods), ending.doneAt ?? 0) : undefined,
    oldPods: onLeaving.filter(({ createdAt }) => createdAt === observer.startedAt),
    newPods: pods.filter(({ createdAt }) => createdAt > observer.startedAt),
  };
}

export function secondsToWhole({ startedAt, wholeAt }: Trial): number | undefined {
  return wholeAt && (wholeAt - startedAt) / 1000;
}

export function shortOfCapacity({ workloads }: Trial): WorkloadResult[] {
  return workloads.filter(({ lowestServing, initialServing }) => lowestServing < initialServing);
}

/** Why the trial did not end with empty nodes and whole workloads, if it did not. */
export function faultOf({ failure, wholeAt, stranded }: Trial): string | undefined {
  if (failure || wholeAt) return failure;
  return stranded.length > 0 ? `${stranded.length} pods stayed` : 'a workload did not come back to its size';
}

/** Looks seldom, because the kubelets share this process. The times come from the observer's records. */
async function settle(site: Site, observer: Observer): Promise<boolean> {
  for (const limit = Date.now() + SETTLE_LIMIT_MS; Date.now() < limit; ) {
    await sleep(LOOK_MS);
    const pods = podsOf(site, observer);
    if (Date.now() - lastChangeOf(pods) >= LOOK_MS && areWhole(site, pods)) return true;
  }
  return false;
}

function areWhole({ workloads }: Site, pods: PodRecord[]): boolean {
  const present = pods.filter(({ goneAt }) => !goneAt);
  if (present.some(({ readyAt, terminatingAt }) => !readyAt || terminatingAt)) return false;
  return workloads.every(({ name, replicas }) => present.filter(({ app }) => app === name).length === replicas);
}

function podsOf({ workloads }: Site, observer: Observer): PodRecord[] {
  const apps = new Set(workloads.map(({ name }) => name));
  return observer.pods().filter(({ app = '' }) => apps.has(app));
}

function lastChangeOf(pods: PodRecord[]): number {
  return pods.reduce((last, { readyAt = 0, goneAt = 0 }) => Math.max(last, readyAt, goneAt), 0);
}

async function resultsOf({ lab, workloads }: Site, observer: Observer): Promise<WorkloadResult[]> {
  const deployments = await lab.api.list(pathOf('Deployment'));
  const counts = new Map(deployments.map(({ metadata, spec }) => [metadata.name, spec.replicas]));
  return workloads.map(({ name }) => ({ app: name, ...observer.workload(name), finalReplicas: counts.get(name) }));
}
