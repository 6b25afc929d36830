import type { Finding, Severity } from '../../shared/inspection/audit.js';
import { remedyBefore } from '../../shared/inspection/remedies.js';
import { append } from '../../shared/objects/multimap.js';
import { REASONS, type ReasonCode } from '../../shared/reasons/catalogue.js';
import { plural } from '../../shared/reasons/verdict.js';
import { printable } from './printable.js';
import { colors, wrapped } from './text.js';

interface Group {
  code: ReasonCode;
  severity: Severity;
  meaning: string;
  remedy?: string;
  findings: Omit<Finding, 'code' | 'severity'>[];
}

export interface AuditReport {
  passed: boolean;
  nodes: number;
  blockers: number;
  warnings: number;
  groups: Group[];
}

const BADGES: Record<Severity, string> = { blocker: colors.red('✖ blocker'), warning: colors.yellow('! warning') };

export function auditReportOf(
  findings: Finding[],
  { nodes, strict }: { nodes: number; strict?: boolean },
): AuditReport {
  const keyOf = ({ severity, code }: Finding): string => `${severity} ${code} `;
  const grouped = new Map<string, Finding[]>();
  for (const finding of findings.toSorted((a, b) => (keyOf(a) + a.subject < keyOf(b) + b.subject ? -1 : 1))) {
    append(grouped, keyOf(finding), finding);
  }
  const blockers = findings.filter(({ severity }) => severity === 'blocker').length;
  const passed = (strict ? findings.length : blockers) === 0;
  return { passed, nodes, blockers, warnings: findings.length - blockers, groups: [...grouped.values()].map(groupOf) };
}

/** The verdict comes last, where a long list leaves it on the screen. */
export function renderAudit(report: AuditReport, width: number, only?: Severity): string[] {
  const { passed, nodes, blockers, warnings, groups } = report;
  const tally = `${plural(blockers, 'blocker')} and ${plural(warnings, 'warning')} on ${plural(nodes, 'node')}`;
  return [
    ...groups.filter(({ severity }) => severity === (only ?? severity)).flatMap((group) => renderGroup(group, width)),
    `${passed ? colors.green('✔ passed') : colors.red('✖ failed')}  ${tally}`,
  ];
}

function groupOf(findings: Finding[]): Group {
  const [first] = findings as [Finding];
  const { code, severity } = first;
  return {
    ...{ code, severity, meaning: REASONS[code].meaning, remedy: remedyBefore(first) },
    findings: findings.map(({ kind, subject, message, nodes, change }) => ({ kind, subject, message, nodes, change })),
  };
}

function renderGroup({ code, severity, meaning, remedy, findings }: Group, width: number): string[] {
  return [
    `${BADGES[severity]}  ${colors.bold(code)} (${findings.length})`,
    ...wrapped(meaning, '  ', width),
    ...(remedy ? wrapped(`Fix: ${remedy}`, '  ', width) : []),
    ...findings.flatMap(({ kind, subject, message, nodes, change }, index) => {
      const isLast = index === findings.length - 1;
      const indent = isLast ? '     ' : '  │  ';
      const where = nodes.length === 0 ? '' : `, on ${nodes.length === 1 ? nodes[0] : plural(nodes.length, 'node')}`;
      return [
        `  ${isLast ? '└─' : '├─'} ${printable(subject)}  ${colors.dim(printable(kind + where))}`,
        ...(message === meaning ? [] : wrapped(message, indent, width)),
        // A command stays on one line, so that it can be copied.
        ...(change ? [indent + printable(change)] : []),
      ];
    }),
    '',
  ];
}
