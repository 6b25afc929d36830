import stringWidth from 'fast-string-width';
import { formatDuration } from '../../shared/objects/durations.js';
import { remedyFor, verdict } from '../../shared/reasons/verdict.js';
import { hasDipped } from '../../shared/reports/workload.js';
import { isStalled } from '../../shared/workflows/pace.js';
import type { Entry, State, Workflow } from '../../shared/workflows/record.js';
import { isOpen, stateOf } from '../../shared/workflows/state.js';
import { isToldByRow, type Moment, renderMoves, renderMovesDensely, tallyOf } from './moves.js';
import { printable } from './printable.js';
import { nextCommandFor, triggerOf, type Viewpoint } from './summary.js';
import { aligned, clock, colors, labelled, shortened, wrapped } from './text.js';
import { countdown, limitOf, span } from './waits.js';

const BADGES: Record<State | 'stalled', string> = {
  scheduled: colors.blue('◷ scheduled'),
  queued: colors.blue('○ queued'),
  running: colors.cyan('● running'),
  stalled: colors.yellow('! stalled'),
  done: colors.green('✔ done'),
  stuck: colors.red('✖ stuck'),
  aborted: colors.yellow('■ aborted'),
};

/** With more workflows than this, those that need no attention are listed briefly. */
const MOST_IN_FULL = 3;
/** With more workloads than this, a line sums them up. */
const MOST_UNTALLIED = 5;

/** A summary for each workflow, above a tree of its workloads. */
export function renderWorkflows(workflows: Workflow[], view: Viewpoint, width: number): string[] {
  const isBrief = (workflow: Workflow): boolean => workflows.length > MOST_IN_FULL && !isActive(workflow, view);
  const full = workflows.filter((each) => !isBrief(each)).map((workflow) => renderWorkflow(workflow, view, width));
  return [...full, renderBriefly(workflows.filter(isBrief), view, width)]
    .flatMap((lines) => (lines.length > 0 ? ['', ...lines] : []))
    .slice(1);
}

/** The same for a screen of `height` lines. Details give way first, then workloads, and nodes last. */
export function renderFrame(workflows: Workflow[], view: Viewpoint, width: number, height: number): string[] {
  const workloads = workflows.filter((each) => isActive(each, view)).flatMap(({ status }) => status.moves);
  const full = workloads.length < height ? renderWorkflows(workflows, view, width) : undefined;
  const lines = full && full.length <= height ? full : renderDensely(workflows, view, width, height);
  return lines.length > height ? [...lines.slice(0, height - 1), '… and more: `presurge status` lists all'] : lines;
}

export function renderEntry({ at, stage = '', subject, text }: Entry, node: string): string {
  return `${colors.dim(clock(at))}  ${printable(`${node}  ${stage.padEnd(11)}  ${subject ? `${subject}: ${text}` : text}`)}`;
}

/** The state and the node. */
export function renderTitle(workflow: Workflow, view: Viewpoint, width: number): string[] {
  const label = `${badgeOf(workflow, view)}  `;
  return labelled(label, workflow.node.name, width).map((line, index) =>
    index === 0 ? label + colors.bold(line.slice(label.length)) : colors.bold(line),
  );
}

function renderWorkflow(workflow: Workflow, view: Viewpoint, width: number): string[] {
  const { moves } = workflow.status;
  const moment = momentOf(workflow, view);
  const texts = [...messagesOf(workflow, moment), ...(moves.length > MOST_UNTALLIED ? [tallyOf(moves, moment)] : [])];
  const remedy = remedyOf(workflow);
  return [
    ...renderHead(workflow, view, width),
    ...texts.flatMap((text) => wrapped(text, '  ', width)),
    ...renderMoves(workflow, moment, width),
    ...(remedy ? wrapped(`Fix: ${remedy}`, '  ', width) : []),
    ...renderCommands(workflow, view),
  ];
}

function renderDensely(workflows: Workflow[], view: Viewpoint, width: number, height: number): string[] {
  const active = workflows.filter((workflow) => isActive(workflow, view));
  const rest = renderBriefly(
    workflows.filter((workflow) => !isActive(workflow, view)),
    view,
    width,
  );
  const heads = active.map((workflow) => {
    const { moves, verdict: why } = workflow.status;
    const text = moves.length > 0 ? tallyOf(moves, momentOf(workflow, view)) : why.message;
    return [...renderHead(workflow, view, width), ...(moves.length === 1 ? [] : wrapped(text, '  ', width))];
  });
  const room = height - heads.flat().length - Math.min(rest.length, Math.floor(height / 4));
  if (room < 0) return [...renderBriefly(active, view, width), ...rest];
  const each = Math.floor(room / active.length);
  const trees = active.flatMap((workflow, index) => [
    ...(heads[index] ?? []),
    ...renderMovesDensely(workflow, momentOf(workflow, view), width, each),
  ]);
  return [...trees, ...rest];
}

