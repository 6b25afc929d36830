import { expect, it } from 'vitest';
import { announce, pass, runOut } from './history.js';
import { World } from './world.js';

it.for([
  [100, 'deadline', 'replicas', 'count-is-free'],
  [101, 'deadline', 'handover', 'storm'],
  [101, 'planned', 'replicas', 'count-is-free'],
] as const)('%i plain Deployments in %s work move by %s', ([length, notice, method, code]) => {
  const world = new World(
    [{}, {}],
    Array.from({ length }, (_, index) => ({ kind: 'Deployment', places: [Math.min(index, 1)] })),
  );
  for (const node of [0, 1]) announce(world, node, notice);
  for (let round = 0; round < 3; round++) pass(world);
  world.reconcile();
  // The first node ends, and with it the storm.
  world.start(world.starting()[0]);
  for (let round = 0; round < 6; round++) {
    pass(world);
    world.reconcile();
    world.reap();
  }
  runOut(world);
  const moves = [...world.workflows.values()].flatMap(({ status }) => status.moves);
  expect(moves.map((move) => [move.method, move.why.code, move.step])).toEqual(
    Array(length).fill([method, code, 'finish']),
  );
});
