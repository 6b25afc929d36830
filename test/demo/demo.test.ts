import { execFile } from 'node:child_process';
import { expect, test } from 'vitest';
import { ROOT } from '../lab/aws/template.js';

function demo(...args: string[]): Promise<{ code: unknown; stdout: string; stderr: string }> {
  const options = { cwd: ROOT, env: { ...process.env, NO_COLOR: '1' }, timeout: 110_000 };
  return new Promise((resolve) => {
    execFile(process.execPath, ['--import', 'tsx', 'test/demo/main.ts', ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
  });
}

test('the demo shows no outage under presurge, and an outage and a hung drain under kubectl', async () => {
  const { code, stdout, stderr } = await demo('--pod-start=0.5');
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/ s +checkout +finish /);
  expect(stdout).toMatch(
    /Lowest serving count +api +1 of 1 +0 of 1\n +checkout +1 of 1 +1 of 1\n +web +3 of 3 +2 of 3/,
  );
  expect(stdout).toMatch(/Seconds of outage +api +0\.0 +(?!0\.0)\d/);
  expect(stdout).toMatch(/Pods left behind +none +checkout/);
});

test('an unknown demo is refused with the choices', async () => {
  const { code, stdout, stderr } = await demo('upgrades');
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toContain('spot, upgrade');
});
