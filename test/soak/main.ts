/** `npm run soak`: workflows under seeded chaos, or with `--crashes` a crash at every write. */
import { randomInt } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { Rig } from '../faults/rig.js';
import { SCENARIOS, type ScenarioName } from '../faults/scenarios.js';
import { safeEnvironment } from '../lab/safe-environment.js';
import { endCommands } from '../product/cli.js';
import { runChaos } from './chaos.js';
import { PROGRAMME } from './episodes.js';
import { crashEverywhere } from './matrix.js';
import type { Failure } from './trial.js';

const PROGRESS_EVERY = 50;

const options = new Command('npm run soak --')
  .description('Runs workflows under faults through the built functions, and checks the promises. Build first.')
  .option('--seed <number>', 'of the faults and the first trial', wholeNumber, randomInt(1, 1_000_000))
  .option('--workflows <number>', 'how many to run, at least', wholeNumber, 1_000)
  .option('--lanes <number>', 'trials at once', wholeNumber, 40)
  .addOption(
    new Option('--crashes [scenario...]', 'crash at every write, in place of the chaos').choices(
      Object.keys(SCENARIOS),
    ),
  )
  .parse()
  .opts();

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 999999999.');
  return Number(text);
}

function tell({ seed, broken, evidence }: Failure): void {
  const file = join(mkdtempSync(join(tmpdir(), 'presurge-soak-')), `${seed}.json`);
  writeFileSync(file, JSON.stringify(evidence, undefined, 1));
  console.log([`FAILED seed ${seed}`, ...broken, `evidence: ${file}`].join('\n  '));
  console.log(`  alone: npm run soak -- --seed ${seed} --workflows 1`);
}

async function chaos(rig: Rig): Promise<number> {
  const { seed, workflows, lanes } = options;
  console.log(`Seed ${seed}: ${workflows} workflows, ${lanes} trials at once.`);
  let shown = 0;
  const onTrial = (soFar: number, failure: Failure | undefined): void => {
    if (failure) tell(failure);
    if (soFar < shown + PROGRESS_EVERY) return;
    shown = soFar;
    console.log(`${soFar} workflows after ${Math.round(process.uptime())} s`);
  };
  const report = await runChaos(rig, { seed, workflows, lanes, episodes: PROGRAMME, onTrial });
  console.log('Faults injected:');
  for (const [fault, times] of Object.entries(report.injected)) console.log(`${String(times).padStart(7)}  ${fault}`);
  const seeds = report.failures.map((failure) => failure.seed).join(', ');
  console.log(
    `${report.workflows} workflows: ${seeds ? `promises broken with the seeds ${seeds}` : 'no promise broken'}.`,
  );
  return report.failures.length;
}

async function crashes(rig: Rig): Promise<number> {
  const names = (options.crashes === true ? Object.keys(SCENARIOS) : options.crashes) as ScenarioName[];
  return (await crashEverywhere(rig, names, console.log)).length;
}

Object.assign(process.env, safeEnvironment);
const rig = await Rig.start();
try {
  process.exitCode = (await (options.crashes ? crashes : chaos)(rig)) > 0 ? 1 : 0;
  console.log(`It took ${Math.round(process.uptime())} s.`);
} catch (error) {
  console.error(error);
  process.exitCode = 1;
} finally {
  endCommands();
  await rig.stop();
}
// After a fault in the harness, other trials are still waiting for a cluster that is gone.
process.exit();
