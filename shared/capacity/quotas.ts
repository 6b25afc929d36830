import { satisfies } from '../objects/selectors.js';
import type { Pod, Quota } from '../objects/types.js';
import type { Fit } from './fit.js';
import { amountOf, limitsOf, type Resources, requestsOf } from './resources.js';

/** A quota on these refuses a pod in which any container leaves them unset. */
const MUST_BE_SET = /^(?:(requests|limits)\.)?(cpu|memory)$/;

/** What the pod adds to a quota's usage, under the quota's own keys. */
export function chargeOf(quota: Quota, pod: Pod): Resources {
  if (inScope(quota, pod) === false) return new Map();
  const sides = { requests: requestsOf(pod), limits: limitsOf(pod) };
  const charges = Object.keys(hardOf(quota)).map((key): [string, number] => {
    const side = key.startsWith('limits.') ? sides.limits : sides.requests;
    return [key, side.get(resourceOf(key)) ?? 0];
  });
  return new Map(charges);
}

/** `booked` is what a trial has added to the usage that the quota reports. */
export function refuseByQuota(quota: Quota, pod: Pod, booked: Resources | undefined): Fit | undefined {
  const { name } = quota.metadata;
  for (const [key, charge] of chargeOf(quota, pod)) {
    if (leavesUnset(pod, key)) {
      return {
        fits: 'unknown',
        detail: `Quota ${name} refuses pods that do not set ${key}, unless a default fills it in.`,
      };
    }
    if (charge === 0) continue;
    const [used, hard = '0'] = [quota.status?.used?.[key], hardOf(quota)[key]];
    if (used === undefined) return { fits: 'unknown', detail: `Quota ${name} has not counted its use of ${key} yet.` };
    const resource = resourceOf(key);
    if (amountOf(resource, used) + (booked?.get(key) ?? 0) + charge <= amountOf(resource, hard)) continue;
    const detail = `Quota ${name} has no room for the pod: ${key} is limited to ${hard}.`;
    if (inScope(quota, pod)) return { fits: 'no', cause: 'quota', detail };
    return { fits: 'unknown', detail: `${detail} Its scopes are not forecast, so it may not apply.` };
  }
  return undefined;
}

function hardOf({ spec, status }: Quota): Record<string, string> {
  return status?.hard ?? spec.hard ?? {};
}

function resourceOf(key: string): string {
  return key.replace(/^(requests\.|limits\.|count\/)/, '');
}

function leavesUnset({ spec }: Pod, key: string): boolean {
  const [, side, resource] = MUST_BE_SET.exec(key) ?? [];
  if (!resource || spec.resources) return false;
  return [...spec.containers, ...(spec.initContainers ?? [])].some(
    ({ resources }) => (side === 'limits' ? resources?.limits : resources?.requests)?.[resource] === undefined,
  );
}

/** Undefined when that depends on a scope that is not modelled. */
function inScope({ spec }: Quota, pod: Pod): boolean | undefined {
  const plain = (spec.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' }));
  const verdicts = [...plain, ...(spec.scopeSelector?.matchExpressions ?? [])].map(({ scopeName, ...requirement }) => {
    switch (scopeName) {
      case 'Terminating':
      case 'NotTerminating':
        return (pod.spec.activeDeadlineSeconds !== undefined) === (scopeName === 'Terminating');
      case 'BestEffort':
      case 'NotBestEffort':
        return isBestEffort(pod) === (scopeName === 'BestEffort');
      case 'PriorityClass':
        return satisfies({ key: scopeName, ...requirement }, pod.spec.priorityClassName || undefined);
      default:
        return undefined;
    }
  });
  if (verdicts.includes(false)) return false;
  return verdicts.includes(undefined) ? undefined : true;
}

function isBestEffort(pod: Pod): boolean {
  if (pod.status?.qosClass) return pod.status.qosClass === 'BestEffort';
  return [requestsOf(pod), limitsOf(pod)].every((side) => !side.get('cpu') && !side.get('memory'));
}
