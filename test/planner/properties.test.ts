import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { plan } from '../../shared/planner/plan.js';
import { aborted } from '../../shared/workflows/request.js';
import { announce, type History, histories, outage, pass, play, runOut } from './history.js';
import type { Shape } from './objects.js';
import { HANDED_OVER, World } from './world.js';

const RUNS = { seed: Number(process.env.PRESURGE_SEED ?? 7), numRuns: Number(process.env.PRESURGE_RUNS ?? 100) };
const ANY = histories('planned', 'deadline', 'guarded', 'protect');
const holds = (check: (history: History) => void, over = ANY) => fc.assert(fc.property(over, check), RUNS);

function mayOverlap({ kind, strategy, hasDisk }: Shape): boolean {
  if (kind === 'StatefulSet' || hasDisk) return false;
  return kind === 'ReplicaSet' || (strategy !== 'Recreate' && strategy?.maxSurge !== 0);
}

function maxSurgeOf({ kind, strategy, places }: Shape): number {
  const amount = kind === 'Deployment' && strategy !== 'Recreate' ? (strategy?.maxSurge ?? 0) : '25%';
  return typeof amount === 'number' ? amount : Math.ceil((Number.parseInt(amount, 10) * places.length) / 100);
}

function leftoversOf(world: World): string[] {
  const ofApps = world.apps.flatMap((app) => [
    app.top.spec.replicas !== app.shape.places.length && 'a changed count',
    JSON.stringify(app.top.metadata.managedFields).includes('presurge') && 'field ownership',
    app.pods.some(({ metadata }) => metadata.annotations?.[HANDED_OVER]) && 'a handed-over pod',
    app.guard && 'a guard',
  ]);
  const isMarkedInVain = [...world.workflows.values()].some(
    ({ node, request }) =>
      request.abortedBy &&
      /presurge|unschedulable/.test(JSON.stringify(world.nodes.find(({ metadata }) => metadata.uid === node.uid))),
  );
  return [...ofApps, world.surges.size > 0 && 'a surge record', isMarkedInVain && 'marks on an aborted node'].filter(
    Boolean,
  );
}

