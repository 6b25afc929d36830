import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { Fault } from '../contract/errors.js';
import { HOME_NAMESPACE } from '../contract/names.js';
import { isAdmission, isRbac, type Manifest, manifest, manifestPath } from '../install/manifest.js';
import { BAIT, probeManifests } from '../install/probe.js';
import { type Kube, retrying } from '../kube/client.js';
import { ApiError, hasStatus, isTransient, unless } from '../kube/errors.js';
import type { Call, Query } from '../kube/transport.js';
import type { KubeObject } from '../objects/types.js';

export type Outcome = 'created' | 'updated' | 'unchanged' | 'kept' | 'removed' | 'absent';
export type Installed = KubeObject & Record<string, unknown>;

export interface Change {
  kind: Manifest['kind'];
  name: string;
  namespace?: string;
  outcome: Outcome;
}

/** Not the engine's manager, whose fields mean that a surge is under way. */
const MANAGER = 'presurge-install';
const DRY_RUN = { dryRun: 'All' };
const AT_ONCE = 8;
const POLL_MS = 100;
const ADMISSION_LIMIT_MS = 30_000;
/** Each API server reloads its policies once a second, and the probe has asked only one of them. */
const RELOAD_MS = 1_000;
const NAMESPACE_LIMIT_MS = 60_000;

/** Applies the manifests in order. A policy that exists is the user's, and stays as it is. */
export async function install(kube: Kube, manifests: Manifest[], tell: (text: string) => void): Promise<Change[]> {
  await requireAdmissionPolicies(kube);
  await hasHome(kube, tell);
  const probe = probeManifests(randomUUID());
  await rehearse([
    ...[...manifests, ...probe].map((each) => () => apply(kube, each, DRY_RUN)),
    ...probe.map((each) => () => remove(kube, each, DRY_RUN)),
    ...manifests.map((each) => () => readInstalled(kube, each)),
  ]);
  const changes: Change[] = [];
  for (const each of manifests.filter((other) => !isRbac(other))) changes.push(await bringInLine(kube, each));
  // On an upgrade the bindings stand already, so the roles have to wait too.
  await awaitAdmission(kube);
  for (const each of manifests.filter(isRbac)) changes.push(await bringInLine(kube, each));
  return changes;
}

/** The role bindings go first and the admission policies last, so the identity never has rights without limits. */
export async function uninstall(kube: Kube, manifests: Manifest[]): Promise<Change[]> {
  const reversed = manifests.toReversed();
  const ordered = [...reversed.filter((each) => !isAdmission(each)), ...reversed.filter(isAdmission)];
  await rehearse(ordered.map((each) => () => remove(kube, each, DRY_RUN)));
  const changes: Change[] = [];
  for (const each of ordered) changes.push(changeOf(each, (await remove(kube, each)) ? 'removed' : 'absent'));
  // An install that was killed may have left it.
  for (const each of probeManifests('')) await remove(kube, each);
  return changes;
}

export function readInstalled(kube: Kube, wanted: Manifest): Promise<Installed | undefined> {
  return send(kube, { method: 'GET', path: manifestPath(wanted) }).catch(unless(404));
}

/** Whether presurge's namespace exists. One that is being deleted takes no writes, so this waits until it has gone. */
export async function hasHome(kube: Kube, tell: (text: string) => void): Promise<boolean> {
  const read = (): Promise<Installed | undefined> =>
    readInstalled(kube, manifest('Namespace', { name: HOME_NAMESPACE })).catch(refused);
  let home = await read();
  if (home?.metadata.deletionTimestamp)
    tell(`Waiting up to a minute for the namespace ${HOME_NAMESPACE} to be deleted.`);
  for (const limit = Date.now() + NAMESPACE_LIMIT_MS; Date.now() < limit; home = await read()) {
    if (!home?.metadata.deletionTimestamp) return home !== undefined;
    await sleep(5 * POLL_MS);
  }
  throw new Fault(
    `The namespace ${HOME_NAMESPACE} is still being deleted. ` +
      `\`kubectl describe namespace ${HOME_NAMESPACE}\` shows what holds it; try again once it has gone.`,
  );
}

