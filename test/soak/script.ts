/** What one trial consists of. It follows from the trial's seed alone. */
import { Dice } from './dice.js';

const DEPLOYMENTS = ['free', 'free', 'min-available', 'zero-budget', 'one-unavailable', 'applied', 'warming'] as const;
const AUTOSCALED = ['autoscaled', 'autoscaled-rollout'] as const;
const FORMS = [...DEPLOYMENTS, ...AUTOSCALED, 'replica-set', 'rollout', 'canary', 'recreate', 'stateful'] as const;
const PLANNED = ['maintenance', 'command'] as const;
const NOTICES = ['spot', 'spot', 'managed-spot', 'hook', 'rebalance-then-spot', 'maintenance', 'maintenance'] as const;
const MEDDLING = [
  'scale',
  'roll out',
  'delete a pod',
  'delete the workload',
  'load changes',
  'node dies',
  'abort',
] as const;

export interface WorkloadScript {
  name: string;
  form: (typeof FORMS)[number];
  /** For each pod, the index of its leaving node. One past the last is the node that stays. */
  places: number[];
  startMs: number;
}

export interface Script {
  seed: number;
  nodes: { notice: (typeof NOTICES)[number] | 'command'; afterMs: number }[];
  workloads: WorkloadScript[];
  /** It is done to the first workload or the first node, this long after that node's drain has started. */
  meddling?: { what: (typeof MEDDLING)[number]; afterMs: number; amount: number };
}

export function scriptFor(seed: number): Script {
  const dice = new Dice(seed);
  const what = dice.chance(50) ? dice.pick(MEDDLING) : undefined;
  const nodes = Array.from({ length: dice.between(1, 4) }, (_, index) => ({
    notice: index === 0 && what === 'abort' ? dice.pick(PLANNED) : dice.chance(3) ? 'command' : dice.pick(NOTICES),
    afterMs: dice.pick([0, 0, dice.between(0, 2_000)]),
  }));
  const workloads = Array.from({ length: dice.between(1, 3) }, (_, index) => ({
    name: `w${seed}-${index}`,
    form: dice.pick(formsFor(index === 0 ? what : undefined)),
    places: [
      index % nodes.length,
      ...Array.from({ length: dice.between(0, 3) }, () => dice.between(0, nodes.length + 1)),
    ],
    startMs: dice.pick([100, 400, 1_200]),
  }));
  // Every node has something to move.
  for (const index of nodes.keys()) {
    if (!workloads.some(({ places }) => places.includes(index))) dice.pick(workloads).places.push(index);
  }
  const meddling = what && { what, afterMs: dice.between(0, 1_500), amount: dice.between(1, 6) };
  return { seed, nodes, workloads, meddling } as Script;
}

function formsFor(meddling?: (typeof MEDDLING)[number]): readonly WorkloadScript['form'][] {
  if (meddling === 'load changes') return AUTOSCALED;
  // Only a Deployment has a second method to turn to when a person takes its count.
  return meddling === undefined || meddling === 'abort' || meddling === 'node dies' ? FORMS : DEPLOYMENTS;
}

export function isPlanned({ nodes }: Script): boolean {
  return nodes.every(({ notice }) => (PLANNED as readonly string[]).includes(notice));
}
