// Owns a lab's folder and programs. Its stdin closes however the parent ends, even by SIGKILL, and it then cleans up.
import { spawn } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const running = new Map();
let ending = false;

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, end);
process.stdout.on('error', end);
const folder = mkdtempSync(join(tmpdir(), 'presurge-lab-'));
report({ folder });
createInterface({ input: process.stdin }).on('line', obey).on('close', end);

function report(message) {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

function obey(line) {
  if (ending) return;
  const order = JSON.parse(line);
  if (order.kill) running.get(order.kill)?.kill(order.signal);
  else start(order);
}

function start({ name, program, args, env }) {
  const log = openSync(join(folder, `${name}.log`), 'w');
  const child = spawn(program, args, { cwd: folder, env, stdio: ['ignore', log, log] });
  closeSync(log);
  running.set(name, child);
  child.on('error', (error) => report({ name, failure: error.message }));
  child.on('close', () => {
    running.delete(name);
    report({ name, exited: true });
    if (ending) end();
  });
}

function end() {
  ending = true;
  for (const child of running.values()) child.kill('SIGKILL');
  if (running.size > 0) return;
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.exit(0);
}
