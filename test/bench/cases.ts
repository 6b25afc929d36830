/** The benchmark's cases: what each runs, and what it asks of presurge. */
import * as figures from './figures.js';
import { type Goal, goal } from './goals.js';
import type { Contender, Run } from './race.js';
import * as shapes from './shapes.js';
import { startupGoals } from './startup.js';
import { secondsToWhole } from './trial.js';

const { ratio } = figures;
const ONE_POD_SECONDS = (shapes.POD_TIMES.startMs + shapes.POD_TIMES.stopMs) / 1000;

/** Races a shape, prints the results and returns them. */
export type Race = (shape: (scaled: shapes.Scaled) => shapes.Shape, skip?: Contender) => Promise<Run[]>;

interface Case {
  about: string;
  run(race: Race): Promise<Goal[]>;
}

export const CASES: Record<string, Case> = {
  dense: {
    about: 'one busy node, with budgets that allow one eviction at a time',
    run: async (race) =>
      judge(await race(shapes.dense), (run, runs) => [
        ...fasterThanKubectl(run, runs, 4),
        goal("time to one pod's start and stop", ratio(secondsToWhole(run), ONE_POD_SECONDS), 'at most', 1.15, 'x'),
        ...reactions(run),
      ]),
  },
  storm: {
    about: 'a third of the cluster at once, under a 120 s deadline',
    run: async (race) =>
      judge(await race(shapes.storm), (run, runs) => [
        ...fasterThanKubectl(run, runs, 3),
        goal('API requests per pod moved', figures.requestsPerPod(run), 'at most', 6),
        goal('peak memory', run.peakMb, 'under', 256, ' MB'),
      ]),
  },
  ordinary: {
    about: 'an everyday node, for the cost of a drain; kubectl would hang on its one-replica budgets',
    run: async (race) => judge(await race(shapes.ordinary, 'kubectl'), reactions),
  },
  unrelated: {
    about: 'the dense drain alone, then beside ten times as many unrelated pods',
    run: async (race) => {
      const alone = await race(shapes.alone, 'kubectl');
      return judge(await race(shapes.crowded, 'kubectl'), (run) => growth(run, runOf(alone, run.contender) as Run));
    },
  },
  namespaces: {
    about: 'two workloads in each of many namespaces',
    run: async (race) => judge(await race(shapes.manyNamespaces)),
  },
  mixed: {
    about: 'pods that take from 1 s to 25 s to start, which is longer than a slice',
    run: async (race) =>
      judge(await race(shapes.mixedStarts), (run) =>
        run.contender === 'lambda'
          ? [goal('longest gap between slices', figures.longestSliceGap(run), 'under', 1, ' s')]
          : [],
      ),
  },
  'no-budgets': {
    about: 'the dense node with no budgets, which kubectl empties sooner by dropping capacity',
    run: async (race) => judge(await race(shapes.noBudgets)),
  },
  upgrade: {
    about: "a managed node group update, in shortened time; EKS's own drain stands in kubectl's place",
    run: async (race) => judge(await race(shapes.upgrade)),
  },
  startup: { about: 'loading the bundles and the command line', run: startupGoals },
};

/** Every run of presurge's has to keep its capacity, whatever else the case asks. */
function judge(runs: Run[], goalsOf: (run: Run, runs: Run[]) => Goal[] = () => []): Goal[] {
  return runs
    .filter(({ contender }) => contender !== 'kubectl')
    .flatMap((run) =>
      [goal('pod-seconds missing', figures.podSecondsMissing(run), 'at most', 0), ...goalsOf(run, runs)].map(
        (each) => ({ ...each, name: `${run.contender}: ${each.name}` }),
      ),
    );
}

function fasterThanKubectl(run: Run, runs: Run[], times: number): Goal[] {
  const kubectl = runOf(runs, 'kubectl');
  const speed = ratio(kubectl && secondsToWhole(kubectl), secondsToWhole(run));
  return [goal('faster than kubectl drain', speed, 'at least', times, 'x')];
}

function reactions(run: Run): Goal[] {
  const warm = goal(
    'event in the queue to first surge write, warm',
    figures.secondsToFirstSurge(run),
    'under',
    0.5,
    ' s',
  );
  return [
    ...(run.contender === 'lambda' ? [warm] : []),
    ...(['requested', 'seen'] as const).map((until) =>
      goal(
        `replacement available to eviction ${until}, median`,
        figures.medianReadyToEviction(run, until),
        'under',
        0.1,
        ' s',
      ),
    ),
    goal('last eviction to count restored, slowest', figures.longestEvictionToRestore(run), 'under', 0.5, ' s'),
  ];
}

function growth(crowded: Run, alone: Run): Goal[] {
  return [
    goal('time, crowded to alone', ratio(secondsToWhole(crowded), secondsToWhole(alone)), 'at most', 1.2, 'x'),
    goal('bytes read, crowded to alone', ratio(crowded.bytes, alone.bytes), 'at most', 1.2, 'x'),
    goal('peak memory, crowded to alone', ratio(crowded.peakMb, alone.peakMb), 'at most', 1.2, 'x'),
  ];
}

function runOf(runs: Run[], contender: Contender): Run | undefined {
  return runs.find((run) => run.contender === contender);
}
