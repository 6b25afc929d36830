/** Gathers what `presurge doctor` judges. One check's failure holds up no other. */
import type { Inspector } from '../aws/inspector.js';
import { messageOf } from '../contract/errors.js';
import type { StackOutput } from '../contract/stack.js';
import {
  DRAINER_SELECTOR,
  judgeDrainers,
  judgeInstalled,
  judgePolicy,
  judgeSweep,
  judgeWorkflows,
} from '../doctor/cluster.js';
import { type CheckName, type Finding, fault, type Result } from '../doctor/finding.js';
import { judgeHooks } from '../doctor/hooks.js';
import { judgeAccess, judgeFunctions, judgeQueues, judgeReach, judgeRules } from '../doctor/stack.js';
import { isAdmission, isRbac, type Manifest } from '../install/manifest.js';
import { manifests } from '../install/manifests.js';
import { type Kube, pathOf, retrying } from '../kube/client.js';
import type { Pod } from '../objects/types.js';
import { type Controls, isSweepFresh, loadControls, SWEEP_FRESH_MS } from '../store/controls.js';
import { LIVE_RECORDS } from '../store/layout.js';
import { leaseHolder } from '../store/lease.js';
import type { Engine } from './engine.js';
import { readInstalled } from './installation.js';

type Checks = Partial<Record<CheckName, Promise<Result[]>>>;

const MANIFESTS = manifests({ mode: 'enforce' });

export function checkStack(inspector: Inspector, stackName: string, stack: StackOutput): Promise<Finding[]> {
  return findingsOf({
    stack: Promise.resolve([{ status: 'ok', message: `${stackName} serves the cluster ${stack.cluster}.` }]),
    rules: readEach(stack.rules, (name) => inspector.rule(name)).then((states) => judgeRules(stack, states)),
    queues: readEach(stack.queues, (url) => inspector.depth(url)).then((depths) => judgeQueues(stackName, depths)),
    functions: readEach(stack.functions, (name) => inspector.function(name)).then((states) =>
      judgeFunctions(stack, states),
    ),
    hooks: inspector.hooks(stack).then((found) => judgeHooks(stack, found)),
    'access-entries': inspector.accessEntries(stack.cluster).then((entries) => judgeAccess(stack, entries)),
    reach: inspector.sweepCheck(stack.functions.sweep).then(judgeReach),
  });
}

/** Throws if the cluster cannot be read at all. */
export async function checkCluster(
  { kube, records }: Pick<Engine, 'kube' | 'records'>,
  expected: { cluster?: string; hasStack: boolean },
): Promise<Finding[]> {
  const controls = await loadControls(kube);
  if (expected.cluster && controls.cluster && expected.cluster !== controls.cluster) {
    const message = `The kubeconfig leads to the cluster ${controls.cluster}, not to ${expected.cluster}.`;
    return [{ check: 'cluster', ...fault(message, 'Pass the right --context.') }];
  }
  return findingsOf({
    cluster: Promise.resolve([{ status: 'ok', message: `The kubeconfig reaches ${controls.cluster ?? 'a cluster'}.` }]),
    roles: checkInstalled(kube, MANIFESTS.filter(isRbac)),
    admission: checkInstalled(kube, MANIFESTS.filter(isAdmission)),
    policy: Promise.resolve(judgePolicy(controls)),
    sweep: checkSweep(kube, controls, expected.hasStack),
    drainers: drainerPods(kube).then(judgeDrainers),
    workflows: Promise.all([records.list(LIVE_RECORDS), leaseHolder(kube)]).then(([contents, holder]) =>
      judgeWorkflows(contents, holder !== undefined, kube.now()),
    ),
  });
}

/** The error's own message has the fix. */
export function couldNotTell(check: CheckName, error: unknown): Finding {
  return { check, status: 'unknown', message: `Could not tell. ${messageOf(error)}` };
}

async function findingsOf(checks: Checks): Promise<Finding[]> {
  const entries = Object.entries(checks) as [CheckName, Promise<Result[]>][];
  const findings = entries.map(([check, results]) =>
    results.then(
      (all) => all.map((result) => ({ check, ...result })),
      (error: unknown) => [couldNotTell(check, error)],
    ),
  );
  return (await Promise.all(findings)).flat();
}

async function readEach<Key extends string, State>(
  names: Partial<Record<Key, string>>,
  read: (name: string) => Promise<State>,
): Promise<Record<Key, State>> {
  const entries = Object.entries(names).map(async ([key, name]) => [key, await read(name as string)]);
  return Object.fromEntries(await Promise.all(entries));
}

async function checkInstalled(kube: Kube, all: Manifest[]): Promise<Result[]> {
  return judgeInstalled(
    await Promise.all(all.map(async (wanted) => ({ wanted, stored: await readInstalled(kube, wanted) }))),
  );
}

async function checkSweep(kube: Kube, controls: Controls, hasStack: boolean): Promise<Result[]> {
  const now = kube.now();
  const isFresh = isSweepFresh(controls, now);
  const ageMs = controls.sweptAt && now - controls.sweptAt;
  const isAwaited = hasStack && ageMs === undefined;
  const binding = isAwaited ? await readInstalled(kube, MANIFESTS.at(-1) as Manifest) : undefined;
  const isJustInstalled = now - Date.parse(binding?.metadata.creationTimestamp ?? '') < SWEEP_FRESH_MS;
  return judgeSweep({ ageMs, isFresh, isJustInstalled, hasStack });
}

/** `kube.list` would drop their environment. */
async function drainerPods(kube: Kube): Promise<Pod[]> {
  const call = { method: 'GET', path: pathOf('Pod'), query: { labelSelector: DRAINER_SELECTOR } } as const;
  return (await retrying(() => kube.json<{ items: Pod[] | null }>(call))).items ?? [];
}
