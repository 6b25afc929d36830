import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const RUNTIME = fileURLToPath(new URL('runtime.cjs', import.meta.url));

export interface Outcome {
  result?: any;
  error?: string;
  /** Of the process since it started, like Lambda's "Max Memory Used". */
  peakRssMb?: number;
}

/** One execution environment: a process that takes one invocation at a time. */
export class Worker {
  readonly function: string;
  readonly pid: number;
  readonly exited: Promise<void>;
  alive = true;
  private readonly child: ChildProcess;
  private running?: { outcome: Outcome; streamsLeft: number; settle(outcome: Outcome): void; onFreeze?(): void };

  constructor(name: string, bundle: string, env: Record<string, string>, log: (line: string, pid: number) => void) {
    this.function = name;
    this.child = spawn(process.execPath, [RUNTIME, bundle], { env });
    this.pid = this.child.pid as number;
    // A write to a process that has just died: `close` reports it.
    this.child.stdin?.on('error', () => {});
    for (const input of [this.child.stdout, this.child.stderr]) {
      createInterface({ input: input as NodeJS.ReadableStream }).on('line', (line) => {
        const [text, ending] = line.split('\0');
        if (text) log(text, this.pid);
        if (ending !== undefined) this.endStream(ending);
      });
    }
    this.child.on('exit', () => {
      this.alive = false;
    });
    this.exited = new Promise((resolve) => {
      this.child.on('close', (code, signal) => {
        this.settle({ error: `The runtime exited with ${signal ?? code}` });
        resolve();
      });
    });
  }

  get busy(): boolean {
    return this.running !== undefined;
  }

  run(invocation: object, onFreeze?: () => void): Promise<Outcome> {
    this.resume();
    this.child.stdin?.write(`${JSON.stringify(invocation)}\n`);
    return new Promise((settle) => {
      this.running = { outcome: {}, streamsLeft: 2, settle, onFreeze };
    });
  }

  kill(): Promise<void> {
    this.alive = false;
    this.child.kill('SIGKILL');
    return this.exited;
  }

  /** The function's timeout keeps running. */
  freeze(): void {
    this.child.kill('SIGSTOP');
    this.running?.onFreeze?.();
  }

  resume(): void {
    this.child.kill('SIGCONT');
  }

  private endStream(ending: string): void {
    if (!this.running) return;
    if (ending) this.running.outcome = JSON.parse(ending);
    if (--this.running.streamsLeft === 0) this.settle(this.running.outcome);
  }

  private settle(outcome: Outcome): void {
    this.running?.settle(outcome);
    this.running = undefined;
  }
}
