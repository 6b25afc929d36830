import { expect, it } from 'vitest';
import { plan } from '../../shared/planner/plan.js';
import { announce, pass } from './history.js';
import { World } from './world.js';

it('a guard requires a needless pod before the count comes down, and lets go of it afterwards', () => {
  const world = new World([{ 'eks.amazonaws.com/nodegroup': 'managed' }], [{ kind: 'Deployment', places: [0, 0] }]);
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
