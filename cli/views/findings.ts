import { CHECKS, type Finding } from '../../shared/doctor/finding.js';
import { plural } from '../../shared/reasons/verdict.js';
import { printable } from './printable.js';
import { colors, wrapped } from './text.js';

const LOOKS: Record<Finding['status'], { symbol: string; paint: (text: string) => string }> = {
  fault: { symbol: '✖', paint: colors.red },
  unknown: { symbol: '?', paint: colors.red },
  warning: { symbol: '!', paint: colors.yellow },
  ok: { symbol: '✔', paint: colors.green },
  skipped: { symbol: '–', paint: colors.dim },
};
const STATUS_WIDTH = 11;
const CHECK_WIDTH = Math.max(...CHECKS.map((check) => check.length)) + 2;
const INDENT = ' '.repeat(STATUS_WIDTH + CHECK_WIDTH);

export function renderFindings(findings: Finding[], width: number): string[] {
  const tally = Object.keys(LOOKS).flatMap((status) => {
    const count = findings.filter((finding) => finding.status === status).length;
    if (count === 0) return [];
    return status === 'fault' || status === 'warning' ? plural(count, status) : `${count} ${status}`;
  });
  return [tally.join(', '), '', ...findings.flatMap((finding) => renderOne(finding, width))];
}

function renderOne({ check, status, message, fix }: Finding, width: number): string[] {
  const { symbol, paint } = LOOKS[status];
  const [first = '', ...rest] = wrapped(message, INDENT, width);
  const head = paint(`${symbol} ${status}`.padEnd(STATUS_WIDTH)) + check.padEnd(CHECK_WIDTH);
  return [head + first.trimStart(), ...rest, ...(fix ? renderFix(fix, width) : [])];
}

/** A fix that is one command is never wrapped, so that it can be copied. */
function renderFix(fix: string, width: number): string[] {
  const [first = '', ...rest] = fix.endsWith('.') ? wrapped(fix, `${INDENT}  `, width) : [printable(fix)];
  return [`${INDENT}→ ${first.trimStart()}`, ...rest];
}
