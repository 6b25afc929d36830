/** The policy, and the cluster-wide state that is kept beside the records. */
import { InputError, messageOf } from '../contract/errors.js';
import { HOME_NAMESPACE, POLICY_KEY, POLICY_NAME } from '../contract/names.js';
import type { Kube } from '../kube/client.js';
import { MINUTE } from '../objects/durations.js';
import type { ConfigMap } from '../objects/types.js';
import type { Brakes } from '../policy/brakes.js';
import { DEFAULT_POLICY } from '../policy/defaults.js';
import { parsePolicy } from '../policy/parse.js';
import type { Policy } from '../policy/policy.js';

export const STATE_NAME = 'presurge-state';
/** The scheduler may fire anywhere within its minute, so two sweeps can be nearly two minutes apart. */
export const SWEEP_FRESH_MS = 2.5 * MINUTE;

/** Each is a key of its own in the ConfigMap, so that their writers never conflict. */
export interface ClusterState {
  lastValidPolicy?: string;
  pausedBy?: string;
  resumedBy?: string;
  resumedAt?: number;
  /** The last sweep of a deployed stack, the EKS name under which it knows this cluster, and its signals. */
  sweptAt?: number;
  cluster?: string;
  signals?: string;
  /** Notifications have covered everything up to here. */
  digestedAt?: number;
}

export interface Controls extends ClusterState, Brakes {
  /** The last valid one while `policyError` is set. */
  policy: Policy;
  /** The text of a valid policy that has yet to be kept as the last valid one. */
  unsavedPolicy?: string;
}

const namespace = HOME_NAMESPACE;
const MOST_PARSED = 16;
const parsed = new Map<string, Policy | InputError>();

/** The engine asks on every pass. */
export function policyFrom(text: string): Policy | InputError {
  if (!parsed.has(text)) {
    if (parsed.size >= MOST_PARSED) parsed.clear();
    try {
      parsed.set(text, parsePolicy(text));
    } catch (error) {
      parsed.set(text, new InputError(messageOf(error)));
    }
  }
  return parsed.get(text) as Policy | InputError;
}

export function controlsOf(policyMap: ConfigMap | undefined, stateMap: ConfigMap | undefined): Controls {
  const { lastValidPolicy, pausedBy, resumedBy, cluster, signals, ...times } = stateMap?.data ?? {};
  const timeOf = (key: string): number | undefined => Number(times[key]) || undefined;
  const state = {
    lastValidPolicy,
    pausedBy,
    resumedBy,
    cluster,
    signals,
    resumedAt: timeOf('resumedAt'),
    sweptAt: timeOf('sweptAt'),
    digestedAt: timeOf('digestedAt'),
  };
  const text = policyMap?.data?.[POLICY_KEY];
  const [otherKey] = Object.keys(policyMap?.data ?? {});
  if (text === undefined && otherKey === undefined) return { ...state, policy: DEFAULT_POLICY };
  const policy =
    text === undefined ? new InputError(`It has the key ${otherKey}, and needs ${POLICY_KEY}.`) : policyFrom(text);
  if (!(policy instanceof InputError))
    return { ...state, policy, unsavedPolicy: text === lastValidPolicy ? undefined : text };
  const fallback = policyFrom(lastValidPolicy ?? '');
  const policyError = `The ConfigMap ${POLICY_NAME} is invalid. ${policy.message}`;
  return { ...state, policy: fallback instanceof InputError ? DEFAULT_POLICY : fallback, policyError };
}

export async function loadControls(kube: Kube): Promise<Controls> {
  const [policyMap, stateMap] = await Promise.all(
    [POLICY_NAME, STATE_NAME].map((name) => kube.get('ConfigMap', { namespace, name })),
  );
  return controlsOf(policyMap, stateMap);
}

export function isSweepFresh({ sweptAt = 0 }: ClusterState, now: number): boolean {
  return now - sweptAt < SWEEP_FRESH_MS;
}