describe('through lost writes, lost records, slow controllers, aborts and outages, the planner', () => {
  it('never takes a workload that can surge below its count', () => {
    const methods = new Set<string>();
    holds((history) => {
      play(history, (world, decided) => {
        for (const { type } of decided?.actions ?? []) methods.add(type);
        for (const app of world.apps.filter(({ shape }) => mayOverlap(shape))) {
          if (world.serving(app).length < app.shape.places.length) expect.fail(`${app.top.metadata.name} is short`);
        }
      });
    });
    expect([...methods]).toEqual(expect.arrayContaining(['tune', 'hand-over', 'hand-back', 'set-guard', 'evict']));
  });

  it('keeps planned work within maxSurge', () => {
    holds(
      (history) => {
        play(history, (world) => {
          for (const app of world.apps.filter(({ shape }) => mayOverlap(shape))) {
            const extra = world.active(app).length - app.shape.places.length;
            if (extra > maxSurgeOf(app.shape)) expect.fail(`${app.top.metadata.name} has ${extra} extra pods`);
          }
        });
      },
      histories('planned', 'protect'),
    );
  });

  it('only ever evicts from a workload that must not run twice, and one pod at a time', () => {
    holds((history) => {
      play(history, (world, decided) => {
        for (const action of decided?.actions.filter(({ type }) => type !== 'mark-node') ?? []) {
          if (!mayOverlap(world.appOf(action).shape)) expect(action.type).toBe('evict');
        }
        for (const app of world.apps) {
          if (world.serving(app).length < app.shape.places.length - 1)
            expect.fail(`${app.top.metadata.name} is two short`);
        }
      });
    });
  });

  it("deletes no pod before its cut-off, and sets no guard beside a user's budget", () => {
    holds((history) => {
      play(history, (world, decided) => {
        for (const action of decided?.actions ?? []) {
          expect(action.type).not.toBe('delete');
          if (action.type === 'set-guard') expect(world.appOf(action).budget).toBeUndefined();
        }
      });
    });
  });

  it('ends every workflow with all of its changes undone', () => {
    holds((history) => {
      expect(leftoversOf(play(history))).toEqual([]);
    });
  });

  it('empties the nodes of Deployments that can surge, unless it is stopped or its time runs out', () => {
    holds(
      (history) => {
        const shapes = history.shapes.map(
          ({ places, isApplied }): Shape => ({ kind: 'Deployment', places, isApplied }),
        );
        const events = history.events.filter(
          (event) => event.type !== 'abort' && !('ms' in event && event.ms > 15_000),
        );
        const world = play({ ...history, shapes, events });
        for (const { node, status } of world.workflows.values()) {
          expect(status.verdict.code).toBe('drained');
          expect(world.apps.flatMap(({ pods }) => pods).filter(({ spec }) => spec.nodeName === node.name)).toEqual([]);
        }
      },
      histories('planned', 'deadline', 'guarded'),
    );
  });

  it('gives every wait a reason and a limit', () => {
    holds((history) => {
      play(history, (_, decided) => {
        for (const { status } of decided?.workflows.filter(({ status }) => status.state === 'running') ?? []) {
          expect(status.verdict.message).not.toBe('');
          if (status.verdict.code !== 'planning')
            expect(status, status.verdict.code).toHaveProperty('until', expect.any(Number));
        }
      });
    });
  });

  it('changes nothing by planning twice', () => {
    holds((history) => {
      play(history, (world, decided) => {
        if (!decided) return;
        const before = JSON.stringify([world.apps, world.nodes, [...world.workflows], [...world.surges]]);
        expect(JSON.stringify(plan(world.snapshot()))).toBe(JSON.stringify(decided));
        expect(JSON.stringify([world.apps, world.nodes, [...world.workflows], [...world.surges]])).toBe(before);
      });
    });
  });

  it('comes to rest on a cluster that does not change', () => {
    holds((history) => {
      play(history, (world, decided) => {
        if (!decided) return;
        const snapshot = world.snapshot();
        const replanned = (earlier: typeof decided) => {
          const newer = new Map(earlier.workflows.map((workflow) => [workflow.id, workflow]));
          snapshot.workflows = snapshot.workflows.map((workflow) => newer.get(workflow.id) ?? workflow);
          return plan(snapshot);
        };
        // A new status can decide more: a start, a surge given up, an outcome, its undoing and its end.
        const settled = [1, 2, 3, 4, 5].reduce(replanned, decided);
        expect(JSON.stringify(replanned(settled))).toBe(JSON.stringify(settled));
      });
    }, ANY);
  });
});

describe('after nobody has run for longer than a limit', () => {
  const halfway = () => {
    const world = new World([{}], [{ kind: 'Deployment', places: [0], isApplied: true }]);
    announce(world, 0, 'planned');
    for (let round = 0; round < 5; round++) {
      pass(world);
      world.reconcile();
    }
    const workflow = () => [...world.workflows.values()][0];
    expect(workflow().status.step).toBe('await-ready');
    return { world, workflow };
  };

  it('an undo that had only been decided is still carried out', () => {
    const { world, workflow } = halfway();
    world.workflows.set(workflow().id, aborted(workflow(), 'a test', world.now));
    pass(world, undefined, { lands: 0 });
    outage(world, 3_600_000);
    runOut(world);
    expect([workflow().status.state, leftoversOf(world)]).toEqual(['aborted', []]);
  });

  it('a replacement that has become Ready meanwhile is used', () => {
    const { world, workflow } = halfway();
    world.start(world.starting()[0]);
    outage(world, 600_000);
    runOut(world);
    expect(workflow().status.verdict.code).toBe('drained');
  });
});

