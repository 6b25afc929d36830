import { expect, it } from 'vitest';
import { judgeDrainers, judgePolicy, judgeWorkflows } from '../../shared/doctor/cluster.js';
import { judgeHooks } from '../../shared/doctor/hooks.js';
import { judgeQueues } from '../../shared/doctor/stack.js';
import { findLeftovers } from '../../shared/leftovers/find.js';
import { DEFAULT_POLICY } from '../../shared/policy/defaults.js';
import { withNotice } from '../../shared/workflows/upkeep.js';

const statuses = (results) => results.map(({ status }) => status);

it.each([
  ['just opened', false, 1_000, 'ok', 'kept'],
  ['being driven', true, 600_000, 'ok', 'kept'],
  ['driven by nothing', false, 600_000, 'fault', 'manual'],
])('doctor and cleanup agree on a workflow that is %s', (_, isLeaseHeld, now, status, state) => {
  const node: any = { metadata: { name: 'a', uid: '0123456789abcdef' }, spec: {} };
  const workflows = [withNotice(undefined, node, { key: 'drift', trigger: 'drift', response: 'drain' }, 0)];
  const nothing = { nodes: [], pods: [], guards: [], tunables: [], surges: [], unreadable: [] };
  expect(judgeWorkflows({ workflows, unreadable: [] }, isLeaseHeld, now)).toMatchObject([{ status }]);
  expect(findLeftovers({ ...nothing, workflows, isLeaseHeld, now })).toMatchObject([{ type: 'workflow', state }]);
});

it.each([
  [{ a: ['ours'], b: ['ours'] }, /1 hook served/],
  [{ a: ['ours'], b: [] }, /ours is not on the group b/],
  [{ a: ['ours'] }, /b does not exist/],
  [{ a: ['ours'], b: ['ours'], c: ['ours'] }, /does not serve the hook ours on c/],
])('judges the hooks %j', (found, message) => {
  const results = judgeHooks(
    { hooks: ['ours'], groups: ['a', 'b'], hooksByGroup: [[0], [0]] } as any,
    new Map(Object.entries(found)),
  );
  expect(results).toMatchObject([{ message: expect.stringMatching(message) }]);
});

it('finds the one hook that one group lacks', () => {
  const stack = {
    hooks: ['terminate', 'launch'],
    groups: ['a', 'b'],
    hooksByGroup: [
      [0, 1],
      [0, 1],
    ],
  };
  const found = new Map(Object.entries({ a: ['terminate', 'launch'], b: ['launch'] }));
  expect(judgeHooks(stack as any, found)).toMatchObject([
    { message: expect.stringMatching(/terminate is not on the group b/) },
  ]);
});

it.each([
  [{ events: 3, steps: 200 }, ['ok']],
  [{ events: 101, steps: 1_001 }, ['warning', 'warning']],
  [{ events: undefined, steps: 0 }, ['fault']],
])('judges the queues %j', (depths, expected) => {
  expect(statuses(judgeQueues('s', { ...depths, deadLetter: 0, undelivered: 0 }))).toEqual(expected);
});

it.each([
  [{ env: [{ name: 'INTERRUPTION_QUEUE', value: '' }] }, 'ok'],
  [{ args: ['--interruption-queue='] }, 'ok'],
  [{ args: ['--interruption-queue=q'] }, 'warning'],
  [{ env: [{ name: 'INTERRUPTION_QUEUE', valueFrom: {} }] }, 'warning'],
])('judges a Karpenter with %j', (container, status) => {
  expect(statuses(judgeDrainers([{ metadata: {}, spec: { containers: [container] } } as any]))).toEqual([status]);
});

it('warns of observe mode and of a pause', () => {
  const policy = { ...DEFAULT_POLICY, mode: 'observe' } as const;
  expect(statuses(judgePolicy({ policy, pausedBy: 'someone' }))).toEqual(['warning', 'warning']);
});
