import { formatDuration } from '../../shared/objects/durations.js';
import { plural, remedyFor } from '../../shared/reasons/verdict.js';
import { isStalled } from '../../shared/workflows/pace.js';
import type { Entry, Move, State, Workflow } from '../../shared/workflows/record.js';
import { isOpen, stateOf } from '../../shared/workflows/state.js';
import { nameOf } from '../../shared/workloads/group.js';
import { printable } from './printable.js';
import { nextCommandFor, triggerOf, type Viewpoint } from './summary.js';
import { aligned, clock, colors, wrapped } from './text.js';

const BADGES: Record<State | 'stalled', string> = {
  scheduled: colors.blue('◷ scheduled'),
  queued: colors.blue('○ queued'),
  running: colors.cyan('● running'),
  stalled: colors.yellow('! stalled'),
  done: colors.green('✔ done'),
  stuck: colors.red('✖ stuck'),
  aborted: colors.yellow('■ aborted'),
};

/** With more workflows than this, those that ended well get one line each. */
const MOST_IN_FULL = 3;

/** A summary line for each workflow, above a tree of its workloads. */
export function renderWorkflows(workflows: Workflow[], view: Viewpoint, width: number): string[] {
  const isBrief = (workflow: Workflow): boolean =>
    workflows.length > MOST_IN_FULL &&
    !['running', 'stuck'].includes(stateOf(workflow)) &&
    !isStalled(workflow, view.isLeaseHeld, view.now);
  const full = workflows
    .filter((workflow) => !isBrief(workflow))
    .flatMap((workflow) => ['', ...renderWorkflow(workflow, view, width)]);
  const brief = aligned(
    workflows.filter(isBrief).map((workflow) => [...headOf(workflow, view).slice(0, 4), workflow.status.verdict.code]),
  );
  return [...full, ...(brief.length > 0 ? ['', ...brief] : [])].slice(1);
}

export function renderEntry({ at, stage = '', subject, text }: Entry, node: string): string {
  return `${colors.dim(clock(at))}  ${node}  ${stage.padEnd(11)}  ${printable(subject ? `${subject}: ${text}` : text)}`;
}

function renderWorkflow(workflow: Workflow, view: Viewpoint, width: number): string[] {
  const { status } = workflow;
  const [badge, node, ...details] = headOf(workflow, view);
  const stalled = isStalled(workflow, view.isLeaseHeld, view.now);
  const lines = [`${badge}  ${colors.bold(node ?? '')}`, ...wrapped(details.filter(Boolean).join(' · '), '  ', width)];
  const isInRows =
    stateOf(workflow) === 'running' && status.moves.some(({ step }) => step === status.step && step !== 'finish');
  const message = stalled ? 'No process is driving this workflow.' : isInRows ? undefined : status.verdict.message;
  if (message) lines.push(...wrapped(message, '  ', width));
  lines.push(...renderMoves(workflow, view.now, width));
  const remedy = status.moves.some(({ blocked, verdict }) => blocked && verdict.code === status.verdict.code)
    ? undefined
    : remedyFor(status.verdict);
  if (remedy && !isInRows) lines.push(...wrapped(`Fix: ${remedy}`, '  ', width));
  const next = nextCommandFor(workflow, view);
  if (next)
    lines.push(`  Next: ${colors.bold(next)}${next.includes('replay') ? `, or presurge abort ${workflow.id}` : ''}`);
  return lines;
}

function headOf(workflow: Workflow, { now, isLeaseHeld }: Viewpoint): string[] {
  const badge = BADGES[isStalled(workflow, isLeaseHeld, now) ? 'stalled' : stateOf(workflow)];
  return [badge, workflow.node.name, workflow.id, triggerOf(workflow) ?? '', ...timesOf(workflow, now)];
}

function timesOf(workflow: Workflow, now: number): string[] {
  const { state, step, since, until, deadline, startedAt, endedAt } = workflow.status;
  if (state === 'scheduled') return until === undefined ? [] : [`starts ${countdown(until, now)}`];
  if (!isOpen(workflow) && endedAt !== undefined) {
    const took = startedAt === undefined ? '' : `took ${formatDuration(endedAt - startedAt)}`;
    return [took, now - endedAt > 5_000 ? `ended ${span(now - endedAt)} ago` : ''];
  }
  const limit =
    deadline !== undefined
      ? `deadline ${countdown(deadline, now)}`
      : until !== undefined
        ? `limit ${countdown(until, now)}`
        : '';
  return [`${state === 'running' ? step : 'waiting'} for ${span(now - since)}`, limit];
}

function renderMoves(workflow: Workflow, now: number, width: number): string[] {
  const isLive = isOpen(workflow);
  const moves = workflow.status.moves.toSorted(
    (a, b) => Number(a.step === 'finish') - Number(b.step === 'finish') || nameOf(a).localeCompare(nameOf(b)),
  );
  const rows = aligned(
    moves.map((move) => [stateCell(move, isLive), nameOf(move), move.method, servingCell(move, isLive)]),
  );
  return moves.flatMap((move, index) => {
    const isLast = index === moves.length - 1;
    const indent = isLast ? '       ' : '  │    ';
    const details = detailsOf(move, isLive, now).flatMap((text) => wrapped(text, indent, width));
    return [`  ${isLast ? '└─' : '├─'} ${rows[index]}`, ...details];
  });
}

function stateCell({ step, blocked, verdict }: Move, isLive: boolean): string {
  if (step === 'finish') return colors.green('✔ moved');
  if (verdict.code === 'observed') return colors.blue('○ would move');
  if (blocked && remedyFor(verdict)) return colors.red('✖ blocked');
  return isLive ? colors.cyan(`◐ ${step}`) : colors.yellow('■ not moved');
}

function servingCell({ count, receipt, step }: Move, isLive: boolean): string {
  if (count === 0) return '';
  const [, serving = count] = receipt.samples.at(-1) ?? [];
  if (isLive && step !== 'finish') return `${serving}/${count} serving`;
  return receipt.lowest < count ? colors.yellow(`fell to ${receipt.lowest}/${count}`) : `kept ${count}/${count}`;
}

function detailsOf(move: Move, isLive: boolean, now: number): string[] {
  const { step, blocked, verdict, why, since, until, cutOffAt, left } = move;
  // These two say something that the operator has to know even when all went well.
  const lasting =
    why.code === 'baseline-lost'
      ? [`${why.message} ${remedyFor(why)}`]
      : move.receipt.lowest < move.count && move.method === 'evict'
        ? [why.message]
        : [];
  if (step === 'finish') return lasting;
  const remedy = blocked || !isLive ? remedyFor(verdict) : undefined;
  if (!isLive || blocked)
    return [verdict.message, ...(remedy && verdict.code !== 'observed' ? [`Fix: ${remedy}`] : [])];
  const limit =
    cutOffAt !== undefined
      ? `${plural(left, 'pod')} evicted anyway ${countdown(cutOffAt, now)}`
      : until !== undefined
        ? `limit ${countdown(until, now)}`
        : '';
  return [`${verdict.message} (${[span(now - since), limit].filter(Boolean).join('; ')})`];
}

function countdown(time: number, now: number): string {
  return time >= now ? `in ${span(time - now)}` : `${span(now - time)} ago`;
}

function span(milliseconds: number): string {
  return formatDuration(Math.max(0, Math.round(milliseconds / 1000) * 1000));
}
