import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { ensureBinaries, PROGRAMS } from './binaries.js';
import { ARCHITECTURE, ETCD_VERSION, KUBERNETES_PROGRAMS, KUBERNETES_VERSION } from './binaries-download.js';

const ETCD_FOLDER = `etcd-${ETCD_VERSION}-linux-${ARCHITECTURE}`;
const ETCD_PATH = `/etcd/${ETCD_VERSION}/${ETCD_FOLDER}.tar.gz`;
const programPath = (name) => `/kubernetes/${KUBERNETES_VERSION}/bin/linux/${ARCHITECTURE}/${name}`;
const sha256 = (content) => createHash('sha256').update(content).digest('hex');

let home;
let cache;
let files;
let server;
let requests;
let progress;

beforeEach(async () => {
  home = mkdtempSync(join(tmpdir(), 'presurge-binaries-'));
  cache = join(home, 'presurge', 'lab-1.34');
  mkdirSync(join(home, ETCD_FOLDER));
  writeFileSync(join(home, ETCD_FOLDER, 'etcd'), 'etcd', { mode: 0o755 });
  const archive = execFileSync('tar', ['-cz', '-f', '-', '-C', home, ETCD_FOLDER]);
  files = {
    [ETCD_PATH]: archive,
    [`/etcd/${ETCD_VERSION}/SHA256SUMS`]: `${sha256('')}  other.zip\n${sha256(archive)}  ${ETCD_FOLDER}.tar.gz\n`,
  };
  for (const name of KUBERNETES_PROGRAMS) {
    files[programPath(name)] = name;
    files[`${programPath(name)}.sha256`] = sha256(name);
  }
  requests = 0;
  progress = [];
  server = createServer(({ url }, response) => {
    requests++;
    response.writeHead(url in files ? 200 : 404).end(files[url]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
});

afterEach(() => {
  server.close();
  rmSync(home, { recursive: true });
});

function ensure(env = {}, platform = 'linux') {
  const base = `http://127.0.0.1:${server.address().port}`;
  return ensureBinaries({
    env: { XDG_CACHE_HOME: home, PATH: '', ...env },
    platform,
    releaseUrls: { kubernetes: `${base}/kubernetes`, etcd: `${base}/etcd` },
    progress: (line) => progress.push(line),
  });
}

const contentsOf = (bin) => PROGRAMS.map((name) => readFileSync(join(bin, name), 'utf8'));

it('downloads the releases once, showing progress', async () => {
  const bin = await ensure();
  expect(contentsOf(bin)).toEqual(PROGRAMS);
  expect(progress).toContain(`Downloading etcd ${ETCD_VERSION}`);
  requests = 0;
  expect([await ensure(), requests]).toEqual([bin, 0]);
});

it.for([programPath('kubectl'), ETCD_PATH])('keeps nothing when %s has a bad checksum', async (path) => {
  files[path] = 'cut short';
  await expect(ensure()).rejects.toThrow(`${path} has checksum ${sha256('cut short')}, not the published`);
  expect(readdirSync(cache)).toEqual([]);
});

it('names a missing download and the other ways to install', async () => {
  delete files[ETCD_PATH];
  await expect(ensure()).rejects.toThrow(/answered 404\nInstall micromamba.*PRESURGE_LAB_BIN/);
});

it('keeps one whole install when several start at once', async () => {
  const bins = await Promise.all([ensure(), ensure(), ensure()]);
  expect(bins.map(contentsOf)).toEqual([PROGRAMS, PROGRAMS, PROGRAMS]);
  expect(readdirSync(cache).filter((entry) => entry !== 'current')).toHaveLength(1);
});

it('clears away an install whose process died', async () => {
  const abandoned = `install-${spawnSync('true').pid}-abcdef`;
  mkdirSync(join(cache, abandoned, 'prefix', 'bin'), { recursive: true });
  expect(contentsOf(await ensure())).toEqual(PROGRAMS);
  expect(readdirSync(cache)).not.toContain(abandoned);
});

it('installs again when a program has gone missing', async () => {
  rmSync(join(await ensure(), 'kubectl'));
  expect(contentsOf(await ensure())).toEqual(PROGRAMS);
});

it('prefers a conda tool on PATH, and asks it for conda-forge alone', async () => {
  const script = `#!/bin/sh
    mkdir -p "$5/bin"
    for name in ${PROGRAMS.join(' ')}; do echo "$@" > "$5/bin/$name"; chmod +x "$5/bin/$name"; done`;
  writeFileSync(join(home, 'mamba'), script.replace('\n', '\nPATH=/usr/bin:/bin\n'), { mode: 0o755 });
  const [args] = contentsOf(await ensure({ PATH: home }));
  expect(args).toContain(
    '--override-channels --channel conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd',
  );
  expect(requests).toBe(0);
});

it('takes the folder in PRESURGE_LAB_BIN, and says what it lacks', async () => {
  const folder = join(home, ETCD_FOLDER);
  await expect(ensure({ PRESURGE_LAB_BIN: folder })).rejects.toThrow(`lacks ${KUBERNETES_PROGRAMS.join(', ')}`);
  for (const name of PROGRAMS) writeFileSync(join(folder, name), '', { mode: 0o755 });
  expect([await ensure({ PRESURGE_LAB_BIN: folder }), requests]).toEqual([folder, 0]);
});

it('says what to install where the projects publish no server', async () => {
  await expect(ensure({}, 'darwin')).rejects.toThrow('Install micromamba, mamba or conda');
  expect(requests).toBe(0);
});
