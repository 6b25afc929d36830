/** The clusters that the benchmark drains. */
import type { Workload } from './site.js';

export const POD_TIMES = { startMs: 8_000, stopMs: 200 };
/** The longest outlasts a slice. */
const MIXED_START_MS = [1_000, 3_000, 8_000, 15_000, 25_000];
const ONE_AT_A_TIME = { maxUnavailable: 1 };

export interface Shape {
  nodes: number;
  leaving: number;
  workloads: Workload[];
  /** Workloads on nodes of their own, which no drain touches. */
  unrelated?: Workload[];
  /** The command line is given the spot warning's two minutes too. */
  hasDeadline?: boolean;
  /** The nodes are a managed node group, and `leaving` of them are replaced at a time. */
  isUpgrade?: boolean;
  countsBytes?: boolean;
}

/** Turns a number of nodes or workloads at full scale into that of this run. */
export type Scaled = (count: number) => number;

export function dense(scaled: Scaled): Shape {
  return { nodes: 4, leaving: 1, workloads: [...singles(scaled(24)), ...budgeted(scaled(4), 16)] };
}

export function storm(scaled: Scaled): Shape {
  const workloads = [...singles(scaled(300)), ...budgeted(scaled(100), 12)];
  return { nodes: 3 * scaled(50), leaving: scaled(50), workloads, hasDeadline: true };
}

export function ordinary(scaled: Scaled): Shape {
  const guarded = several(scaled(8), 'guarded', { replicas: 1, budget: { minAvailable: 1 } });
  return { nodes: 4, leaving: 1, workloads: [...singles(scaled(16)), ...guarded, ...budgeted(scaled(8), 3)] };
}

export function manyNamespaces(scaled: Scaled): Shape {
  const teams = scaled(60);
  const workloads = [singles(teams), budgeted(teams, 3)].flatMap((each) =>
    each.map((workload, index) => ({ ...workload, namespace: `team-${index}` })),
  );
  return { nodes: 8, leaving: 2, workloads };
}

export function mixedStarts(scaled: Scaled): Shape {
  const workloads = [singles(scaled(40)), budgeted(scaled(10), 8)].flatMap((each) =>
    each.map((workload, index) => ({ ...workload, startMs: MIXED_START_MS.at(-1 - (index % MIXED_START_MS.length)) })),
  );
  return { nodes: 4, leaving: 1, workloads };
}

export function noBudgets(scaled: Scaled): Shape {
  const shape = dense(scaled);
  return { ...shape, workloads: shape.workloads.map((workload) => ({ ...workload, budget: undefined })) };
}

export function upgrade(scaled: Scaled): Shape {
  const workloads = [...singles(scaled(24)), ...budgeted(scaled(8), 6)];
  return { nodes: 4 * scaled(3), leaving: scaled(3), workloads, isUpgrade: true };
}

export function alone(scaled: Scaled): Shape {
  return { ...dense(scaled), countsBytes: true };
}

/** Half of the unrelated pods share the drained workloads' namespace. */
export function crowded(scaled: Scaled): Shape {
  const shape = alone(scaled);
  const unrelated = several(podsIn(shape.workloads), 'other', { replicas: 10 });
  return { ...shape, unrelated: unrelated.map((each, index) => (index % 2 ? { ...each, namespace: 'others' } : each)) };
}

export function podsIn(workloads: Workload[]): number {
  return workloads.reduce((sum, { replicas }) => sum + replicas, 0);
}

function singles(count: number): Workload[] {
  return several(count, 'single', { replicas: 1 });
}

function budgeted(count: number, replicas: number): Workload[] {
  return several(count, 'fleet', { replicas, budget: ONE_AT_A_TIME });
}

function several(count: number, prefix: string, workload: Omit<Workload, 'name'>): Workload[] {
  return Array.from({ length: count }, (_, index) => ({ name: `${prefix}-${index}`, ...workload }));
}
