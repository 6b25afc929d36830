import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { until } from './until.js';

const SCRIPT = fileURLToPath(new URL('./supervisor-process.mjs', import.meta.url));
// Short-lived programs spend much of their start collecting garbage. Nothing else is inherited, proxies included.
const PROGRAM_ENV = { GOGC: '300' };

/** Runs programs through a process that outlives this one just long enough to clean up. */
export class Supervisor {
  folder = '';
  // Detached, so that a signal to our process group cannot take it down before its children.
  private readonly child = spawn(process.execPath, [SCRIPT], {
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
    env: { TMPDIR: process.env.TMPDIR },
  });
  private readonly ended = once(this.child, 'exit');
  private readonly running = new Set<string>();
  private readonly failures = new Map<string, string>();

  static async start(): Promise<Supervisor> {
    const supervisor = new Supervisor();
    createInterface({ input: supervisor.child.stdout }).on('line', (line) => supervisor.hear(JSON.parse(line)));
    await until(() => supervisor.folder, `the lab's supervisor to create a temporary folder`);
    return supervisor;
  }

  get pid(): number {
    return this.child.pid as number;
  }

  run(bin: string, name: string, args: string[]): void {
    this.running.add(name);
    this.order({ name, program: join(bin, name), args, env: PROGRAM_ENV });
  }

  async kill(name: string): Promise<void> {
    this.order({ kill: name, signal: 'SIGKILL' });
    await until(() => !this.running.has(name), `${name} to exit`);
  }

  /** Stops the program in its tracks until the result is called. */
  freeze(name: string): () => void {
    this.order({ kill: name, signal: 'SIGSTOP' });
    return () => this.order({ kill: name, signal: 'SIGCONT' });
  }

  log(name: string): string {
    const file = join(this.folder, `${name}.log`);
    return this.failures.get(name) ?? (existsSync(file) ? readFileSync(file, 'utf8') : '');
  }

  assertRunning(name: string): void {
    if (!this.running.has(name)) throw new Error(`${name} exited:\n${this.log(name).slice(-2000)}`);
  }

  async stop(): Promise<void> {
    this.child.stdin.end();
    await this.ended;
  }

  private order(order: object): void {
    if (!this.child.stdin.writable) throw new Error('The lab has been stopped.');
    this.child.stdin.write(`${JSON.stringify(order)}\n`);
  }

  private hear(report: { folder?: string; name: string; failure?: string; exited?: boolean }): void {
    if (report.folder) this.folder = report.folder;
    if (report.failure) this.failures.set(report.name, report.failure);
    if (report.exited) this.running.delete(report.name);
  }
}
