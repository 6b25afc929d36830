/**
 * Installs the package outside the checkout by both routes, and uses it as the docs say. The git route takes the
 * committed HEAD. Needs the npm registry. Run: node --import tsx test/package/check.ts
 */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { type Lab, startLab } from '../lab/lab.js';
import { safeEnvironment } from '../lab/safe-environment.js';

const ROOT = join(import.meta.dirname, '../..');
const MANIFEST = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const SYNTHESIZE = `const app = new App({ outdir: process.argv[2] });
new Presurge(new Stack(app, 'Mine'), 'Presurge', { cluster: 'demo' });
app.synth();`;
const APPS = {
  'app.mjs': `import { App, Stack } from 'aws-cdk-lib'; import { Presurge } from 'presurge';\n${SYNTHESIZE}`,
  'app.cjs': `const { App, Stack } = require('aws-cdk-lib'); const { Presurge } = require('presurge');\n${SYNTHESIZE}`,
};

interface Installation {
  route: string;
  /** A project that has the package as a dependency. */
  app: string;
  /** Where npm put the commands. */
  bin: string;
}

const top = mkdtempSync(join(tmpdir(), 'presurge-package-'));
/** All that is on the user's PATH beside the package and kubectl: no Docker and no bundler. */
const nodeOnly = folder('node');

function folder(name: string): string {
  mkdirSync(join(top, name));
  return join(top, name);
}

function project(path: string): string {
  writeFileSync(join(path, 'package.json'), '{ "private": true }\n');
  return path;
}

async function npm(cwd: string, ...args: string[]): Promise<string> {
  const env = { ...process.env, ...safeEnvironment };
  return (await promisify(execFile)('npm', [...args, '--no-audit', '--no-fund', '--prefer-offline'], { cwd, env }))
    .stdout;
}

function passed(text: string): void {
  console.log(`ok  ${Math.round(performance.now() / 1000)} s  ${text}`);
}

async function fromTarball(): Promise<Installation> {
  await npm(ROOT, 'pack', '--pack-destination', top);
  const tarball = join(top, `${MANIFEST.name}-${MANIFEST.version}.tgz`);
  const [prefix, app] = [folder('global'), project(folder('packed'))];
  await npm(top, 'install', '--global', '--prefix', prefix, tarball);
  await npm(app, 'install', tarball);
  return { route: 'npm pack', app, bin: join(prefix, 'bin') };
}

async function fromGit(): Promise<Installation> {
  const app = project(folder('cloned'));
  const { stdout: head } = await promisify(execFile)('git', ['rev-parse', 'HEAD'], { cwd: ROOT });
  await npm(app, 'install', `git+${pathToFileURL(ROOT)}#${head.trim()}`);
  return { route: 'git URL', app, bin: join(app, 'node_modules/.bin') };
}

/** The oldest that the package admits, in a parent folder, so that both apps share one download. */
function installPeers(): Promise<string> {
  const peers = Object.entries<string>(MANIFEST.peerDependencies).map(([name, range]) => `${name}@${range.slice(1)}`);
  return npm(project(top), 'install', ...peers);
}

async function checkDrain(lab: Lab, { route, bin }: Installation, [program, ...args]: string[]): Promise<void> {
  const scene = await lab.scene();
  const [a, b] = await Promise.all([scene.node('a'), scene.node('b')]);
  await scene.deployment('web', { on: a });
  await scene.budget('web', { minAvailable: 1 });
  const observer = await scene.observe();
  const PATH = [bin, nodeOnly].join(delimiter);
  const env = { ...safeEnvironment, PATH, HOME: top, KUBECONFIG: lab.kubeconfig() };
  await promisify(execFile)(program, [...args, 'drain', a.name], { cwd: top, env });
  await observer.stop();
  assert.equal(observer.workload('web').lowestServing, 1);
  assert.deepEqual([(await scene.podsOn(a)).length, (await scene.podsOn(b)).length > 0], [0, true]);
  passed(`${route}: ${[program, ...args].join(' ')} drain`);
}

async function checkSynthesis({ route, app }: Installation, file: keyof typeof APPS): Promise<void> {
  const out = join(app, `${file}.out`);
  writeFileSync(join(app, file), APPS[file]);
  await promisify(execFile)('node', [file, out], { cwd: app, env: { ...safeEnvironment, PATH: nodeOnly } });
  const { files, dockerImages } = JSON.parse(readFileSync(join(out, 'Mine.assets.json'), 'utf8'));
  const bundles = Object.values<any>(files).filter(({ source }) => existsSync(join(out, source.path, 'index.cjs')));
  assert.deepEqual([bundles.length, dockerImages], [3, {}]);
  // A chunk that is missing from an asset would fail here.
  for (const { source } of bundles) await promisify(execFile)(process.execPath, [join(out, source.path, 'index.cjs')]);
  passed(`${route}: ${file} synthesizes`);
}

async function checkAll(installations: Installation[]): Promise<void> {
  const lab = await startLab();
  try {
    symlinkSync(process.execPath, join(nodeOnly, 'node'));
    symlinkSync(join(lab.bin, 'kubectl'), join(nodeOnly, 'kubectl'));
    for (const each of installations) {
      await checkDrain(lab, each, ['presurge']);
      await checkDrain(lab, each, ['kubectl', 'presurge']);
    }
  } finally {
    await lab.stop();
  }
  for (const each of installations)
    await Promise.all([checkSynthesis(each, 'app.mjs'), checkSynthesis(each, 'app.cjs')]);
}

try {
  const installs = [fromTarball(), fromGit(), installPeers()] as const;
  // No npm may still be writing when the folder is removed.
  await Promise.allSettled(installs);
  const [packed, cloned] = await Promise.all(installs);
  passed('installed by both routes');
  await checkAll([packed, cloned]);
} finally {
  rmSync(top, { recursive: true, force: true });
}