describe('with a write whose effect is not certain yet', () => {
  const readyToEvict = (isApplied: boolean) => {
    const world = new World([{}], [{ kind: 'Deployment', places: [0], isApplied }]);
    announce(world, 0, 'planned');
    for (let round = 0; round < 5; round++) {
      pass(world);
      world.reconcile();
    }
    world.start(world.starting()[0]);
    world.reconcile();
    const evicts = () => plan(world.snapshot()).actions.some(({ type }) => type === 'evict');
    expect(evicts()).toBe(true);
    return { world, evicts };
  };

  it('nothing is evicted while the controller has yet to act on a count that went down and up again', () => {
    const { world, evicts } = readyToEvict(false);
    world.apps[0].top.metadata.generation += 2;
    expect(evicts()).toBe(false);
    world.reconcile();
    expect(evicts()).toBe(true);
  });

  it('no handed-over pod is evicted while its controller is about to remove another', () => {
    const { world, evicts } = readyToEvict(true);
    world.apps[0].set.status.replicas = 2;
    expect(evicts()).toBe(false);
    world.reconcile();
    expect(evicts()).toBe(true);
  });

  it.for([
    ['the ReplicaSet has a pod too many', 2],
    ['a lower count has yet to reach the ReplicaSet', 3],
  ] as const)('no pod is handed over while %s', ([, size]) => {
    const world = new World([{}], [{ kind: 'Deployment', places: [0, 0, 0], isApplied: true }]);
    const [{ top, set }] = world.apps;
    const handsOver = () => plan(world.snapshot()).actions.some(({ type }) => type === 'hand-over');
    announce(world, 0, 'deadline');
    pass(world);
    expect(handsOver()).toBe(true);
    [top.spec.replicas, set.spec.replicas] = [2, size];
    expect(handsOver()).toBe(false);
    world.reconcile();
    expect(handsOver()).toBe(true);
  });

  it('a deadline does not wait for the hand-back of a pod whose replacement is warming up', () => {
    const world = new World([{}, {}], [{ kind: 'Deployment', places: [0, 1], isApplied: true, minReadySeconds: 60 }]);
    announce(world, 0, 'planned');
    for (let round = 0; round < 5; round++) {
      pass(world);
      world.reconcile();
    }
    world.start(world.starting()[0]);
    const [workflow] = world.workflows.values();
    world.workflows.set(workflow.id, aborted(workflow, 'a test', world.now));
    announce(world, 1, 'deadline');
    const types = [pass(world), pass(world)].flatMap(({ actions }) => actions.map(({ type }) => type));
    expect(types.filter((type) => type.startsWith('hand'))).toEqual(['hand-over']);
  });

  it('a pod is not handed over before its controller has counted it', () => {
    const world = new World([{}], [{ kind: 'Deployment', places: [0, 0], isApplied: true }]);
    const [{ set, pods }] = world.apps;
    for (const [index, pod] of pods.entries()) pod.metadata.creationTimestamp = `2029-12-0${index + 1}T00:00:00Z`;
    const handedOver = () =>
      plan(world.snapshot()).actions.flatMap((each) => (each.type === 'hand-over' ? each.object.metadata.uid : []));
    announce(world, 0, 'deadline');
    pass(world);
    set.status.replicas = 1;
    expect(handedOver()).toEqual([pods[0].metadata.uid]);
    world.reconcile();
    expect(handedOver()).toHaveLength(2);
  });

  it('the next wave waits for a pod whose eviction was never answered', () => {
    const world = new World([{}], [{ kind: 'Deployment', places: [0, 0], isApplied: true }]);
    announce(world, 0, 'planned');
    for (let round = 0; round < 5; round++) {
      pass(world);
      world.reconcile();
    }
    const [first] = world.apps[0].pods.filter(({ metadata }) => metadata.annotations?.[HANDED_OVER]);
    const snapshot = world.snapshot();
    const memory = { ...snapshot.memory, removed: new Map([[first.metadata.uid, world.now + 500]]) };
    expect(plan({ ...snapshot, memory }).actions).toEqual([]);
  });

  it('an abort does not end over a handed-over pod whose eviction was never answered', () => {
    const { world } = readyToEvict(true);
    const [workflow] = world.workflows.values();
    world.workflows.set(workflow.id, aborted(workflow, 'a test', world.now));
    const snapshot = world.snapshot();
    const removed = new Map([[world.apps[0].pods[0].metadata.uid, world.now + 500]]);
    world.apply(plan(snapshot).actions.find(({ type }) => type === 'mark-node') as any);
    const { workflows } = plan({ ...world.snapshot(), memory: { ...snapshot.memory, removed } });
    expect(workflows[0].status.state).toBe('running');
  });
});
