import { beforeAll, describe, expect, it, type TestContext } from 'vitest';
import { ApiProxy } from '../faults/proxy.js';
import { setDemand } from '../lab/actors/demand.js';
import { autoscale } from '../lab/actors/hpa.js';
import { startKeda } from '../lab/actors/keda.js';
import { defineRollouts, type RolloutOptions, startRollouts } from '../lab/actors/rollouts/index.js';
import { HASH_LABEL } from '../lab/actors/rollouts/targets.js';
import { pathOf } from '../lab/paths.js';
import { isReady } from '../lab/pods.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { Stage, surgeOf, useLab } from '../product/cluster.js';

const lab = useLab();
beforeAll(() => defineRollouts(lab()));

type Leaving = 'canary' | 'stable' | 'both';
const pinned = [{ setCanaryScale: { replicas: 1 } }, { setWeight: 5 }, { pause: {} }];

/** A Rollout with its canary pods, or one stable pod, or both, on the leaving node. */
async function setUp({ onTestFinished }: TestContext, leaving: Leaving, options: RolloutOptions) {
  const stage = await Stage.set(lab());
  const { a, b } = stage;
  const rollouts = await startRollouts(lab(), stage.scene);
  onTestFinished(() => rollouts.stop());
  const stableOn = leaving === 'canary' ? b : [a, ...Array.from({ length: 12 }, () => b)];
  const canaryOn = options.state === 'promoted' ? undefined : leaving === 'stable' ? b : a;
  const rollout = await rollouts.rollout('web', { ...options, canaryOn, stableOn });
  const { spec } = await rollout.get();
  const expectAsBefore = async () => {
    await stage.observer.caughtUp();
    for (const [hash, { lowestServing, initialServing }] of Object.entries(stage.observer.templates('web'))) {
      expect({ hash, lowestServing }).toEqual({ hash, lowestServing: initialServing });
    }
    await stage.expectClean();
    expect((await rollout.settled()).spec).toEqual(spec);
    expect(rollout.routeDrops).toBe(0);
  };
  return { stage, rollout, expectAsBefore };
}

