import { afterEach, expect, it, vi } from 'vitest';
import { Recorder } from '../../shared/engine/recorder.js';
import { announce } from '../planner/history.js';
import { World } from '../planner/world.js';

afterEach(() => vi.useRealTimers());

it('backs off while a record cannot be written, however often the plan changes', async () => {
  vi.useFakeTimers();
  const world = new World([{}], []);
  announce(world, 0, 'planned');
  const [workflow] = world.workflows.values();
  const map = { metadata: { name: workflow.id }, data: { 'record.json': JSON.stringify(workflow) } };
  const save = vi.fn().mockRejectedValue(new Error('unreachable'));
  const engine = { kube: { now: Date.now }, records: { save } };
  const mirror = { inventory: { named: () => map } };
  const accept = () =>
    recorder.accept({ ...workflow, status: { ...workflow.status, state: 'running' } }, workflow.status);
  const recorder = new Recorder(engine as any, mirror as any, () => true, accept);
  accept();
  await vi.advanceTimersByTimeAsync(10_000);
  expect(save.mock.calls.length).toBeGreaterThan(5);
  expect(save.mock.calls.length).toBeLessThan(20);
});