async function requireAdmissionPolicies(kube: Kube): Promise<void> {
  const path = '/apis/admissionregistration.k8s.io/v1';
  const group = await retrying(() => kube.json<{ resources: { name: string }[] }>({ method: 'GET', path })).catch(
    unless(404),
  );
  if (group?.resources.some(({ name }) => name === 'validatingadmissionpolicies')) return;
  throw new Fault(
    "This cluster has no ValidatingAdmissionPolicy, which confines presurge's identity. Nothing was changed. " +
      'Upgrade it to Kubernetes 1.30 or later; `presurge drain` works meanwhile, with no install.',
  );
}

/** A dry run meets RBAC, its check on escalation and every webhook. A 404 is for something that an earlier step makes. */
async function rehearse(requests: (() => Promise<unknown>)[]): Promise<void> {
  await pLimit(AT_ONCE).map(requests, (request) => request().catch(unless(404)).catch(refused));
}

function refused(error: unknown): never {
  if (!(error instanceof ApiError) || error.status === 401 || isTransient(error)) throw error;
  throw new Fault(
    `Nothing was changed, because the cluster refuses a step: ${error.detail.split('\n')[0]}\n` +
      "Run this as a cluster administrator, or check the cluster's own admission rules.",
  );
}

async function bringInLine(kube: Kube, wanted: Manifest): Promise<Change> {
  const before = await readInstalled(kube, wanted);
  if (before && wanted.kind === 'ConfigMap') return changeOf(wanted, 'kept');
  const after = await apply(kube, wanted);
  if (!before) return changeOf(wanted, 'created');
  // A controller may write the status at any time, so the resourceVersion says too much.
  const contentOf = ({ metadata: _, status: __, ...content }: Installed): string => JSON.stringify(content);
  return changeOf(wanted, contentOf(after) === contentOf(before) ? 'unchanged' : 'updated');
}

async function awaitAdmission(kube: Kube): Promise<void> {
  const nonce = randomUUID();
  const probe = probeManifests(nonce);
  try {
    for (const each of probe) await apply(kube, each);
    for (const limit = Date.now() + ADMISSION_LIMIT_MS; Date.now() < limit; await sleep(POLL_MS)) {
      if (await isBaitRefusedWith(kube, nonce)) return await sleep(RELOAD_MS);
    }
  } finally {
    for (const each of probe.toReversed()) await remove(kube, each);
  }
  throw new Fault(
    'The API server does not enforce admission policies, so presurge was given no new rights. ' +
      'Enable its ValidatingAdmissionPolicy plugin, and run `presurge install` again.',
  );
}

async function isBaitRefusedWith(kube: Kube, nonce: string): Promise<boolean> {
  const answer: unknown = await apply(kube, BAIT, DRY_RUN).catch((error: unknown) => error);
  if (answer instanceof Error && !hasStatus(answer, 403)) throw answer;
  return hasStatus(answer, 403) && answer.detail.includes(nonce);
}

function apply(kube: Kube, body: Manifest, query: Query = {}): Promise<Installed> {
  return send(kube, {
    method: 'PATCH',
    path: manifestPath(body),
    query: { ...query, fieldManager: MANAGER, force: 'true' },
    contentType: 'application/apply-patch+yaml',
    body,
  });
}

function remove(kube: Kube, unwanted: Manifest, query?: Query): Promise<unknown> {
  // A namespace that is being deleted already may answer 409.
  return send(kube, { method: 'DELETE', path: manifestPath(unwanted), query }).catch(unless(404, 409));
}

function send(kube: Kube, call: Call): Promise<Installed> {
  return retrying(() => kube.json<Installed>(call));
}

function changeOf({ kind, metadata: { name, namespace } }: Manifest, outcome: Outcome): Change {
  return { kind, name, namespace, outcome };
}
