import stringWidth from 'string-width';
import { describe, expect, it } from 'vitest';
import { LiveView } from '../../cli/views/live.js';
import { renderReport } from '../../cli/views/report/text.js';
import { renderEntry, renderFrame, renderWorkflows } from '../../cli/views/workflows.js';
import { verdict } from '../../shared/reasons/verdict.js';
import { reportOf } from '../../shared/reports/report.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { at, fallen, HOSTILE, hostile, move, NODE, running, waiting, workflow } from './builders.js';

const LIVE = { now: at(10), isLeaseHeld: true };
const LATER = { now: at(60), isLeaseHeld: false };
const LONG = 'checkout-payment-gateway-reconciliation-worker-blue-green-canary';
const many = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index));
const noRoom = { verdict: verdict('no-capacity') };
const thirty = running([...many(29, (index) => waiting(`${LONG}-${index}`)), waiting('zebra', noRoom)]);
const nodes = (count: number) => many(count, (index) => running([waiting(LONG)], {}, NODE.replace('117', `${index}`)));

describe('the status of a workflow', () => {
  it.for<[string, Workflow, typeof LIVE, string[], string[]]>([
    [
      'a wait',
      running([waiting('web')]),
      LIVE,
      ['◐ await-ready', 'waiting 9s; gives up in 1m', 'presurge abort wf-'],
      ['Fix:'],
    ],
    ['a limit that is due', running([waiting('web', { until: at(8) })]), LIVE, ['gives up now'], ['ago']],
    ['a shutdown', running([waiting('web', { verdict: verdict('stopping') })]), LIVE, ['9s; at most 1m more'], []],
    ['a wait that a person can end', running([waiting('web', noRoom)]), LIVE, ['Fix: Add a node'], []],
    [
      'a deadline',
      running([waiting('web', { cutOffAt: at(40) })], { deadline: at(75) }),
      LIVE,
      ['deadline in 1m 5s', '1 pod evicted anyway in 30s'],
      ['gives up'],
    ],
    [
      'a stall',
      running([waiting('web')]),
      LATER,
      ['! stalled', 'last seen 50s ago', '1/1 when last seen', 'Next: presurge replay wf-'],
      ['gives up', '◐', 'serving'],
    ],
    [
      'a stuck workflow',
      workflow([waiting('web', { ...noRoom, blocked: true })], { state: 'stuck', ...noRoom }),
      LATER,
      ['✖ stuck', '✖ blocked', 'Fix: Add a node', 'Next: presurge replay wf-'],
      ['gives up'],
    ],
    [
      'an abort',
      workflow([waiting('web', { ...noRoom, blocked: true })], { state: 'aborted', verdict: verdict('aborted') }),
      LATER,
      ['■ not moved'],
      ['blocked', 'replay'],
    ],
    ['a clean end', workflow([move('web')]), LATER, ['kept 1/1', 'presurge report wf-'], ['abort']],
    [
      'an end with a gap',
      workflow([move('web')], { unobserved: [[at(2), at(4)]] }),
      LATER,
      ['2s unobserved'],
      ['kept'],
    ],
    ['an outage that goes on', workflow([fallen('db')]), LATER, ['fell to 0/1, not seen to recover', 'Recreate'], []],
    ['a missed deadline', workflow([move('web')], { missedDeadline: true }), LATER, ['Deadline missed'], []],
    ['many workloads', thirty, LIVE, ['30 workloads: 30 await-ready'], []],
  ])('shows %s', ([, record, view, shown, absent]) => {
    const text = renderWorkflows([record], view, Infinity).join('\n');
    for (const words of shown) expect(text).toContain(words);
    for (const words of absent) expect(text).not.toContain(words);
  });

  it('does not hide a dip in a long list', () => {
    const lines = renderWorkflows([workflow([fallen('db')]), ...many(3, () => workflow([move('web')]))], LATER, 80);
    expect(lines.map((line) => line.includes('1 fell short'))).toEqual([true, false, false, false]);
  });

  it('tells a pipe of a stall, once', async () => {
    const lines: string[] = [];
    const live = await LiveView.open({ now: () => LATER.now } as any, LATER.now, {
      write: (line: string) => lines.push(line),
    } as any);
    for (const isLeaseHeld of [true, false, false]) live.show([running([waiting('web')])], isLeaseHeld);
    expect(lines).toEqual([expect.stringMatching(/stalled .* presurge replay wf-3f2a9c01d4\n$/)]);
  });
});

describe.for([80, 160])('at %i columns', (width) => {
  it.for<[string, Workflow[]]>([
    ['thirty workloads', [thirty]],
    ['the longest names', [workflow([fallen('x'.repeat(253)), move(LONG)], {}, 'n'.repeat(253))]],
    ['wide characters', [running([waiting('決済'.repeat(60))])]],
    ['fifty nodes', [...nodes(40), ...many(10, () => workflow([fallen('db')]))]],
    ['hostile text', [hostile()]],
  ])('%s stay inside the screen and stay text', ([, records]) => {
    const frame = renderFrame(records, LIVE, width, 22);
    const lines = [
      ...frame,
      ...[LIVE, LATER].flatMap((view) => renderWorkflows(records, view, width)),
      ...renderReport(reportOf(records[0] as Workflow), LIVE, width),
    ];
    expect(frame.length).toBeLessThanOrEqual(22);
    expect(lines.filter((line) => stringWidth(line) > width && !line.includes('presurge report <'))).toEqual([]);
    expect(lines.filter((line) => /[\p{Cc}\u202e]/u.test(line))).toEqual([]);
  });

  it('a full screen keeps the node, and the workload in trouble first', () => {
    const frame = renderFrame([thirty], LIVE, width, 22);
    expect(frame[0]).toContain(NODE);
    expect(frame[3]).toMatch(/zebra .* no-capacity/);
    expect(frame.at(-1)).toContain('and 12 more');
  });

  it('a full screen keeps every node', () => {
    const frame = renderFrame(nodes(20), LIVE, width, 22);
    expect(frame.filter((line) => line.includes('ip-10-142-203-'))).toHaveLength(20);
  });
});

it('keeps hostile text out of lists and history lines', () => {
  const lines = [
    renderEntry({ at: 0, stage: HOSTILE, subject: HOSTILE, text: HOSTILE }, HOSTILE),
    ...renderWorkflows(many(4, hostile), LIVE, Infinity),
  ];
  expect(lines.filter((line) => /[\p{Cc}\u202e]/u.test(line))).toEqual([]);
});
