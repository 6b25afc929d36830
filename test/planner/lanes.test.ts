import { expect, test } from 'vitest';
import { type Action, freeToStart } from '../../shared/planner/actions.js';

/** From "TYPE POD", in the lane that the pod's name starts with. */
function action(text: string): Action {
  const [type, uid] = text.split(' ');
  return { type, object: { metadata: { uid } }, lane: uid[0] } as Action;
}

test.each([
  ['an idle lane starts all', [], ['evict a1', 'hand-over a2'], ['evict a1', 'hand-over a2']],
  ['a lane does not hold another', ['hand-over a1'], ['hand-over b1'], ['hand-over b1']],
  ['a write is not sent twice', ['evict a1'], ['evict a1'], []],
  ['an eviction joins one that is still planned', ['evict a1'], ['evict a1', 'evict a2'], ['evict a2']],
  ['an eviction waits for one that the plan does not count on', ['evict a1'], ['evict a2'], []],
  ['an eviction waits for any other write', ['hand-back a1'], ['hand-back a1', 'evict a2'], []],
  ['no other write joins an eviction', ['evict a1'], ['evict a1', 'hand-back a2'], []],
])('%s', (_, underway, planned, started) => {
  expect(freeToStart(planned.map(action), underway.map(action))).toEqual(started.map(action));
});
