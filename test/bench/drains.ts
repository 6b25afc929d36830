/** The three ways to drain nodes. */
import { readFile } from 'node:fs/promises';
import type { Stack } from '../lab/aws/deploy.js';
import { spotWarning } from '../lab/aws/events.js';
import type { Lab, LabNode } from '../lab/lab.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import type { Site } from './site.js';
import type { Ending } from './trial.js';

export const LIMIT_SECONDS = 300;
const MEMORY_LOOK_MS = 200;

export function kubectlArguments({ name }: LabNode, timeoutSeconds: number): string[] {
  return ['drain', name, '--ignore-daemonsets', `--timeout=${timeoutSeconds}s`];
}

/** One kubectl for each node, all at once. */
export async function byKubectl(lab: Lab, nodes: LabNode[]): Promise<Ending> {
  const results = await Promise.all(nodes.map((node) => lab.kubectl(kubectlArguments(node, LIMIT_SECONDS))));
  const failed = results.find(({ code }) => code !== 0);
  return { failure: failed && `kubectl exited with ${failed.code}: ${failed.stderr.trim().split('\n').at(-1)}` };
}

/** Under the same confined identity as the functions. */
export async function byCommandLine(lab: Lab, args: string[], env?: Record<string, string>): Promise<Ending> {
  const running = presurge(lab, args, { user: 'presurge', env });
  let peakMb: number | undefined;
  const timer = setInterval(async () => {
    peakMb = (await peakMbOf(running.child.pid)) ?? peakMb;
  }, MEMORY_LOOK_MS);
  const { code, stdout, stderr } = await running.finally(() => clearInterval(timer));
  const lastLines = (stderr + stdout).trim().split('\n').slice(-5).join('\n');
  return { peakMb, failure: code === 0 ? undefined : `presurge exited with ${code}:\n${lastLines}` };
}

/** Sends a spot warning for each node, and waits until the functions have logged the end of each workflow. */
export async function bySpotWarnings(stack: Stack, nodes: LabNode[]): Promise<Ending> {
  const open = new Set(nodes.map(({ name }) => name));
  let failure: string | undefined;
  const stopListening = stack.onLog(({ node, workload, stage, message }) => {
    if (workload || !['done', 'stuck', 'aborted'].includes(stage) || !open.delete(node)) return;
    if (stage !== 'done') failure ??= `${node} is ${stage}: ${message}`;
  });
  await stack.send(...nodes.map(({ instanceId }) => spotWarning(instanceId)));
  await until(() => open.size === 0, 'the workflows to end', LIMIT_SECONDS * 1000).catch((error) => {
    failure = error.message;
  });
  stopListening();
  return { failure };
}

/** One small drain, so that a process of each function on the notice's path is loaded and connected. */
export async function warmUp(stack: Stack, site: Site): Promise<void> {
  const nodes = await site.addNodes('warm-up', 2, 'warm-up');
  const leaving = nodes.slice(0, 1);
  await site.add([{ name: 'warm-up', replicas: 1, startMs: 100 }], leaving, 'warm-up');
  const { failure } = await bySpotWarnings(stack, leaving);
  if (failure) throw new Error(`The warm-up failed: ${failure}`);
  await stack.idle();
}

/** Undefined where there is no /proc, and once the process has ended. */
async function peakMbOf(pid: number | undefined): Promise<number | undefined> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  const kilobytes = /VmHWM:\s*(\d+)/.exec(status)?.[1];
  return kilobytes ? Number(kilobytes) / 1024 : undefined;
}
