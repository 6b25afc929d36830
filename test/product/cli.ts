/** Runs the built command line as a user would. */
import { type ChildProcess, spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Lab } from '../lab/lab.js';
import { safeEnvironment } from '../lab/safe-environment.js';
import { until } from '../lab/until.js';

export const BIN = fileURLToPath(new URL('../../dist/cli/presurge.cjs', import.meta.url));

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Standard output as JSON. */
  readonly json: any;
}

export interface RunOptions {
  user?: Parameters<Lab['kubeconfig']>[0];
  env?: Record<string, string>;
  input?: string;
}

export interface Running extends Promise<Result> {
  child: ChildProcess;
  /** Resolves once stdout or stderr has shown this. */
  shows(text: string | RegExp): Promise<unknown>;
}

const children = new Map<ChildProcess, { stderr: string }>();

export function presurge(lab: Lab | undefined, args: string[], { user, env, input }: RunOptions = {}): Running {
  const kubeconfig = lab ? { KUBECONFIG: lab.kubeconfig(user) } : {};
  const child = spawn(process.execPath, [BIN, ...args], {
    env: { ...process.env, ...safeEnvironment, ...kubeconfig, ...env },
  });
  child.stdin.on('error', () => {}).end(input);
  const output = { stdout: '', stderr: '' };
  children.set(child, output);
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const result = new Promise<Result>((resolve) => {
    child.on('close', (code) => {
      children.delete(child);
      const log = process.env.PRESURGE_TEST_LOG;
      if (log) appendFileSync(log, `$ presurge ${args.join(' ')}\n${output.stderr}exit ${code}\n\n`);
      const parse = () => JSON.parse(output.stdout || `no output, and on stderr: ${output.stderr}`);
      resolve(Object.defineProperty({ code, ...output }, 'json', { get: parse }) as Result);
    });
  });
  const shows = (text: string | RegExp) =>
    until(() => {
      const all = output.stdout + output.stderr;
      const isShown = typeof text === 'string' ? all.includes(text) : text.test(all);
      if (!isShown && !children.has(child)) throw new Error(`presurge ended without showing ${text}:\n${all}`);
      return isShown;
    }, `presurge to show ${text}`);
  return Object.assign(result, { child, shows });
}

/** Ends the commands that a failed test left running, and shows how far they got. */
export function endCommands(): void {
  for (const [child, { stderr }] of children) {
    child.kill('SIGKILL');
    console.error(`Still running: ${child.spawnargs.slice(2).join(' ')}\n${stderr}`);
  }
}