describe.concurrent('an Argo Rollout is moved per ReplicaSet', () => {
  const cases: [string, Leaving, RolloutOptions, string[], number][] = [
    ['ten at 5%, routed (field report 14)', 'canary', { strategy: 'routed', replicas: 10, weight: 5 }, ['replicas'], 1],
    ['ten at 5%, basic', 'canary', { strategy: 'basic', replicas: 10, weight: 5 }, ['handover'], 1],
    [
      'routed, a stable and the canary pod',
      'both',
      { strategy: 'routed', replicas: 4, weight: 5 },
      ['replicas', 'replicas'],
      2,
    ],
    [
      'routed, at its minPodsPerReplicaSet',
      'canary',
      { strategy: 'routed', replicas: 4, weight: 5, settings: { minPodsPerReplicaSet: 2 } },
      ['replicas'],
      1,
    ],
    [
      'routed, scaled by weight',
      'canary',
      { strategy: 'routed', replicas: 4, steps: [{ setCanaryScale: { weight: 25 } }, { pause: {} }] },
      ['replicas'],
      1,
    ],
    [
      'routed, pinned at two',
      'canary',
      { strategy: 'routed', replicas: 4, steps: [{ setCanaryScale: { replicas: 2 } }, { pause: {} }] },
      ['handover'],
      1,
    ],
    [
      'dynamicStableScale',
      'both',
      { strategy: 'routed', replicas: 4, weight: 25, settings: { dynamicStableScale: true } },
      ['replicas', 'replicas'],
      3,
    ],
    [
      'paused, basic (field report 16)',
      'both',
      { strategy: 'basic', replicas: 4, weight: 25, paused: true },
      ['handover', 'handover'],
      2,
    ],
    [
      'aborted with dynamicStableScale (field report 17)',
      'stable',
      { strategy: 'routed', replicas: 4, weight: 25, state: 'aborted', settings: { dynamicStableScale: true } },
      ['handover'],
      1,
    ],
    [
      'one replica, promoted (field report 18)',
      'stable',
      { strategy: 'basic', replicas: 1, state: 'promoted' },
      ['replicas'],
      1,
    ],
    ['blue-green in mid-update', 'both', { strategy: 'blue-green', replicas: 2 }, ['handover', 'handover'], 2],
    ['workloadRef', 'canary', { strategy: 'routed', replicas: 4, weight: 5, workloadRef: true }, ['replicas'], 1],
  ];

  it.for(cases)('%s', async ([, leaving, options, methods, mostExtra], context) => {
    const { stage, expectAsBefore } = await setUp(context, leaving, options);
    const { code, workflow } = await stage.drain();
    expect([code, workflow.workloads.length]).toEqual([0, methods.length]);
    if (leaving !== 'both') expect(workflow.workloads.map(({ method }: any) => method)).toEqual(methods);
    await expectAsBefore();
    await stage.expectMoved('web');
    const { peakPods, initialServing } = stage.observer.workload('web');
    expect(peakPods - initialServing).toBeLessThanOrEqual(mostExtra);
  });

  it.for([
    ['per Rollout', [{ app: 'web' }]],
    ['per role', [{ role: 'canary' }, { role: 'stable' }]],
  ] as const)('under maxUnavailable: 10% %s', async ([, selectors], context) => {
    const { stage, expectAsBefore } = await setUp(context, 'both', { strategy: 'routed', replicas: 10, weight: 5 });
    for (const [index, matchLabels] of selectors.entries()) {
      await stage.scene.budget(`web-${index}`, { selector: { matchLabels }, maxUnavailable: '10%' });
    }
    expect((await stage.drainThroughPeak('web', 13)).code).toBe(0);
    await expectAsBefore();
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(13);
  });

  it("keeps the stable pod's replacement when the canary is done first", async (context) => {
    const options = { strategy: 'routed', replicas: 4, weight: 5, startMs: 6_000 } as const;
    const { stage, rollout, expectAsBefore } = await setUp(context, 'both', options);
    context.onTestFinished(lab().kubelets.hurry(stage.scene.namespace, { [HASH_LABEL]: rollout.canaryHash }));
    expect((await stage.drain()).code).toBe(0);
    await expectAsBefore();
    const { startedAt } = stage.observer;
    const first = stage.newPods('web').find((pod) => pod.hash === rollout.stableHash && pod.createdAt > startedAt);
    expect(first?.readyAt).toBeDefined();
  });

  it("by its own method, when a stable pod's node joins the canary's under GitOps", async (context) => {
    const annotations = { 'argocd.argoproj.io/tracking-id': 'web' };
    const options = { strategy: 'routed', replicas: 4, weight: 5, annotations } as const;
    const { stage, expectAsBefore } = await setUp(context, 'canary', options);
    await stage.scene.node('c');
    const release = stage.hold('web');
    const first = stage.drain();
    await stage.grows('web', 6);
    const second = stage.run('drain', stage.b.name, '-o', 'json');
    await second.shows(/4 pods to move/).finally(release);
    expect([(await first).code, (await second).json.workflows[0].workloads]).toEqual([
      0,
      expect.arrayContaining([expect.objectContaining({ role: 'stable', method: 'handover' })]),
    ]);
    await expectAsBefore();
  });

  it('or left to Argo, if its revision is being scaled away', async (context) => {
    const { stage, rollout } = await setUp(context, 'canary', { strategy: 'routed', replicas: 4, weight: 5 });
    await stage.scene.cordon(stage.a);
    const release = stage.hold('web');
    await rollout.patch({ template: { metadata: { annotations: { 'lab/revision': '3' } } } });
    await until(async () => (await rollout.get()).status.currentPodHash !== rollout.canaryHash, 'a third revision');
    await stage.observe();
    const drain = stage.run('drain', stage.a.name);
    await drain.shows(/Argo is about to remove|Every pod/).finally(release);
    expect((await drain).code).toBe(0);
  });

  it('and an aborted canary stays while the stable pods are short', async (context) => {
    const options = { strategy: 'basic', replicas: 4, weight: 50, paused: true } as const;
    const { stage } = await setUp(context, 'canary', options);
    await lab().api.patch(`${stage.scene.path('Rollout', 'web')}/status`, { status: { abort: true } });
    const drain = stage.drain();
    await stage.giveUpOn('web', 'awaiting-siblings', 'Rollout');
    expect((await drain).code).toBe(3);
    await stage.expectUnharmed('web');
  });

  it('in a smaller wave, if rounding rules out the whole one', async (context) => {
    const { stage, expectAsBefore } = await setUp(context, 'canary', { strategy: 'basic', replicas: 10, weight: 20 });
    await stage.scene.budget('web', { maxUnavailable: 1 });
    expect((await stage.drain()).code).toBe(0);
    await expectAsBefore();
    await stage.expectMoved('web');
  });
});

