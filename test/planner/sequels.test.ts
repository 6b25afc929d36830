/** One node, several signals: what an earlier run has left must not spoil a later one. */
import { expect, it } from 'vitest';
import { aborted } from '../../shared/workflows/request.js';
import { keptUp, withNotice } from '../../shared/workflows/upkeep.js';
import { pass, runOut } from './history.js';
import { World } from './world.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const DRAIN = { key: 'manual', trigger: 'manual', response: 'drain' };

function oneNode() {
  const world = new World([{}], [{ kind: 'Deployment', places: [0, 1] }]);
  const [node] = world.nodes;
  const workflow = () => [...world.workflows.values()][0];
  const keep = (next: any) => void (next && world.workflows.set(next.id, next));
  const notify = (notice: any) => keep(withNotice(workflow(), node, notice, ++world.now));
  const sweepAfter = (ms: number) => {
    world.now += ms;
    keep(keptUp(workflow(), node, { policy: world.policy, lastJoinedAt: 0, readAt: world.now, now: world.now }));
    runOut(world);
  };
  const maintenanceIn = (ms: number) => {
    const deadline = world.now + ms;
    notify({
      key: 'health',
      trigger: 'health',
      response: 'drain',
      startAt: deadline - DAY,
      urgentAt: deadline - 1,
      deadline,
    });
    runOut(world);
  };
  const abort = () => {
    keep(aborted(workflow(), 'a test', ++world.now));
    runOut(world);
  };
  return { world, node, workflow, notify, sweepAfter, maintenanceIn, abort };
}

it('a drain that has waited behind the brakes gets its whole time, though the node had an earlier run', () => {
  const { world, workflow, notify } = oneNode();
  notify({ key: 'rebalance', trigger: 'rebalance', response: 'protect' });
  runOut(world);
  const { nodes } = world.policy;
  const window = { days: ['tue'], start: '01:00', end: '02:00', timeZone: 'UTC' };
  world.policy = { ...world.policy, nodes: { ...nodes, window } as any };
  notify({ key: 'drift', trigger: 'drift', response: 'drain' });
  pass(world);
  expect(workflow().status.verdict.code).toBe('outside-window');
  world.now += HOUR;
  runOut(world);
  expect(workflow().status.verdict.code).toBe('drained');
});

it.for([
  [1, 'drained'],
  [2, 'aborted'],
] as const)('after %i abort(s) of another drain, a node whose maintenance falls due is %s', ([aborts, code]) => {
  const { world, workflow, notify, sweepAfter, maintenanceIn, abort } = oneNode();
  maintenanceIn(14 * DAY);
  notify(DRAIN);
  for (let round = 0; round < 3; round++) pass(world);
  for (let times = 0; times < aborts; times++) abort();
  expect(workflow().status.state).toBe('aborted');
  sweepAfter(13 * DAY + HOUR);
  expect(workflow().status.verdict.code).toBe(code);
});

it('a reboot before the maintenance is not taken for the maintenance', () => {
  const { node, sweepAfter, maintenanceIn } = oneNode();
  maintenanceIn(2 * HOUR);
  const reboot = (bootID: string) => Object.assign(node.status, { nodeInfo: { bootID } });
  reboot('early');
  sweepAfter(HOUR);
  sweepAfter(2 * HOUR);
  sweepAfter(HOUR);
  expect(node.spec.unschedulable).toBe(true);
  reboot('maintenance');
  sweepAfter(HOUR);
  expect(node.spec.unschedulable).toBeUndefined();
});

it('a rebalance notice does not uncordon a drained node whose record has expired', () => {
  const { world, node, workflow, notify, sweepAfter } = oneNode();
  notify(DRAIN);
  runOut(world);
  world.workflows.clear();
  sweepAfter(8 * DAY);
  notify({ key: 'rebalance', trigger: 'rebalance', response: 'protect' });
  runOut(world);
  expect([workflow().status.verdict.code, node.spec.unschedulable]).toEqual(['protected', true]);
});
