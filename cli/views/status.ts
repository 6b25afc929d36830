import { plural } from '../../shared/reasons/verdict.js';
import type { Controls } from '../../shared/store/controls.js';
import { isStalled } from '../../shared/workflows/pace.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { stateOf } from '../../shared/workflows/state.js';
import type { LetterSummary } from '../dead-letters.js';
import { printable } from './printable.js';
import { historyOf, type Viewpoint } from './summary.js';
import { clock, colors, labelled, wrapped } from './text.js';

export function conditionOf(workflow: Workflow, { isLeaseHeld, now }: Viewpoint): string {
  return isStalled(workflow, isLeaseHeld, now) ? 'stalled' : stateOf(workflow);
}

export function tallyOf(workflows: Workflow[], view: Viewpoint): string {
  const states = workflows.map((workflow) => conditionOf(workflow, view));
  const counts = [...new Set(states)]
    .sort()
    .map((state) => `${states.filter((each) => each === state).length} ${state}`);
  return workflows.length === 0 ? 'No workflows.' : `${plural(workflows.length, 'workflow')}: ${counts.join(', ')}`;
}

export function renderHolds({ pausedBy, policyError, policy }: Controls, width: number): string[] {
  const holds = [
    pausedBy && `Planned work is paused by ${pausedBy}. Run \`presurge resume\`.`,
    policyError,
    policy.mode === 'observe' && 'The policy is in observe mode: presurge changes nothing.',
  ];
  return holds.flatMap((text) => (text ? wrapped(text, '', width).map(colors.yellow) : []));
}

export function renderHistory(workflow: Workflow, width: number): string[] {
  const lines = historyOf(workflow).flatMap(({ at, stage = '', subject, text }) => {
    const head = `  ${clock(at)}  ${printable(stage).padEnd(11)}  `;
    return labelled(head, subject ? `${subject}: ${text}` : text, width);
  });
  return ['', 'History', ...lines];
}

export function renderLetters(letters: LetterSummary[], width: number): string[] {
  if (letters.length === 0) return ['No dead letters.'];
  return [
    `${plural(letters.length, 'dead letter')}. \`presurge replay --all --stack NAME\` replays them.`,
    ...letters.flatMap(({ kind, workflow, node, sentAt, reason }) => [
      ...wrapped([sentAt, workflow ?? kind, node].filter(Boolean).join(' · '), '  ', width),
      ...wrapped(reason, '    ', width),
    ]),
  ];
}
