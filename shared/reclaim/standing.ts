/** How full each node is, and what keeps it in the cluster. */
import { type Utilisation, utilisation } from '../capacity/utilisation.js';
import type { Picture } from '../inspection/picture.js';
import { type Prospect, prospectsOf } from '../inspection/prospects.js';
import { type Course, Rehearsal } from '../inspection/rehearsal.js';
import { isNodeReady } from '../objects/nodes.js';
import { isFinished, staysOnNode } from '../objects/pods.js';
import type { Node } from '../objects/types.js';
import type { Pass } from '../planner/pass.js';
import { userBudgetsOver } from '../planner/profile.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { foreignMarkOf } from '../workflows/upkeep.js';
import { nameOf } from '../workloads/group.js';
import { restraintsOn } from '../workloads/restraints.js';
import { objectionsTo, pinOn } from './autoscaler.js';

export interface Keeper extends Verdict {
  /** The workload. Absent for the node itself. */
  subject?: string;
}

export interface Standing {
  node: Node;
  state: 'empty' | 'underused' | 'in-use' | 'out-of-service';
  utilisation: Utilisation;
  pods: { movable: number; staying: number };
  keptBy: Keeper[];
}

export function standingsOf(picture: Picture, nodes: readonly Node[]): Standing[] {
  const rehearsal = new Rehearsal(picture, nodes);
  const courses = rehearsal.oneByOne();
  return nodes.map((node) => {
    const { name } = node.metadata;
    const its = courses.get(name) ?? [];
    const pods = picture.inventory.podsOn(name).filter((pod) => !isFinished(pod));
    const movable = its.flatMap(({ legs }) => legs).length;
    const use = utilisation(node, pods);
    const state = stateOf(node, movable, loadOf(use) < picture.policy.reclaim.threshold);
    const keptBy = [
      ...(state === 'in-use' ? [wellUsed(use, picture.policy.reclaim.threshold)] : []),
      ...[pinOn(node) ?? []].flat(),
      ...its.flatMap((course) => objectionsIn(rehearsal.pass, course)),
      ...prospectsOf(its, () => picture.forecast.trial([name])).flatMap((prospect) => keeperOf(prospect) ?? []),
    ];
    const staying = pods.filter(staysOnNode).length;
    return { node, state, utilisation: use, pods: { movable, staying }, keptBy: distinct(keptBy) };
  });
}

export function isInService(node: Node): boolean {
  return isNodeReady(node) && !node.spec.unschedulable && !node.metadata.deletionTimestamp && !foreignMarkOf(node);
}

/** As cluster-autoscaler counts: the fuller of CPU and memory. */
export function loadOf({ movable }: Utilisation): number {
  return Math.max(movable.cpu, movable.memory);
}

export function percent(fraction: number): string {
  return `${Math.round(fraction * 100)}%`;
}

/** Undefined if every pod has a place and gets its replacement first. */
export function keeperOf({ course, outcome, reason }: Prospect): Keeper | undefined {
  const subject = nameOf(course.profile);
  if (outcome !== 'moves') return { ...reason, subject };
  const unready = course.legs.find(({ place }) => place !== 'beside')?.pod.metadata.name;
  return unready === undefined ? undefined : { ...verdict('cannot-tell', `${unready} is not serving.`), subject };
}

function stateOf(node: Node, movable: number, isUnderused: boolean): Standing['state'] {
  if (!isInService(node)) return 'out-of-service';
  if (movable === 0) return 'empty';
  return isUnderused ? 'underused' : 'in-use';
}

function wellUsed(use: Utilisation, threshold: number): Keeper {
  return verdict('well-used', `${percent(loadOf(use))} is requested, and the threshold is ${percent(threshold)}.`);
}

/** Restraints that a drain would wait out count too. */
function objectionsIn(pass: Pass, { profile, legs }: Course): Keeper[] {
  const { now } = pass;
  return legs
    .flatMap(({ pod }) => {
      const budgets = userBudgetsOver(pass, pod);
      const restraints = restraintsOn({ pod, group: profile, budgets, jobsUntil: now + 1, force: false, now });
      return [...restraints.map((restraint) => restraint.verdict), ...objectionsTo(pod, budgets, now)];
    })
    .map((objection) => ({ ...objection, subject: nameOf(profile) }));
}

function distinct(keepers: Keeper[]): Keeper[] {
  const first = new Map<string, Keeper>();
  for (const keeper of keepers) {
    const key = `${keeper.code} ${keeper.subject}`;
    if (!first.has(key)) first.set(key, keeper);
  }
  return [...first.values()];
}
