/** `PLAN_CLUSTERS=100` compares more clusters, `PLAN_SEED` is the first one's seed, and `PLAN_TIMEOUT` the drain's. */
import pLimit from 'p-limit';
import { expect, it } from 'vitest';
import { planReportOf } from '../../cli/views/plan.js';
import { inspect } from '../../shared/engine/inspect.js';
import { forecastDrain } from '../../shared/inspection/prospects.js';
import { Kube } from '../../shared/kube/client.js';
import { kubeconfigAccess } from '../../shared/kube/kubeconfig.js';
import { presurge } from '../product/cli.js';
import { useLab } from '../product/cluster.js';
import { generate } from './generated.js';

const CLUSTERS = Number(process.env.PLAN_CLUSTERS ?? 10);
const FIRST_SEED = Number(process.env.PLAN_SEED ?? 1);
const TIMEOUT = process.env.PLAN_TIMEOUT ?? '45s';
const AT_ONCE = 40;

const lab = useLab();
const run = (...args: string[]) => presurge(lab(), [...args, '-o', 'json'], { user: 'presurge' });

/** Forecasts and then drains a batch of clusters. One drain takes them all, since they share no node or pod. */
async function compare(seeds: number[]) {
  const built = await pLimit(8).map(seeds, async (seed) => {
    const scene = await lab().scene();
    return { seed, scene, node: await generate(scene, seed), observer: await scene.observe() };
  });
  // What `plan` does, with one reading of the cluster for all.
  const picture = await inspect(new Kube(kubeconfigAccess({ kubeconfig: lab().kubeconfig('presurge') })));
  const cases = built.map((each) => {
    const nodes = picture.inventory.all('Node').filter(({ metadata }) => metadata.name === each.node);
    return { ...each, plan: planReportOf(nodes, forecastDrain(picture, nodes), []) };
  });
  const { workflows } = (await run('drain', `--timeout=${TIMEOUT}`, ...cases.map(({ node }) => node))).json;
  const rows = await Promise.all(
    cases.map(async ({ seed, scene, node, plan, observer }) => {
      await observer.stop();
      const left = (await scene.podsOn(node)).filter(({ metadata }) => !metadata.deletionTimestamp);
      const real = workflows
        .flatMap(({ workloads }: any) => workloads)
        .filter((row: any) => row.namespace === scene.namespace);
      return plan.workloads.map((row: any) => {
        const { lowestServing, initialServing } = observer.workload(row.name);
        const stayed = left.some(({ metadata }) => metadata.labels.app === row.name);
        const outcome = stayed ? 'blocked' : lowestServing < initialServing ? 'gap' : 'moves';
        const { method, reason } = real.find(({ name }: any) => name === row.name) ?? {};
        expect(
          method,
          `seed ${seed}: ${JSON.stringify(workflows.find((each: any) => JSON.stringify(each.node).includes(`${node}"`)))}`,
        ).toBeDefined();
        const said = (outcome: string, method: string) => (outcome === 'moves' ? `moves by ${method}` : outcome);
        return {
          seed,
          name: row.name,
          forecast: said(row.outcome, row.method),
          real: said(outcome, method),
          said: row.reason,
          reason,
        };
      });
    }),
  );
  return rows.flat();
}

it('forecasts what real drains then do', { timeout: 120_000 + CLUSTERS * 20_000 }, async () => {
  const rows = [];
  for (let at = 0; at < CLUSTERS; at += AT_ONCE) {
    rows.push(
      ...(await compare(Array.from({ length: Math.min(AT_ONCE, CLUSTERS - at) }, (_, n) => FIRST_SEED + at + n))),
    );
  }
  const told = rows.filter(({ forecast }) => forecast !== 'unknown');
  const wrong = told.filter(({ forecast, real }) => forecast !== real);
  const tally: Record<string, number> = {};
  for (const { forecast, real } of rows) tally[`${forecast} → ${real}`] = (tally[`${forecast} → ${real}`] ?? 0) + 1;
  const agreement = `${told.length - wrong.length} of ${told.length} forecasts agreed; ${rows.length - told.length} could not tell.`;
  console.log(agreement, tally, JSON.stringify(wrong, undefined, 1));
  expect(new Set(told.map(({ real }) => real.split(' ')[0]))).toEqual(new Set(['moves', 'gap', 'blocked']));
  expect(told.length / rows.length).toBeGreaterThan(0.7);
  // The scheduler breaks ties at random, and replacements race.
  expect(wrong.length / told.length).toBeLessThan(0.1);
});