describe.concurrent('an autoscaler on a Rollout gets its floor and ceiling back exactly', () => {
  const one: RolloutOptions = { strategy: 'routed', replicas: 1, state: 'promoted', startMs: 2_000 };

  it.for([
    { min: 1, max: 1 },
    { min: 1, max: 5 },
  ])('an HPA with %j', async (bounds, context) => {
    const { stage, expectAsBefore } = await setUp(context, 'stable', one);
    const { spec } = await autoscale(lab(), stage.scene, 'web', { kind: 'Rollout', ...bounds });
    const { code, rows } = await stage.drain();
    expect([code, rows.web.method]).toEqual([0, 'replicas']);
    await expectAsBefore();
    await stage.expectMoved('web');
    expect((await stage.scene.get('HorizontalPodAutoscaler', 'web')).spec).toEqual(spec);
  });

  it.for([{}, { min: 0 }, { min: 1, max: 1 }])(
    'a ScaledObject with %j (field reports 4 and 9)',
    async (bounds, context) => {
      const { stage, expectAsBefore } = await setUp(context, 'stable', one);
      const keda = await startKeda(lab(), stage.scene);
      context.onTestFinished(keda.stop);
      const { spec } = await keda.scaledObject('web', { kind: 'Rollout', ...bounds });
      expect((await stage.drain()).code).toBe(0);
      await expectAsBefore();
      await stage.expectMoved('web');
      expect((await lab().api.get(keda.path('web'))).spec).toEqual(spec);
    },
  );
});

describe.concurrent('a Rollout under an HPA, with pods on two leaving nodes', () => {
  async function onTwoNodes({ onTestFinished }: TestContext, max: number, startMs?: number) {
    const stage = await Stage.set(lab());
    const { scene, a, b } = stage;
    const c = await scene.node('c');
    const rollouts = await startRollouts(lab(), scene);
    onTestFinished(() => rollouts.stop());
    const rollout = await rollouts.rollout('web', { state: 'promoted', replicas: 3, stableOn: [a, c, b], startMs });
    await Promise.all([scene.budget('web', { maxUnavailable: 1 }), scene.cordon(c)]);
    const { spec } = await autoscale(lab(), scene, 'web', { kind: 'Rollout', max });
    await stage.observe();
    const expectBoundsBack = async () => {
      await stage.expectClean();
      expect((await scene.get('HorizontalPodAutoscaler', 'web')).spec).toEqual(spec);
      expect(stage.observer.workload('web').lowestServing).toBe(3);
    };
    return { stage, rollout, expectBoundsBack, drainOther: () => stage.run('drain', c.name, '--deadline=10m') };
  }

  it('gets its ceiling raised too when the second node joins', async (context) => {
    const { stage, drainOther, expectBoundsBack } = await onTwoNodes(context, 4);
    const release = stage.hold('web');
    const first = stage.drain('--deadline=10m');
    await stage.grows('web', 4);
    const second = drainOther();
    await stage.grows('web', 5).finally(release);
    expect([(await first).code, (await second).code]).toEqual([0, 0]);
    await expectBoundsBack();
  });

  it('is surged a second time by the same process', async (context) => {
    const { stage, drainOther, expectBoundsBack } = await onTwoNodes(context, 10);
    await stage.scene.deployment('slow', { on: stage.a });
    const release = stage.hold('slow');
    const first = stage.drain();
    await stage.awaits('web', 'moved');
    const second = drainOther();
    await second.shows(/web.*1 pod moved/).finally(release);
    expect([(await first).code, (await second).code]).toEqual([0, 0]);
    await expectBoundsBack();
  });

  it('keeps the count that the load calls for, though the surge has once been as high', async (context) => {
    const { stage, rollout, drainOther, expectBoundsBack } = await onTwoNodes(context, 10, 5_000);
    await lab().api.delete(stage.scene.path('PodDisruptionBudget', 'web'));
    await stage.scene.patch('Rollout', 'web', { metadata: { annotations: { 'presurge/method': 'replicas' } } });
    const hasCount = (count: number) => until(async () => (await rollout.get()).spec.replicas === count, `${count}`);
    const release = stage.hold('web');
    const drains = [stage.drain('--deadline=10m'), drainOther()];
    await stage.grows('web', 5);
    const late = await until(
      async () => (await stage.scene.pods('web')).find((pod) => pod.spec.nodeName && !isReady(pod)),
      'a replacement to be bound',
    );
    await lab().kubelets.setReady(late, false);
    release();
    await hasCount(4);
    const resume = stage.hold('web');
    await until(
      async () => (await surgeOf(lab(), await rollout.get()))?.knobs[0].peak === 4,
      'the lower count on record',
    );
    await setDemand(lab(), stage.scene, 'web', 5);
    await hasCount(6);
    resume();
    await lab().kubelets.setReady(late, true);
    expect((await Promise.all(drains)).map(({ code }) => code)).toEqual([0, 0]);
    await hasCount(5);
    await expectBoundsBack();
  });
});

