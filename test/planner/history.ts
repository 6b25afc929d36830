/** Plays a world forward, one event at a time. */
import fc from 'fast-check';
import { plan } from '../../shared/planner/plan.js';
import type { Plan } from '../../shared/planner/snapshot.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { aborted, workflowIdOf } from '../../shared/workflows/request.js';
import { isOpen } from '../../shared/workflows/state.js';
import { withNotice } from '../../shared/workflows/upkeep.js';
import type { Shape } from './objects.js';
import { World } from './world.js';

/** No history comes near it, since at a cut-off pods go whether or not they have a replacement. */
const FAR_MS = 30 * 86_400_000;
export const MANAGED = { 'eks.amazonaws.com/nodegroup': 'managed' };

export type Notice = 'planned' | 'deadline' | 'guarded' | 'protect';

export type Event =
  /** Only the writes whose bit is set in `lands` arrive, and the statuses are lost unless `isStored`. */
  | { type: 'pass'; lands: number; isStored: boolean }
  | { type: 'reconcile' | 'start' | 'notice' | 'abort'; pick: number }
  | { type: 'reap' }
  | { type: 'wait' | 'outage'; ms: number };

export interface History {
  notices: Notice[];
  shapes: Shape[];
  events: Event[];
}

/** Called after every event, with the plan if it was a pass. */
export type Watcher = (world: World, decided?: Plan) => void;

const limit = fc.constantFrom<number | string>(0, 1, 2, '50%', '100%');
export const shapes = fc.record<Shape>({
  kind: fc.constantFrom('Deployment', 'Deployment', 'Deployment', 'ReplicaSet', 'StatefulSet'),
  places: fc.array(fc.nat(3), { minLength: 1, maxLength: 6 }),
  strategy: fc.constantFrom<Shape['strategy']>(
    'Recreate',
    ...[0, 1, 1, 2, '25%', '50%', '100%'].map((maxSurge) => ({ maxSurge })),
  ),
  budget: fc.oneof(fc.constant(undefined), fc.record({ minAvailable: limit }), fc.record({ maxUnavailable: limit })),
  isApplied: fc.constantFrom(false, false, true),
  hasDisk: fc.constantFrom(false, false, false, false, false, true),
  minReadySeconds: fc.constantFrom(0, 0, 3),
});

const picking = (type: 'reconcile' | 'start' | 'notice' | 'abort') => fc.nat(5).map((pick): Event => ({ type, pick }));
const events = fc.oneof(
  { weight: 20, arbitrary: fc.constant<Event>({ type: 'pass', lands: -1, isStored: true }) },
  { weight: 10, arbitrary: fc.record({ type: fc.constant('pass'), lands: fc.nat(255), isStored: fc.boolean() }) },
  { weight: 14, arbitrary: picking('reconcile') },
  { weight: 10, arbitrary: picking('start') },
  { weight: 4, arbitrary: picking('notice') },
  { weight: 1, arbitrary: picking('abort') },
  { weight: 4, arbitrary: fc.constant<Event>({ type: 'reap' }) },
  { weight: 4, arbitrary: fc.constantFrom(100, 2_000, 5_000, 500_000).map((ms): Event => ({ type: 'wait', ms })) },
  { weight: 1, arbitrary: fc.constantFrom(15_000, 200_000, 2_000_000).map((ms): Event => ({ type: 'outage', ms })) },
) as fc.Arbitrary<Event>;

export function histories(...kinds: Notice[]): fc.Arbitrary<History> {
  return fc.record({
    notices: fc.array(fc.constantFrom(...kinds), { minLength: 1, maxLength: 3 }),
    shapes: fc.array(shapes, { minLength: 1, maxLength: 3 }),
    events: fc.array(events, { maxLength: 60, size: 'max' }),
  });
}

/** Plays the events, then lets everything run its course. */
export function play(history: History, watch: Watcher = () => {}): World {
  const { notices } = history;
  const world = new World(
    notices.map((notice) => (notice === 'guarded' ? MANAGED : {})),
    history.shapes,
  );
  announce(world, 0, notices[0]);
  for (const event of history.events) happen(world, notices, event, watch);
  runOut(world, watch);
  return world;
}

export function announce(world: World, index: number, kind: Notice): void {
  const node = world.nodes[index];
  const id = workflowIdOf(node.metadata.uid);
  const notice = {
    planned: { key: 'drift', trigger: 'drift', response: 'drain' } as const,
    protect: { key: 'rebalance', trigger: 'rebalance', response: 'protect' } as const,
  }[kind] ?? { key: 'spot', trigger: 'spot', response: 'drain', deadline: world.now + FAR_MS };
  if (!world.workflows.has(id)) world.workflows.set(id, withNotice(undefined, node, notice, world.now));
}

export function pass(world: World, watch: Watcher = () => {}, { lands = -1, isStored = true } = {}): Plan {
  const decided = plan(world.snapshot());
  watch(world, decided);
  for (const [index, action] of decided.actions.entries()) if (lands & (1 << (index % 8))) world.apply(action);
  if (isStored) store(world, decided.workflows);
  watch(world);
  return decided;
}

/** Nobody runs for a while. The next process begins with nothing read, and the nodes are the first to arrive. */
export function outage(world: World, ms: number): void {
  world.now += ms;
  world.watchingSince = world.now;
  const decided = plan(world.snapshot(['Node']));
  for (const action of decided.actions) world.apply(action);
  store(world, decided.workflows);
}

/** Everything works and nothing more goes wrong, until no workflow is open and nothing is left to write. */
export function runOut(world: World, watch: Watcher = () => {}): void {
  for (let round = 0; round < 400; round++) {
    const { actions, wakeAt } = pass(world, watch);
    const isOver = actions.length === 0 && ![...world.workflows.values()].some(isOpen);
    const before = JSON.stringify(world.apps);
    world.reconcile();
    watch(world);
    for (const pod of world.starting()) world.start(pod);
    world.reap();
    world.reconcile();
    watch(world);
    if (actions.length > 0 || JSON.stringify(world.apps) !== before) world.now += 100;
    else if (isOver) return;
    else if (wakeAt < world.now + FAR_MS / 2) world.now = Math.max(world.now + 100, wakeAt);
    // What nothing can move waits for its cut-off, and a person calls that off.
    else
      store(
        world,
        [...world.workflows.values()].filter(isOpen).map((each) => aborted(each, 'a test', world.now)),
      );
  }
  throw new Error(
    `Still open: ${JSON.stringify([...world.workflows.values()].filter(isOpen).map(({ status }) => status.verdict))}`,
  );
}

function store(world: World, workflows: Workflow[]): void {
  for (const workflow of workflows) world.workflows.set(workflow.id, workflow);
}

function happen(world: World, notices: Notice[], event: Event, watch: Watcher): void {
  world.now += 10;
  if (event.type === 'pass') pass(world, watch, event);
  if (event.type === 'reconcile') world.reconcile(event.pick);
  if (event.type === 'start')
    for (const pod of world.starting().slice(event.pick % 3, event.pick + 1)) world.start(pod);
  if (event.type === 'notice') announce(world, event.pick % notices.length, notices[event.pick % notices.length]);
  if (event.type === 'abort') {
    const workflows = [...world.workflows.values()];
    store(world, [aborted(workflows[event.pick % workflows.length], 'a test', world.now)]);
  }
  if (event.type === 'reap') world.reap();
  if (event.type === 'wait') world.now += event.ms;
  if (event.type === 'outage') outage(world, event.ms);
  watch(world);
}
