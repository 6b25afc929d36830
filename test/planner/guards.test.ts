import { describe, expect, it } from 'vitest';
import { plan } from '../../shared/planner/plan.js';
import { announce, MANAGED, pass } from './history.js';
import { World } from './world.js';

it('a guard requires a needless pod before the count comes down, and lets go of it afterwards', () => {
  const world = new World([MANAGED], [{ kind: 'Deployment', places: [0, 0] }]);
  const [app] = world.apps;
  const settle = () => {
    for (let round = 0; round < 6; round++) {
      pass(world);
      world.reconcile();
    }
  };
  announce(world, 0, 'guarded');
  settle();
  world.apply({ type: 'delete', object: app.pods[0] } as any);
  world.reconcile();
  expect(plan(world.snapshot()).actions).toMatchObject([{ type: 'set-guard', guard: { minAvailable: 3 } }]);
  settle();
  expect([app.top.spec.replicas, app.guard.spec.minAvailable]).toEqual([3, 2]);
});

describe("a serving spare under a user's budget, once its workflow has run out of time,", () => {
  function timedOut(labels: object) {
    const world = new World([labels], [{ kind: 'Deployment', places: [0], budget: { maxUnavailable: 0 } }]);
    const [app] = world.apps;
    announce(world, 0, 'guarded');
    for (let round = 0; round < 5; round++) {
      pass(world);
      world.reconcile();
    }
    const [spare] = world.starting();
    world.start(spare);
    world.reconcile();
    const [workflow] = world.workflows.values();
    const end = (code: string) => {
      workflow.status.ending = { state: 'stuck', verdict: { code, message: '' }, at: world.now } as any;
    };
    end('timed-out');
    const writes = () =>
      plan(world.snapshot())
        .actions.filter(({ type }) => type !== 'mark-node')
        .map(({ type, object }: any) => `${type} ${object.metadata.uid === spare.metadata.uid ? 'spare' : 'old'}`);
    return { world, app, end, writes };
  }

  it('is evicted before the old pod is handed back', () => {
    const { world, writes } = timedOut(MANAGED);
    expect(writes()).toEqual(['evict spare']);
    pass(world);
    expect(writes()).toEqual(['hand-back old']);
  });

  it('stays while the budget has granted the eviction of the old pod', () => {
    const { world, app, writes } = timedOut(MANAGED);
    app.budget.status.disruptedPods = { [app.pods[0].metadata.name]: new Date(world.now).toISOString() };
    expect(writes()).toEqual([]);
  });

  it('is left to its controller if evictions get nowhere', () => {
    const { world, writes } = timedOut(MANAGED);
    pass(world, undefined, { lands: 0 });
    world.now += 20_000;
    expect(writes()).toEqual(['hand-back old']);
  });

  it('is not evicted in observe mode, or where no other drainer is expected', () => {
    const observed = timedOut(MANAGED);
    observed.end('observed');
    expect([observed.writes(), timedOut({}).writes()]).toEqual([['hand-back old'], ['hand-back old']]);
  });
});
