/** The tree of a workflow's workloads. */
import stringWidth from 'fast-string-width';
import { formatDuration } from '../../shared/objects/durations.js';
import { plural, remedyFor } from '../../shared/reasons/verdict.js';
import { reportOf } from '../../shared/reports/report.js';
import { lengthOf } from '../../shared/reports/spans.js';
import { isBelow } from '../../shared/reports/totals.js';
import { hasDipped } from '../../shared/reports/workload.js';
import type { Move, Workflow } from '../../shared/workflows/record.js';
import { nameOf } from '../../shared/workloads/group.js';
import { printable } from './printable.js';
import { aligned, colors, labelled, shortened, wrapped } from './text.js';
import { countdown, limitOf, span } from './waits.js';

export interface Moment {
  now: number;
  /** A stalled workflow's rows are only what was last seen, and none of their limits will act. */
  phase: 'live' | 'stalled' | 'ended';
  /** What blocked an aborted workflow no longer needs a fix, and it cannot be replayed. */
  isAborted: boolean;
}

/** Budgets and siblings hold most evictions up for a moment, which needs no advice. */
const ADVICE_AFTER_MS = 5_000;
const SHORTEST_NAME = 16;

export function renderMoves(workflow: Workflow, moment: Moment, width: number): string[] {
  const moves = byAttention(workflow.status.moves);
  const unobserved = unobservedIn(workflow);
  const cells = moves.map((move) => [
    stateCell(move, moment),
    printable(nameOf(move)),
    move.method,
    servingCell(move, moment, unobserved(move)),
  ]);
  const rows = aligned(cells);
  const isTable = rows.every((row) => stringWidth(row) + 5 <= width);
  return moves.flatMap((move, index) => {
    const [branch, indent] = index === moves.length - 1 ? ['  └─ ', '       '] : ['  ├─ ', '  │    '];
    const head = isTable ? [branch + rows[index]] : stacked(cells[index] ?? [], branch, indent, width);
    return [...head, ...detailsOf(move, moment).flatMap((text) => wrapped(text, indent, width))];
  });
}

/** One line for each workload, in at most `height` lines, for a screen that cannot hold the whole tree. */
export function renderMovesDensely({ status }: Workflow, moment: Moment, width: number, height: number): string[] {
  const all = byAttention(status.moves);
  const moves = all.length > height ? all.slice(0, Math.max(0, height - 1)) : all;
  const cellsOf = (move: Move, name: string): string[] => [
    stateCell(move, moment),
    name,
    move.count === 0 ? '' : servingNow(move),
    move.step === 'finish' ? '' : waitCell(move, moment),
  ];
  const taken = Math.max(0, ...aligned(moves.map((move) => cellsOf(move, ''))).map((row) => stringWidth(row)));
  const room = Math.max(SHORTEST_NAME, width - taken - 7);
  const rows = aligned(moves.map((move) => cellsOf(move, shortened(nameOf(move), room))));
  if (moves.length < all.length && height > 0) rows.push(`… and ${all.length - moves.length} more`);
  return rows.map((row, index) => `  ${index === rows.length - 1 ? '└─' : '├─'} ${row}`);
}

export function tallyOf(moves: Move[], moment: Moment): string {
  const words = byAttention(moves).map((move) => stateOf(move, moment).word);
  const counts = [...new Set(words)].map((word) => `${words.filter((each) => each === word).length} ${word}`);
  const dipped = moves.filter(({ receipt }) => hasDipped(receipt)).length;
  return `${plural(moves.length, 'workload')}: ${counts.join(', ')}${dipped > 0 ? `; ${dipped} fell below count` : ''}`;
}

/** Whether a row tells what the workflow's own verdict does, which is prefixed with the row's name. */
export function isToldByRow({ status }: Workflow): boolean {
  return status.moves.some(
    (move) => move.step !== 'finish' && status.verdict.message === `${nameOf(move)}: ${move.verdict.message}`,
  );
}

/** The last lines of a long list are the first to be cut, so what needs a person comes first. */
function byAttention(moves: Move[]): Move[] {
  const rankOf = ({ step, verdict, receipt }: Move): number =>
    step === 'finish' ? (hasDipped(receipt) ? 2 : 3) : remedyFor(verdict) ? 0 : 1;
  return moves.toSorted((a, b) => rankOf(a) - rankOf(b) || nameOf(a).localeCompare(nameOf(b)));
}

