import { hostname, userInfo } from 'node:os';
import { Fault, InputError } from '../shared/contract/errors.js';
import type { StackOutput } from '../shared/contract/stack.js';
import { some } from '../shared/doctor/finding.js';
import { Kube } from '../shared/kube/client.js';
import { kubeconfigAccess } from '../shared/kube/kubeconfig.js';
import { isEssential, missingPermissions } from '../shared/kube/permissions.js';
import { quote } from '../shared/objects/quote.js';
import { type Controls, loadControls } from '../shared/store/controls.js';
import { Records } from '../shared/store/records.js';
import type { CommonOptions, StackOptions } from './usage/command.js';

const MAX_REASON_LENGTH = 300;

export interface Connection {
  kube: Kube;
  records: Records;
}

/** A cluster that the caller may drain, with its policy and, if one was named, its stack. */
export interface Session extends Connection {
  controls: Controls;
  deployment: StackOutput | undefined;
  options: CommonOptions & StackOptions;
}

export function connect(options: CommonOptions): Connection {
  const kube = new Kube(kubeconfigAccess(options));
  return { kube, records: new Records(kube, { createsNamespace: true }) };
}

export async function deploymentOf({ stack, cluster, region }: StackOptions): Promise<StackOutput | undefined> {
  if (stack === undefined) return undefined;
  return (await import('../shared/aws/stacks.js')).findDeployment(stack, cluster, region);
}

/** Checks all that could make a drain fail halfway, before anything is changed. */
export async function openSession(
  options: CommonOptions & StackOptions,
  connection = connect(options),
): Promise<Session> {
  const { kube, records } = connection;
  // The list of what is missing says more than the first refusal would.
  const [, controls, deployment] = await inOrder([requirePermissions(kube), loadControls(kube), deploymentOf(options)]);
  const named = deployment?.cluster ?? options.cluster;
  if (named && controls.cluster && named !== controls.cluster) {
    throw new InputError(
      `The kubeconfig leads to the cluster ${controls.cluster}, not to ${named}. Pass the right --context.`,
    );
  }
  records.retention = controls.policy.records.retention;
  return { kube, records, controls, deployment, options };
}

/** Like `Promise.all`, but of several failures it throws the first in the list, not the first in time. */
export async function inOrder<T extends readonly unknown[] | []>(
  promises: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Who is acting, as the cluster knows them, and why. */
export async function signature(kube: Kube, reason: string | undefined): Promise<string> {
  if (reason !== undefined && reason.length > MAX_REASON_LENGTH) {
    throw new InputError(`The reason ${quote(reason)} is too long: keep it to ${MAX_REASON_LENGTH} characters.`);
  }
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const who = await kube.json<{ status: { userInfo: { username: string } } }>({ method: 'POST', path, body: {} }).then(
    ({ status }) => status.userInfo.username,
    () => `${userInfo().username}@${hostname()}`,
  );
  return reason ? `${who} (${reason})` : who;
}

async function requirePermissions(kube: Kube): Promise<void> {
  const missing = await missingPermissions(kube, isEssential);
  if (missing.length === 0) return;
  throw new Fault(
    `Permission is missing: this identity may not ${some(missing, 6)}. ` +
      'Use one that may; `presurge install --print` shows the role that presurge needs.',
  );
}
