import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { dataOf } from '../../cli/views/report/data.js';
import { renderReport } from '../../cli/views/report/text.js';
import { closed } from '../../shared/planner/receipt.js';
import { reportOf } from '../../shared/reports/report.js';
import { disjoint, lengthOf } from '../../shared/reports/spans.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { at, fallen, move, receipt, running, waiting, workflow } from './builders.js';

const data = (record: Workflow): any => dataOf(reportOf(record));
const text = (record: Workflow) =>
  renderReport(reportOf(record), { now: at(15), isLeaseHeld: true }, Infinity).join('\n');

const stuckAndReplayed = [
  { at: at(3), stage: 'stuck', text: '' },
  { at: at(7), stage: 'cordon', code: 'started', text: '' },
];
// biome-ignore format: one sample a column
const RECEIPTS = {
  reopened: receipt([[0, 1, 1, 1], [3, 1, 1, 1], [7, 1, 1, 1], [10, 1, 1, 1]]),
  leftEarly: receipt([[0, 1, 1, 1], [3, 1, 1, 1]]),
  job: receipt([[0, 1, 1, 0], [4, 0, 0, 0], [10, 0, 0, 0]]),
  scaledDown: receipt([[0, 3, 3, 3], [4, 2, 2, 2], [10, 2, 2, 2]]),
  ailing: receipt([[0, 1, 2, 2], [4, 2, 2, 2], [10, 2, 2, 2]], { belowMs: 4_000 }),
  truncated: receipt([[0, 1, 1, 1], [2, 1, 2, 1], [10, 1, 1, 1]], { lowest: 0, belowMs: 1_000, truncated: true }),
};

describe('a report', () => {
  it.for<[string, Workflow, object, string]>([
    [
      'passes a surge that was watched throughout',
      workflow([move('web')]),
      { result: 'held', lowestServing: 1, secondsBelow: 0, extraPodSeconds: 5, secondsUnobserved: 0 },
      '1 held throughout',
    ],
    [
      'does not pass one with a gap, and counts no extra pods in the gap',
      workflow([move('web')], { unobserved: [[at(2), at(4)]] }),
      { result: 'unknown', extraPodSeconds: 3, secondsUnobserved: 2, unobserved: [{ cause: 'no-process' }] },
      '? unverified',
    ],
    [
      'counts the time before a replay once, however many traces it left',
      workflow([move('web', { receipt: RECEIPTS.reopened })], {
        history: stuckAndReplayed,
        unobserved: [[at(3), at(7)]],
      }),
      { result: 'unknown', secondsUnobserved: 4, unobserved: [{ cause: 'between-runs' }] },
      'was stuck',
    ],
    [
      'finds that time in the samples when the history has lost it',
      workflow([move('web', { receipt: RECEIPTS.reopened })]),
      { result: 'unknown', secondsUnobserved: 4 },
      '? unverified',
    ],
    [
      'does not vouch for a workload after its last look',
      workflow([move('web', { receipt: RECEIPTS.leftEarly })]),
      { result: 'unknown', secondsUnobserved: 7, unobserved: [{ cause: 'not-followed' }] },
      '? unverified',
    ],
    [
      'says that a workload had not recovered',
      workflow([fallen('db')]),
      { result: 'below', lowestServing: 0, secondsBelow: 8, belowAtEnd: true, belowAtStart: false },
      'Still below its count when the workflow ended: 0/1',
    ],
    [
      'gives a floor for a dip that a gap interrupts',
      workflow([fallen('db')], { unobserved: [[at(1), at(5)]] }),
      { result: 'below', secondsBelow: 5, secondsUnobserved: 4 },
      '≥ 5s',
    ],
    [
      'says that a workload was short beforehand',
      workflow([move('web', { count: 2, receipt: RECEIPTS.ailing })]),
      { result: 'below', belowAtStart: true, belowAtEnd: false },
      'Already below its count when first seen: 1/2',
    ],
    [
      'keeps a dip that was over before the next sample',
      workflow([move('web', { receipt: { ...move('web').receipt, lowest: 0 } })]),
      { result: 'below', lowestServing: 0, secondsBelow: 0 },
      '✖ below count',
    ],
    [
      'takes a lowered count for no dip',
      workflow([move('web', { count: 2, receipt: RECEIPTS.scaledDown })]),
      { result: 'held' },
      '✔ held',
    ],
    [
      'holds a Job to no count',
      workflow([move('export', { count: 0, receipt: RECEIPTS.job })]),
      { result: 'not-replaced', lowestServing: null, secondsBelow: 0 },
      'no count to hold',
    ],
    [
      'stops at the last write of a running workflow',
      running([waiting('web')]),
      { extraPodSeconds: 9, stepSeconds: { surge: 1, 'await-ready': 9 } },
      'The figures stop at its last write, 5s before',
    ],
    [
      'keeps a dip that a truncated timeline left out, and draws nothing there',
      workflow([move('web', { receipt: RECEIPTS.truncated })]),
      { result: 'below', secondsBelow: 1, truncated: true, timeline: [{ to: new Date(at(2)).toISOString() }] },
      'The timeline is truncated',
    ],
  ])('%s', ([, record, figures, words]) => {
    expect(data(record).workloads).toMatchObject([figures]);
    expect(text(record)).toContain(words);
  });

  it('lists the wait before the start as unobserved, and the worst workload first', () => {
    const report = data(workflow([move('api'), fallen('db')]));
    expect(report.unobserved).toMatchObject([{ cause: 'before-start', seconds: 2 }]);
    expect(report.workloads.map(({ name }: any) => name)).toEqual(['db', 'api']);
  });

  it('counts no extra pod for one that is not replaced', () => {
    const open = receipt([[0, 1, 1, 0]], { current: [at(0), 1, 1, 0] });
    expect(closed(open, at(9))).toMatchObject({ extraPodMs: 0, samples: [open.current, [at(9), 1, 1, 0]] });
  });

  it('neither loses nor doubles time where gaps overlap', () => {
    const span = fc.record({ from: fc.nat(30), to: fc.nat(30) });
    const seconds = Array.from({ length: 31 }, (_, second) => second);
    const property = fc.property(fc.array(span), (spans) => {
      const covered = seconds.filter((second) => spans.some(({ from, to }) => from <= second && second < to));
      expect(lengthOf(disjoint(spans))).toBe(covered.length);
    });
    fc.assert(property, { seed: 1 });
  });
});
