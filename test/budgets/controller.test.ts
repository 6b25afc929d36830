import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  admitsUnready,
  allowedAt,
  allowedNow,
  allowedWhenWhole,
  extraNeeded,
} from '../../shared/budgets/arithmetic.js';
import { type Lab, type Scene, startLab } from '../lab/lab.js';
import { isReady, podPath } from '../lab/pods.js';
import { until } from '../lab/until.js';

let lab: Lab;
beforeAll(async () => {
  lab = await startLab({ startMs: 0 });
});
afterAll(() => lab?.stop());

const amount = fc.oneof(
  fc.nat(8),
  fc.nat(100).map((percent) => `${percent}%`),
);
const rule = fc.oneof(fc.record({ minAvailable: amount }), fc.record({ maxUnavailable: amount }));
const EDGES = [{}, { maxUnavailable: 0 }, { maxUnavailable: '0%' }, { minAvailable: '100%' }, { minAvailable: '80%' }];

/** The controller works out each budget on its own, so many can stand over the same pods. */
async function stage(count: number, rules: object[]) {
  const scene = await lab.scene();
  const node = await scene.node('a');
  const deployment = await scene.deployment('web', { on: node, replicas: count });
  await Promise.all(rules.map((each, index) => scene.budget(`rule-${index}`, { app: 'web', ...each })));
  return { scene, deployment, whole: await budgetsAt(scene, count, () => count) };
}

/** The budgets, once the controller has counted these pods. One with no limit expects none. */
async function budgetsAt(scene: Scene, healthy: number, expectedOf: (spec: any) => number): Promise<any[]> {
  await until(async () => (await scene.pods('web')).filter(isReady).length === healthy, `${healthy} Ready pods`);
  return until(async () => {
    const budgets = await scene.list('PodDisruptionBudget');
    const isCounted = ({ spec, status }: any) =>
      status.currentHealthy === healthy &&
      ((spec.minAvailable ?? spec.maxUnavailable) === undefined || status.expectedPods === expectedOf(spec));
    // A change in a pod makes the controller look at only one of its budgets, and a change in a budget at that one.
    const stale = budgets.filter((budget) => !isCounted(budget));
    const nudge = { metadata: { annotations: { nudged: String(Date.now()) } } };
    await Promise.all(stale.map(({ metadata }) => scene.patch('PodDisruptionBudget', metadata.name, nudge)));
    return stale.length === 0 && budgets;
  }, `the budgets to count ${healthy} healthy pods`);
}

const table = (budgets: any[], allowed: (budget: any) => unknown) =>
  budgets.map((budget) => [budget.spec.minAvailable, budget.spec.maxUnavailable, allowed(budget)]);

describe.concurrent.for([1, 3, 7])(
  'over %i replicas, the arithmetic agrees with the disruption controller',
  (count) => {
    const rules = [...EDGES, ...fc.sample(rule, { seed: count, numRuns: 8 })];

    it('when whole, and as the count is raised', async () => {
      const { scene, whole } = await stage(count, rules);
      expect(table(whole, (budget) => allowedWhenWhole(budget, count))).toEqual(table(whole, allowedNow));
      const firstPassing = new Map<string, number>();
      for (const extra of [1, 2, 3]) {
        await scene.patch('Deployment', 'web', { spec: { replicas: count + extra } });
        const raised = await budgetsAt(scene, count + extra, () => count + extra);
        expect(table(whole, (budget) => allowedWhenWhole(budget, count, extra, true))).toEqual(
          table(raised, allowedNow),
        );
        for (const { metadata, status } of raised)
          if (status.disruptionsAllowed > 0 && !firstPassing.has(metadata.name)) firstPassing.set(metadata.name, extra);
      }
      expect(table(whole, (budget) => extraNeeded(budget, count, true, 3))).toEqual(
        table(whole, ({ metadata }) => firstPassing.get(metadata.name)),
      );
    });

    it('after a handover, and then as pods turn unready', async () => {
      const { scene, deployment, whole } = await stage(count, rules);
      const [pod] = await scene.pods('web');
      const owner = {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        name: 'web',
        uid: deployment.metadata.uid,
        controller: true,
      };
      await scene.patch('Pod', pod.metadata.name, { metadata: { ownerReferences: [owner] } });
      const expectedOf = (spec: any) => (typeof spec.minAvailable === 'number' ? count + 1 : count);
      const surged = await budgetsAt(scene, count + 1, expectedOf);
      expect(table(whole, (budget) => allowedWhenWhole(budget, count, 1, false))).toEqual(table(surged, allowedNow));
      for (const [index, ailing] of (await scene.pods('web')).slice(0, 2).entries()) {
        await lab.kubelets.setReady(ailing, false);
        const budgets = await budgetsAt(scene, count - index, expectedOf);
        expect(table(budgets, ({ spec }) => allowedAt(spec, count - index, expectedOf(spec)))).toEqual(
          table(budgets, allowedNow),
        );
      }
    });
  },
);

describe.concurrent('an unready pod beside two Ready ones', () => {
  it.for([
    [{ minAvailable: 2 }, true],
    [{ minAvailable: 3 }, false],
    [{ minAvailable: 3, unhealthyPodEvictionPolicy: 'AlwaysAllow' }, true],
    [{ minAvailable: 0 }, true],
    [{ maxUnavailable: 0 }, false],
    [{ maxUnavailable: '34%' }, true],
  ] as const)('under %j is let go by the API server as foreseen: %s', async ([limits, isLetGo]) => {
    const { scene } = await stage(3, [limits]);
    await lab.kubelets.setReady((await scene.pods('web'))[0], false);
    const [budget] = await budgetsAt(scene, 2, () => 3);
    const pod = (await scene.pods('web')).find((each) => !isReady(each));
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.metadata.name } };
    const { status } = await lab.api.request('POST', `${podPath(pod)}/eviction`, eviction);
    expect([admitsUnready(budget), status]).toEqual([isLetGo, isLetGo ? 201 : 429]);
  });
});
