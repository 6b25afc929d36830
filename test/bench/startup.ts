/** How long the bundles and the command line take to load, beside a bare node. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { SIZES } from '../../infra/sizing.js';
import { ROOT } from '../lab/aws/template.js';
import { BIN } from '../product/cli.js';
import { median, ratio } from './figures.js';
import { type Goal, goal } from './goals.js';
import { unlessInterrupted } from './program.js';

const ROUNDS = 11;

export async function startupGoals(): Promise<Goal[]> {
  const bare = { name: 'node', args: ['-e', '0'] };
  const bundles = Object.keys(SIZES).map((name) => ({
    name: `loading the ${name} bundle`,
    args: [join(ROOT, 'dist/functions', name, 'index.cjs')],
  }));
  const programs = [bare, ...bundles, { name: 'presurge --help', args: [BIN, '--help'] }];
  const samples = programs.map((): number[] => []);
  // In turns, so that a busy moment slows them all.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { args }] of programs.entries()) samples[index]?.push(await millisecondsOf(args));
  }
  const [bareMs, ...others] = samples.map(median);
  return others.map((ms, index) => {
    const name = `${programs[index + 1]?.name}, ${ms?.toFixed(0)} ms, to a bare node's ${bareMs?.toFixed(0)} ms`;
    return goal(name, ratio(ms, bareMs), 'at most', 4, 'x');
  });
}

async function millisecondsOf(args: string[]): Promise<number> {
  const start = performance.now();
  await unlessInterrupted(promisify(execFile)(process.execPath, args));
  return performance.now() - start;
}
