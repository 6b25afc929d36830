import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it, vi } from 'vitest';
import { scratch } from './stacks.js';

vi.setConfig({ testTimeout: 120_000 });
const ROOT = join(import.meta.dirname, '../..');
const folder = scratch();
afterAll(folder.remove);

const BUILT = ['package.json', 'dist/index.cjs', 'dist/index.mjs', 'dist/index.d.mts', 'dist/types'];
const USE = `const app = new App({ outdir: 'out' });
new Presurge(new Stack(app, 'Mine'), 'Presurge', { cluster: 'demo' });
console.log(app.synth().stacks.length);`;
const IMPORTS = "import { App, Stack } from 'aws-cdk-lib/core'; import { Presurge } from 'presurge';";
const REQUIRES = "const { App, Stack } = require('aws-cdk-lib/core'); const { Presurge } = require('presurge');";

/** A user's project with the given parts of the package, and no dependencies but the two peers. */
function project(name, parts, files) {
  const cwd = join(folder.path, name);
  mkdirSync(join(cwd, 'node_modules'), { recursive: true });
  const filter = (path) => !path.endsWith('.tmp');
  for (const part of parts)
    cpSync(join(ROOT, part), join(cwd, 'node_modules/presurge', part), { recursive: true, filter });
  for (const peer of ['aws-cdk-lib', 'constructs']) {
    symlinkSync(join(ROOT, 'node_modules', peer), join(cwd, 'node_modules', peer));
  }
  for (const [file, text] of Object.entries(files)) writeFileSync(join(cwd, file), text);
  return (...args) => spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });
}

it('the built construct says so when its functions are missing', () => {
  const node = project('unbuilt', BUILT, { 'app.cjs': `${REQUIRES}\n${USE}` });
  expect(node('app.cjs').stderr).toMatch(/intake function is not built.*Install scripts were probably skipped/);
});

it('the types resolve for both kinds of module', () => {
  const source = `${IMPORTS}
const stack = new Stack(new App(), 'Mine');
export const url: string = new Presurge(stack, 'A', { cluster: 'demo', signals: ['spot'] }).eventsQueue.queueUrl;
// @ts-expect-error
new Presurge(stack, 'B', { cluster: 'demo', signals: ['sopt'] });
// @ts-expect-error
new Presurge(stack, 'C', { cluster: 7 });`;
  const node = project('typed', BUILT, { 'app.mts': source, 'app.cts': source });
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'node16', 'app.mts', 'app.cts'];
  expect(node(join(ROOT, 'node_modules/typescript/bin/tsc'), ...options)).toMatchObject({ status: 0, stdout: '' });
});

it('the bin can be executed', () => {
  const bin = join(ROOT, 'dist/cli/presurge.cjs');
  expect(statSync(bin).mode & 0o100).toBe(0o100);
  expect(readFileSync(bin, 'utf8').split('\n')[0]).toBe('#!/usr/bin/env node');
});

it.each(['intake', 'step', 'sweep'])('the %s bundle does not depend on where it was built', (name) => {
  expect(
    readFileSync(join(ROOT, `dist/functions/${name}/index.cjs`), 'utf8').includes(join(ROOT, 'node_modules')),
  ).toBe(false);
});
