import { execFile } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { downloadReleases, KUBERNETES_PROGRAMS, type ReleaseUrls } from './binaries-download.js';

export const PROGRAMS = ['etcd', ...KUBERNETES_PROGRAMS];
const MINOR = '1.34';
const CONDA_TOOLS = ['micromamba', 'mamba', 'conda'];
const CONDA_PACKAGES = [`kubernetes-server=${MINOR}`, `kubernetes-client=${MINOR}`, 'etcd'];
const ADVICE =
  'Install micromamba, mamba or conda and run again, ' +
  `or set PRESURGE_LAB_BIN to a folder that holds ${PROGRAMS.join(', ')} (Kubernetes ${MINOR}).`;

export interface BinariesOptions {
  env?: NodeJS.ProcessEnv;
  platform?: NodeJS.Platform;
  releaseUrls?: ReleaseUrls;
  progress?: (line: string) => void;
}

type Installer = (prefix: string) => Promise<void>;

/** Returns the folder that holds the control plane's programs, installing them on first use. */
export async function ensureBinaries(options: BinariesOptions = {}): Promise<string> {
  const { env = process.env, platform = process.platform, progress = printProgress } = options;
  if (env.PRESURGE_LAB_BIN) return checkedFolder(resolve(env.PRESURGE_LAB_BIN));

  const cache = join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'presurge', `lab-${MINOR}`);
  const bin = join(cache, 'current', 'bin');
  if (missingFrom(bin).length === 0) return bin;

  const conda = findConda(env);
  if (!conda && platform !== 'linux') throw new Error(`The lab needs a Kubernetes control plane. ${ADVICE}`);
  progress(`Setting up the lab, once, in ${cache}`);
  await installOnce(cache, (prefix) =>
    conda
      ? installFromCondaForge(conda, prefix, env, progress)
      : downloadReleases(join(prefix, 'bin'), progress, options.releaseUrls),
  );
  progress("The lab's programs are ready");
  return bin;
}

function printProgress(line: string): void {
  process.stderr.write(`${line}\n`);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function missingFrom(bin: string): string[] {
  return PROGRAMS.filter((name) => !isProgram(join(bin, name)));
}

function checkedFolder(bin: string): string {
  const missing = missingFrom(bin);
  if (missing.length === 0) return bin;
  throw new Error(`PRESURGE_LAB_BIN names ${bin}, which lacks ${missing.join(', ')}. Add them, or unset it.`);
}

function findConda(env: NodeJS.ProcessEnv): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return CONDA_TOOLS.flatMap((tool) => folders.map((folder) => join(folder, tool))).find(isProgram);
}

/** Each process installs into a folder of its own, and only a whole one is linked as `current`: no lock can go stale. */
async function installOnce(cache: string, install: Installer): Promise<void> {
  await mkdir(cache, { recursive: true });
  await removeAbandoned(cache);
  const attempt = await mkdtemp(join(cache, `install-${process.pid}-`));
  let published = false;
  try {
    await install(join(attempt, 'prefix'));
    const missing = missingFrom(join(attempt, 'prefix', 'bin'));
    if (missing.length > 0) throw new Error(`the install lacks ${missing.join(', ')}`);
    published = await publish(cache, attempt);
  } catch (cause) {
    throw new Error(`Could not set up the lab: ${(cause as Error).message}\n${ADVICE}`, { cause });
  } finally {
    if (!published) await rm(attempt, { recursive: true, force: true });
  }
}

/** False when another process got there first. */
async function publish(cache: string, attempt: string): Promise<boolean> {
  const current = join(cache, 'current');
  try {
    await symlink(join(basename(attempt), 'prefix'), current);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    if (missingFrom(join(current, 'bin')).length === 0) return false;
    await rm(current, { recursive: true, force: true });
    return publish(cache, attempt);
  }
}

async function removeAbandoned(cache: string): Promise<void> {
  for (const entry of await readdir(cache)) {
    const pid = /^install-(\d+)-/.exec(entry)?.[1];
    // Checked in this order because an installer may publish and exit at any moment.
    if (!pid || isRunning(Number(pid)) || missingFrom(join(cache, 'current', 'bin')).length === 0) continue;
    await rm(join(cache, entry), { recursive: true, force: true });
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

async function installFromCondaForge(
  conda: string,
  prefix: string,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
): Promise<void> {
  progress(`Installing ${CONDA_PACKAGES.join(' ')} from conda-forge with ${basename(conda)}`);
  const began = Date.now();
  const ticker = setInterval(
    () => progress(`  still installing (${Math.round((Date.now() - began) / 1000)} s)`),
    10_000,
  );
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  await promisify(execFile)(conda, [...args, ...CONDA_PACKAGES], { env }).finally(() => clearInterval(ticker));
}
