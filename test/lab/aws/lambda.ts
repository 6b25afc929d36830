/** Runs built bundles the way Lambda does. */
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { type Outcome, Worker } from './worker.js';

export interface LambdaFunction {
  /** intake, step or sweep. */
  name: string;
  physicalName: string;
  arn: string;
  bundle: string;
  env: Record<string, string>;
  timeoutSeconds: number;
  memoryMb: number;
}

export interface Invocation extends Outcome {
  function: string;
  pid: number;
  cold: boolean;
  event: any;
  start: number;
  /** Absent while it runs. */
  end?: number;
}

/** A line of JSON with its origin added. Any other line is `{ raw: true, message }`. */
export type LogLine = Record<string, any> & { function: string; pid: number };

// A frozen worker cannot notice that its parent has died, so a shell outside our process group does: it keeps the
// last list of pids that it was sent, and kills those when its input closes.
const REAPER = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -KILL $pids';

export class Lambda {
  readonly invocations: Invocation[] = [];
  readonly logs: LogLine[] = [];
  readonly listeners = new Set<(line: LogLine) => void>();
  private readonly started = new Set<Worker>();
  private readonly reaper: ChildProcess = spawn('sh', ['-c', REAPER], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  private readonly freezeIdle: boolean;
  private stopped = false;

  constructor(freezeIdle: boolean) {
    this.freezeIdle = freezeIdle;
  }

  get workers(): Worker[] {
    return [...this.started].filter(({ alive }) => alive);
  }

  async invoke(fn: LambdaFunction, event: unknown, onFreeze?: () => void): Promise<Invocation> {
    if (this.stopped) throw new Error(`The stack has been stopped, so ${fn.name} cannot be invoked.`);
    const warm = this.workers.find((worker) => worker.function === fn.name && !worker.busy);
    const worker = warm ?? this.start(fn);
    const record: Invocation = { function: fn.name, pid: worker.pid, cold: !warm, event, start: Date.now() };
    this.invocations.push(record);
    const timer = setTimeout(() => {
      record.error = `Task timed out after ${fn.timeoutSeconds} seconds`;
      worker.kill();
    }, fn.timeoutSeconds * 1000);
    const deadline = record.start + fn.timeoutSeconds * 1000;
    const outcome = await worker.run({ event, context: contextOf(fn), deadline }, onFreeze);
    clearTimeout(timer);
    if (this.freezeIdle && !worker.busy) worker.freeze();
    return Object.assign(record, outcome, { error: record.error ?? outcome.error, end: Date.now() });
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all([...this.started].map((worker) => worker.kill()));
    this.reaper.stdin?.end();
  }

  private start(fn: LambdaFunction): Worker {
    const env = {
      TZ: 'UTC',
      AWS_LAMBDA_FUNCTION_NAME: fn.physicalName,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(fn.memoryMb),
      AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
      AWS_LAMBDA_INITIALIZATION_TYPE: 'on-demand',
      ...fn.env,
    };
    const worker = new Worker(fn.name, fn.bundle, env, (line, pid) =>
      this.log({ ...parsed(line), function: fn.name, pid }),
    );
    this.started.add(worker);
    this.tellReaper();
    worker.exited.then(() => {
      this.started.delete(worker);
      this.tellReaper();
    });
    return worker;
  }

  private tellReaper(): void {
    this.reaper.stdin?.write(`${[...this.started].map(({ pid }) => pid).join(' ')}\n`);
  }

  private log(line: LogLine): void {
    this.logs.push(line);
    for (const listener of this.listeners) listener(line);
  }
}

function contextOf(fn: LambdaFunction): object {
  return {
    awsRequestId: randomUUID(),
    functionName: fn.physicalName,
    functionVersion: '$LATEST',
    invokedFunctionArn: fn.arn,
    memoryLimitInMB: String(fn.memoryMb),
    logGroupName: `/aws/lambda/${fn.physicalName}`,
    logStreamName: 'lab',
    callbackWaitsForEmptyEventLoop: true,
  };
}

function parsed(line: string): object {
  try {
    if (line.startsWith('{')) return JSON.parse(line);
  } catch {}
  return { raw: true, message: line };
}
