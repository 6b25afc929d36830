import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const KUBERNETES_PROGRAMS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'];
export const KUBERNETES_VERSION = 'v1.34.3';
export const ETCD_VERSION = 'v3.6.5';
export const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;
const DOWNLOAD_TIMEOUT_MS = 15 * 60_000;

export interface ReleaseUrls {
  kubernetes: string;
  etcd: string;
}

const PROJECT_RELEASES: ReleaseUrls = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
};

/** Fills `bin` from the Kubernetes and etcd projects' own Linux releases. */
export async function downloadReleases(
  bin: string,
  progress: (line: string) => void,
  urls = PROJECT_RELEASES,
): Promise<void> {
  await mkdir(bin, { recursive: true });
  for (const name of KUBERNETES_PROGRAMS) {
    progress(`Downloading ${name} ${KUBERNETES_VERSION}`);
    const url = `${urls.kubernetes}/${KUBERNETES_VERSION}/bin/linux/${ARCHITECTURE}/${name}`;
    const checksum = (await download(`${url}.sha256`)).toString();
    await writeFile(join(bin, name), await downloadVerified(url, checksum), { mode: 0o755 });
  }
  progress(`Downloading etcd ${ETCD_VERSION}`);
  await downloadEtcd(bin, `${urls.etcd}/${ETCD_VERSION}`);
}

async function downloadEtcd(bin: string, release: string): Promise<void> {
  const folder = `etcd-${ETCD_VERSION}-linux-${ARCHITECTURE}`;
  const name = `${folder}.tar.gz`;
  const checksums = (await download(`${release}/SHA256SUMS`)).toString().split('\n');
  const checksum = checksums.find((line) => line.trim().endsWith(name));
  if (!checksum) throw new Error(`${release}/SHA256SUMS does not list ${name}`);
  const archive = join(bin, name);
  await writeFile(archive, await downloadVerified(`${release}/${name}`, checksum));
  await promisify(execFile)('tar', ['-xzf', archive, '-C', bin, '--strip-components=1', `${folder}/etcd`]);
  await rm(archive);
}

async function downloadVerified(url: string, checksumLine: string): Promise<Buffer> {
  const [expected] = checksumLine.trim().toLowerCase().split(/\s/);
  const content = await download(url);
  const actual = createHash('sha256').update(content).digest('hex');
  if (actual !== expected) throw new Error(`${url} has checksum ${actual}, not the published ${expected}`);
  return content;
}

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) }).catch((error) => {
    throw new Error(`${url} is out of reach (${error.cause?.message ?? error.message})`);
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}