function unobservedIn(workflow: Workflow): (move: Move) => number {
  const lengths = new Map(reportOf(workflow).workloads.map(({ uid, gaps }) => [uid, lengthOf(gaps)]));
  return ({ controller }) => lengths.get(controller.uid) ?? 0;
}

function stacked(
  [state, name = '', method, serving]: string[],
  branch: string,
  indent: string,
  width: number,
): string[] {
  const facts = [method, serving].filter(Boolean).join(' · ');
  const head = labelled(`${branch}${state}  `, name, width, indent);
  const joined = `${head.at(-1)} · ${facts}`;
  return stringWidth(joined) <= width ? head.with(-1, joined) : [...head, indent + facts];
}

function stateOf(
  move: Move,
  { phase, isAborted }: Moment,
): { symbol: string; word: string; color: (text: string) => string } {
  const { step, blocked, verdict, count } = move;
  if (step === 'finish') return { symbol: '✔', word: count === 0 ? 'gone' : 'moved', color: colors.green };
  if (verdict.code === 'observed') return { symbol: '○', word: 'would move', color: colors.blue };
  if (blocked && !isAborted && remedyFor(verdict)) return { symbol: '✖', word: 'blocked', color: colors.red };
  if (phase === 'ended') return { symbol: '■', word: 'not moved', color: colors.yellow };
  return phase === 'live'
    ? { symbol: '◐', word: step, color: colors.cyan }
    : { symbol: '!', word: step, color: colors.yellow };
}

function stateCell(move: Move, moment: Moment): string {
  const { symbol, word, color } = stateOf(move, moment);
  return color(`${symbol} ${word}`);
}

function servingNow({ count, receipt }: Move): string {
  const [, serving = count] = receipt.samples.at(-1) ?? [];
  return serving < count ? colors.yellow(`${serving}/${count}`) : `${serving}/${count}`;
}

function servingCell(move: Move, { phase }: Moment, unobservedMs: number): string {
  const { count, receipt, step } = move;
  if (count === 0) return '';
  if (phase === 'stalled') return `${servingNow(move)} when last seen`;
  const last = receipt.samples.at(-1);
  const isShort = last !== undefined && isBelow(last);
  if (phase === 'live' && (step !== 'finish' || isShort)) return `${servingNow(move)} serving`;
  if (hasDipped(receipt))
    return colors.yellow(`fell to ${receipt.lowest}/${count}, ${isShort ? 'not seen to recover' : 'recovered'}`);
  return unobservedMs > 0 ? `no dip seen, ${formatDuration(unobservedMs)} unobserved` : `kept ${count}/${count}`;
}

function waitCell({ verdict, since, cutOffAt, blocked }: Move, { now, phase }: Moment): string {
  if (phase !== 'live' || blocked) return printable(verdict.code);
  const time = cutOffAt === undefined ? span(now - since) : `cut-off ${countdown(cutOffAt, now)}`;
  return remedyFor(verdict) ? `${time} ${verdict.code}` : time;
}

function detailsOf(move: Move, { now, phase, isAborted }: Moment): string[] {
  const { step, blocked, verdict, since, cutOffAt, left } = move;
  if (step === 'finish' || isAborted) return lastingNotesOn(move);
  const isWaiting = phase === 'live' && !blocked;
  const remedy =
    verdict.code === 'observed' || (isWaiting && now - since < ADVICE_AFTER_MS) ? undefined : remedyFor(verdict);
  const limit =
    cutOffAt === undefined
      ? limitOf(move, now)
      : `${plural(left, 'pod')} evicted anyway ${countdown(Math.max(cutOffAt, now), now)}`;
  const times = [`waiting ${span(now - since)}`, limit].filter(Boolean).join('; ');
  return [isWaiting ? `${verdict.message} (${times})` : verdict.message, ...(remedy ? [`Fix: ${remedy}`] : [])];
}

/** What the operator has to know even when all went well. */
function lastingNotesOn({ why, method, receipt }: Move): string[] {
  if (why.code === 'baseline-lost') return [`${why.message} ${remedyFor(why)}`];
  return hasDipped(receipt) && method === 'evict' ? [why.message] : [];
}
