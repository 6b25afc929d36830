import { setTimeout as sleep } from 'node:timers/promises';
import { HOME, type Rig } from '../faults/rig.js';
import { defineRollouts } from '../lab/actors/rollouts/index.js';
import { pathOf } from '../lab/paths.js';
import { Dice } from './dice.js';
import { type EpisodeName, runEpisodes } from './episodes.js';
import { Grounds } from './grounds.js';
import { startNoise } from './noise.js';
import { type Script, scriptFor } from './script.js';
import { type Failure, runTrial } from './trial.js';

export interface ChaosOptions {
  /** Of the faults, and of the first trial. Each further trial has the next number. */
  seed: number;
  workflows: number;
  /** Trials at once. */
  lanes: number;
  episodes: EpisodeName[];
  onTrial?(workflowsSoFar: number, failure: Failure | undefined): void;
}

export interface ChaosReport {
  workflows: number;
  failures: Failure[];
  injected: Record<string, number>;
}

/** Oftener than the deployed schedule, so that a lost message does not hold a lane for a minute. */
const SWEEP_MS = 3_000;
const POLICY = { nodes: { maxUnavailable: '100%' }, records: { retention: '5m' } };

/** Runs trials side by side on one cluster, under faults, until enough workflows have been judged. */
export async function runChaos(rig: Rig, options: ChaosOptions): Promise<ChaosReport> {
  const { seed, episodes, onTrial } = options;
  const grounds = new Grounds(rig);
  const scripts = scriptsFor(options);
  const report: ChaosReport = { workflows: 0, failures: [], injected: {} };
  const end = new AbortController();
  await rig.lab.api.patch(pathOf('ConfigMap', HOME, 'presurge-policy'), {
    data: { 'policy.yaml': JSON.stringify(POLICY) },
  });
  await defineRollouts(rig.lab);
  const scenes = await Promise.all(Array.from({ length: options.lanes }, (_, lane) => rig.lab.scene(`lane-${lane}`)));
  startNoise(grounds, new Dice(`noise/${seed}`));
  const lanes = scenes.map(async (scene) => {
    for (let script = scripts.shift(); script; script = scripts.shift()) {
      const failure = await runTrial(grounds, scene, script).catch((cause) => {
        throw new Error(`The trial with the seed ${script.seed} could not be run: ${cause.message}`, { cause });
      });
      report.workflows += script.nodes.length;
      if (failure) report.failures.push(failure);
      onTrial?.(report.workflows, failure);
    }
  });
  await Promise.all([
    Promise.all(lanes).finally(() => end.abort()),
    runEpisodes(grounds, new Dice(`episodes/${seed}`), episodes, end.signal),
    keepSweeping(rig, end.signal),
  ]);
  return { ...report, injected: Object.fromEntries([...grounds.injected].sort()) };
}

function scriptsFor({ seed, workflows }: ChaosOptions): Script[] {
  const scripts: Script[] = [];
  for (let total = 0; total < workflows; total += scripts[scripts.length - 1].nodes.length) {
    scripts.push(scriptFor(seed + scripts.length));
  }
  return scripts;
}

async function keepSweeping({ stack }: Rig, end: AbortSignal): Promise<void> {
  do {
    // A sweep meets the same faults as everything else, and the next one makes up for it.
    await stack.sweep().catch(() => {});
  } while (await sleep(SWEEP_MS, true, { signal: end }).catch(() => false));
}
