import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { describe, expect, it } from 'vitest';
import { startLab } from './lab.js';
import { until } from './until.js';

const moduleUrl = (name) => JSON.stringify(new URL(name, import.meta.url).href);
const WHOLE_LAB = `
  const { startLab } = await import(${moduleUrl('lab.ts')});
  const lab = await startLab();
  console.log(JSON.stringify({ folder: lab.folder, group: lab.processGroup }));
  process.stdin.on('data', () => lab.stop().then(() => process.stdin.destroy()));`;
// The same supervisor with one cheap program, since every way of ending looks alike from there.
const ONE_PROGRAM = `
  const { Supervisor } = await import(${moduleUrl('supervisor.ts')});
  const supervisor = await Supervisor.start();
  supervisor.run('/bin', 'sleep', ['600']);
  console.log(JSON.stringify({ folder: supervisor.folder, group: supervisor.pid }));
  process.stdin.on('data', () => process.exit(0));`;

function processesIn(group) {
  const rows = execFileSync('ps', ['-A', '-o', 'pgid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows.map((row) => row.trim().split(/\s+/)).filter(([pgid, state]) => +pgid === group && state[0] !== 'Z')
    .length;
}

describe.concurrent('a lab leaves no process and no folder', () => {
  it.for([
    ['after stop()', WHOLE_LAB, 5, (owner) => owner.stdin.write('stop\n')],
    ['after SIGKILL', WHOLE_LAB, 5, (owner) => process.kill(-owner.pid, 'SIGKILL')],
    ['after Ctrl-C', ONE_PROGRAM, 2, (owner) => process.kill(-owner.pid, 'SIGINT')],
    ['after an exit without stop()', ONE_PROGRAM, 2, (owner) => owner.stdin.write('exit\n')],
  ])('%s', async ([, script, processes, end], { onTestFinished }) => {
    const args = ['--import', 'tsx', '--input-type=module', '--eval', script];
    const owner = spawn(process.execPath, args, { detached: true, stdio: ['pipe', 'pipe', 'inherit'] });
    onTestFinished(() => void owner.kill('SIGKILL'));
    const exited = once(owner, 'exit');
    const { folder, group } = JSON.parse((await once(createInterface({ input: owner.stdout }), 'line'))[0]);
    await until(() => processesIn(group) >= processes, 'the programs to run');
    expect(existsSync(folder)).toBe(true);

    end(owner);
    await exited;
    await until(() => processesIn(group) === 0, 'the programs to end');
    expect(existsSync(folder)).toBe(false);
  });
});

it("fails with the program's own words when it cannot start", async () => {
  await expect(startLab({ apiServerFlags: ['--no-such-flag'] })).rejects.toThrow(
    /kube-apiserver exited.*no-such-flag/s,
  );
});