it('puts back the floor of a ScaledObject that a list has failed to show', async (context) => {
  const { stage, expectAsBefore } = await setUp(context, 'stable', { strategy: 'routed', state: 'promoted' });
  const [keda, proxy] = await Promise.all([startKeda(lab(), stage.scene), ApiProxy.start(lab())]);
  context.onTestFinished(() => keda.stop().finally(() => proxy.stop()));
  const { spec } = await keda.scaledObject('web', { kind: 'Rollout' });
  stage.hold('web');
  await stage.observe();
  const drain = stage.run('drain', stage.a.name);
  await stage.grows('web', 2);
  drain.child.kill('SIGKILL');
  await drain;
  await lab().api.delete(pathOf('Lease', 'presurge-system', 'presurge'));
  // As from an API server that has yet to load its roles.
  proxy.rule = ({ resource, name }) => (resource === 'scaledobjects' && !name ? { before: () => 403 } : undefined);
  expect((await presurge(undefined, ['abort', stage.a.name], { env: { KUBECONFIG: proxy.kubeconfig() } })).code).toBe(
    0,
  );
  expect((await lab().api.get(keda.path('web'))).spec).toEqual(spec);
  await expectAsBefore();
});

describe.concurrent('a Rollout with no safe method is left as it is, and the reason says why', () => {
  it.for<[string, RolloutOptions, RegExp]>([
    [
      'a pinned routed canary (field report 15)',
      { strategy: 'routed', replicas: 4, steps: pinned },
      /setCanaryScale.*drop its routes/,
    ],
    ['a paused routed canary', { strategy: 'routed', replicas: 4, weight: 5, paused: true }, /paused.*drop its routes/],
  ])('%s', async ([, options, message], context) => {
    const { stage, expectAsBefore } = await setUp(context, 'canary', options);
    const { code, workflow } = await stage.drain();
    expect([code, workflow.reason.code, workflow.reason.message]).toEqual([
      3,
      'no-safe-method',
      expect.stringMatching(message),
    ]);
    await expectAsBefore();
    expect(stage.observer.workload('web').podsCreated).toBe(0);
  });

  it('a basic canary at 5% under a percentage budget, which would need thirty replicas', async (context) => {
    const { stage, expectAsBefore } = await setUp(context, 'canary', { strategy: 'basic', replicas: 10, weight: 5 });
    await stage.scene.budget('web', { maxUnavailable: '10%' });
    const { code, workflow } = await stage.drain();
    expect([code, workflow.reason.code]).toEqual([3, 'no-safe-method']);
    await expectAsBefore();
  });

  it('until the cut-off, under a deadline', async (context) => {
    const { stage } = await setUp(context, 'canary', { strategy: 'routed', replicas: 4, steps: pinned });
    const { code, workflow } = await stage.drain('--deadline=15s');
    expect(code).toBe(0);
    const [{ terminatingAt = 0, leftBy }] = stage.oldPods('web');
    expect(leftBy).toBe('eviction');
    expect(terminatingAt).toBeGreaterThanOrEqual(Date.parse(workflow.deadline) - 9_000);
  });
});
