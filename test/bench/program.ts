/** What the demo and the benchmark share as programs: a safe environment, exit codes, and a lab that always goes. */
import { type Command, CommanderError, InvalidArgumentError } from 'commander';
import { installOn } from '../install/apply.js';
import { type Cloud, startCloud } from '../lab/aws/cloud.js';
import type { LabOptions } from '../lab/lab.js';
import { safeEnvironment } from '../lab/safe-environment.js';
import { endCommands } from '../product/cli.js';

const EXIT = { fault: 1, usage: 2, interrupted: 130 };
const INTERRUPTED = new Error('Interrupted.');

// `on`, not `once`: npm passes Ctrl-C on, so it comes twice.
const interruption = new Promise<never>((_, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => reject(INTERRUPTED));
  process.stdout.on('error', () => reject(INTERRUPTED));
});
interruption.catch(() => {});

export async function runProgram(program: Command): Promise<never> {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, safeEnvironment);
  try {
    await program.exitOverride().showHelpAfterError().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exit(error.exitCode && EXIT.usage);
    if (error === INTERRUPTED) process.exit(EXIT.interrupted);
    console.error(`error: ${(error as Error).message}`);
    process.exit(EXIT.fault);
  }
  process.exit();
}

export function unlessInterrupted<T>(work: Promise<T>): Promise<T> {
  return Promise.race([interruption, work]);
}

/** Runs `work` on a lab with AWS, the stack and presurge's manifests. */
export async function withCloud<T>(lab: LabOptions, work: (cloud: Cloud) => Promise<T>): Promise<T> {
  const cloud = await startCloud({ lab }).catch((error) => unlessInterrupted(Promise.reject(error)));
  try {
    await unlessInterrupted(installOn(cloud.lab));
    return await unlessInterrupted(work(cloud));
  } finally {
    endCommands();
    await cloud.stop();
  }
}

export function numberBetween(least: number, most: number): (text: string) => number {
  return (text) => {
    if (Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a number from ${least} to ${most}.`);
  };
}
