import { OUTCOMES, type Outcome, worstOf } from '../../shared/inspection/legs.js';
import { type Prospect, wavesOf } from '../../shared/inspection/prospects.js';
import { changeFor, remedyBefore } from '../../shared/inspection/remedies.js';
import type { Node } from '../../shared/objects/types.js';
import { plural, type Verdict } from '../../shared/reasons/verdict.js';
import type { Method } from '../../shared/workflows/record.js';
import { printable } from './printable.js';
import { aligned, colors, wrapped } from './text.js';

interface Row {
  namespace: string;
  name: string;
  kind: string;
  role?: string;
  nodes: string[];
  pods: number;
  count: number;
  outcome: Outcome;
  atCutOff: boolean;
  method: Method;
  waves: number;
  /** Why this method, and why this outcome. */
  why: Verdict;
  reason: Verdict;
  remedy?: string;
  change?: string;
}

export interface PlanReport {
  nodes: string[];
  outcome: Outcome;
  holds: (Verdict & { remedy?: string })[];
  workloads: Row[];
}

const BADGES: Record<Outcome, string> = {
  moves: colors.green('✔ moves'),
  gap: colors.yellow('! gap'),
  unknown: colors.yellow('? cannot tell'),
  blocked: colors.red('✖ blocked'),
};
const TALLIES: Record<Outcome, string> = {
  moves: 'with no gap',
  gap: 'with a gap',
  unknown: 'uncertain',
  blocked: 'blocked',
};

export function planReportOf(nodes: Node[], prospects: Prospect[], holds: Verdict[]): PlanReport {
  const rank = ({ outcome }: Row): number => OUTCOMES.indexOf(outcome);
  return {
    nodes: nodes.map(({ metadata }) => metadata.name),
    outcome: holds.length > 0 ? 'blocked' : (worstOf(prospects)?.outcome ?? 'moves'),
    holds: holds.map((hold) => ({ ...hold, remedy: remedyBefore(hold) })),
    workloads: prospects.map(rowOf).sort((a, b) => rank(b) - rank(a) || (labelOf(a) < labelOf(b) ? -1 : 1)),
  };
}

export function renderPlan({ nodes, outcome, holds, workloads }: PlanReport, width: number): string[] {
  const tally = OUTCOMES.flatMap((each) => {
    const count = workloads.filter((row) => row.outcome === each).length;
    return count > 0 ? `${count} ${TALLIES[each]}` : [];
  });
  const heads = aligned(workloads.map((row) => [BADGES[row.outcome], printable(labelOf(row)), howOf(row)]));
  return [
    `${BADGES[outcome]}  ${colors.bold(nodes.length === 1 ? nodes.join() : plural(nodes.length, 'node'))}`,
    ...(nodes.length > 1 ? wrapped(nodes.join(', '), '  ', width) : []),
    ...wrapped(
      tally.length > 0 ? `${plural(workloads.length, 'workload')}: ${tally.join(', ')}` : 'No pod has to move.',
      '  ',
      width,
    ),
    ...holds.flatMap((hold) => explained(hold, hold.remedy, '  ', width)),
    ...workloads.flatMap((row, index) => {
      const isLast = index === workloads.length - 1;
      const indent = isLast ? '     ' : '  │  ';
      return [
        `  ${isLast ? '└─' : '├─'} ${heads[index]}`,
        ...explained(row.reason, row.remedy, indent, width),
        ...(row.change ? [`${indent}  ${printable(row.change)}`] : []),
      ];
    }),
  ];
}

function rowOf({ course, outcome, reason, atCutOff = false }: Prospect): Row {
  const { profile, choice, legs } = course;
  const { namespace, workload, role, count } = profile;
  const isFine = outcome === 'moves' && !atCutOff;
  return {
    ...{ namespace, name: workload.name, kind: workload.kind, role },
    nodes: [...new Set(legs.flatMap(({ pod }) => pod.spec.nodeName ?? []))],
    ...{ pods: legs.length, count, outcome, atCutOff },
    method: legs.every(({ reason }) => reason.code === 'evicting') ? 'evict' : choice.method,
    ...{ waves: wavesOf(course), why: choice.why, reason },
    remedy: isFine ? undefined : remedyBefore(reason),
    change: isFine ? undefined : changeFor(reason, profile),
  };
}

function labelOf({ namespace, name, role }: Row): string {
  return `${namespace}/${name}${role ? ` (${role})` : ''}`;
}

function howOf({ pods, count, outcome, method, waves, atCutOff }: Row): string {
  const share = `${pods} of ${plural(Math.max(pods, count), 'pod')}`;
  if (outcome === 'blocked') return share;
  if (atCutOff) return `${share}, at the cut-off`;
  return `${share}, ${outcome === 'gap' ? 'evict' : method}${waves > 1 ? `, ${waves} waves` : ''}`;
}

function explained({ code, message }: Verdict, remedy: string | undefined, indent: string, width: number): string[] {
  return [
    ...wrapped(`${code}: ${message}`, indent, width),
    ...(remedy ? wrapped(`Fix: ${remedy}`, indent, width) : []),
  ];
}