/** One line each. On a narrow screen the trigger goes, then the node's domain, and the id still tells them apart. */
function renderBriefly(workflows: Workflow[], view: Viewpoint, width: number): string[] {
  const table = (nameOf: (name: string) => string, isWide: boolean): string[] =>
    aligned(
      workflows.map((workflow) => [
        badgeOf(workflow, view),
        ...[nameOf(workflow.node.name), workflow.id, isWide ? (triggerOf(workflow) ?? '') : ''].map(printable),
        printable(gistOf(workflow)),
        isWide ? timesOf(workflow, momentOf(workflow, view)).filter(Boolean).join(' · ') : '',
      ]),
    );
  const fits = (lines: string[]): boolean => lines.every((line) => stringWidth(line) <= width);
  const forms = [table(String, true), table(String, false)];
  return forms.find(fits) ?? table((name) => shortened(name.split('.')[0] ?? name, Math.max(12, width - 54)), false);
}

function gistOf({ status }: Workflow): string {
  const dipped = status.moves.filter(({ receipt }) => hasDipped(receipt)).length;
  if (status.missedDeadline) return 'deadline-missed';
  return status.state === 'done' && dipped > 0 ? `${status.verdict.code}, ${dipped} fell short` : status.verdict.code;
}

function renderHead(workflow: Workflow, view: Viewpoint, width: number): string[] {
  const details = [workflow.id, triggerOf(workflow), ...timesOf(workflow, momentOf(workflow, view))];
  return [...renderTitle(workflow, view, width), ...wrapped(details.filter(Boolean).join(' · '), '  ', width)];
}

function messagesOf(workflow: Workflow, { phase }: Moment): string[] {
  const { status } = workflow;
  const missed = status.missedDeadline ? [`Deadline missed: ${verdict('deadline-missed').message}`] : [];
  if (phase === 'stalled')
    return ['No process is driving this workflow. Nothing moves and nothing is undone until one does.', ...missed];
  return [...(isToldByRow(workflow) ? [] : [status.verdict.message]), ...missed];
}

/** A row gives its own remedy. */
function remedyOf({ status: { moves, verdict: why } }: Workflow): string | undefined {
  const isInRow =
    why.code !== 'observed' && moves.some((move) => move.step !== 'finish' && move.verdict.code === why.code);
  return isInRow ? undefined : remedyFor(why);
}

/** Never wrapped, so that they can be copied. */
function renderCommands(workflow: Workflow, view: Viewpoint): string[] {
  const id = printable(workflow.id);
  const next = nextCommandFor(workflow, view);
  if (next)
    return [`  Next: ${colors.bold(printable(next))}${next.includes('replay') ? `, or presurge abort ${id}` : ''}`];
  if (isOpen(workflow)) return workflow.request.abortedBy ? [] : [colors.dim(`  To undo: presurge abort ${id}`)];
  return workflow.status.moves.length > 0 ? [colors.dim(`  What it cost: presurge report ${id}`)] : [];
}

function timesOf(workflow: Workflow, { now, phase }: Moment): string[] {
  const { state, step, since, until, deadline, startedAt, endedAt, seenAt } = workflow.status;
  const ahead = deadline === undefined ? undefined : `deadline ${countdown(deadline, now)}`;
  if (phase === 'stalled') return [`last seen ${countdown(seenAt, now)}`, ahead ?? ''];
  if (stateOf(workflow) === 'scheduled') return until === undefined ? [] : [`starts ${countdown(until, now)}`];
  if (phase === 'ended' && endedAt !== undefined) {
    const took = startedAt === undefined ? '' : `took ${formatDuration(endedAt - startedAt)}`;
    return [took, now - endedAt > 5_000 ? `ended ${span(now - endedAt)} ago` : ''];
  }
  return [`${state === 'running' ? step : 'waiting'} for ${span(now - since)}`, ahead ?? limitOf(workflow.status, now)];
}

function momentOf(workflow: Workflow, { now, isLeaseHeld }: Viewpoint): Moment {
  const phase = isStalled(workflow, isLeaseHeld, now) ? 'stalled' : isOpen(workflow) ? 'live' : 'ended';
  return { now, phase, isAborted: stateOf(workflow) === 'aborted' };
}

function badgeOf(workflow: Workflow, view: Viewpoint): string {
  return BADGES[momentOf(workflow, view).phase === 'stalled' ? 'stalled' : stateOf(workflow)];
}

function isActive(workflow: Workflow, view: Viewpoint): boolean {
  return ['running', 'stuck'].includes(stateOf(workflow)) || momentOf(workflow, view).phase === 'stalled';
}
