import { Argument, Command, InvalidArgumentError } from 'commander';
import { aligned } from '../../cli/views/text.js';
import { CASES, type Race } from './cases.js';
import { verdictOn } from './goals.js';
import { numberBetween, runProgram } from './program.js';
import { CONTENDERS, type Contender, race } from './race.js';
import * as report from './report.js';
import { faultOf, shortOfCapacity } from './trial.js';

interface Options {
  only?: Contender[];
  scale: number;
  requests?: boolean;
  timeline?: boolean;
}

async function bench(names: string[], options: Options): Promise<void> {
  console.log(report.heading(options.scale).join('\n'));
  const missed: string[] = [];
  for (const [name, { about, run }] of Object.entries(CASES)) {
    if (names.length > 0 && !names.includes(name)) continue;
    console.log(`\n${name}: ${about}`);
    const goals = await run(racer(options));
    print(report.goalTable(goals));
    missed.push(...goals.filter((goal) => verdictOn(goal) === 'MISSED').map((goal) => `  ${name}, ${goal.name}`));
  }
  console.log(missed.length > 0 ? `\nGoals missed:\n${missed.join('\n')}` : '\nNo measured goal was missed.');
}

function racer({ only = [...CONTENDERS], scale, requests, timeline }: Options): Race {
  return async (shapeAt, skip) => {
    const contenders = only.filter((contender) => contender !== skip);
    if (contenders.length === 0) return [];
    const shape = shapeAt((count) => Math.ceil(count * scale));
    print([report.describe(shape)]);
    const runs = await race(shape, contenders, (text) => console.error(`    ${text}`));
    print(report.results(runs));
    for (const run of runs) {
      if (timeline) print(report.timeline(run));
      if (requests) print(report.breakdown(run));
      if (run.contender !== 'kubectl' && (faultOf(run) || shortOfCapacity(run).length > 0)) process.exitCode = 1;
    }
    return runs;
  };
}

function print(lines: string[]): void {
  if (lines.length > 0) console.log(`\n${lines.map((line) => `  ${line}`).join('\n')}`);
}

function contendersIn(text: string): Contender[] {
  const names = text.split(',');
  const known = CONTENDERS.filter((contender) => names.includes(contender));
  if (known.length === new Set(names).size) return known;
  throw new InvalidArgumentError(`Choose from ${CONTENDERS.join(', ')}, with commas between.`);
}

const caseList = aligned(Object.entries(CASES).map(([name, { about }]) => [`  ${name}`, about])).join('\n');

await runProgram(
  new Command('npm run bench --')
    .description('Race presurge against kubectl drain on the lab. Exits with 1 if presurge loses capacity or fails.')
    .addArgument(new Argument('[case...]', 'the cases to run; with none, all').choices(Object.keys(CASES)))
    .option('--only <contenders>', `some of ${CONTENDERS.join(',')}`, contendersIn)
    .option('--scale <factor>', 'multiplies the workloads, and the nodes of large cases', numberBetween(0.01, 4), 1)
    .option('--requests', 'list API requests by verb and resource')
    .option('--timeline', 'show when each phase began and ended')
    .addHelpText('after', `\nCases:\n${caseList}\n\nExample:\n  npm run bench -- storm --only=cli --timeline`)
    .action(bench),
);
