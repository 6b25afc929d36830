import { EXCLUDE_LABEL } from '../contract/names.js';
import { isCritical } from '../objects/pods.js';
import { verdict } from '../reasons/verdict.js';
import type { Departure } from './departure.js';
import { isServing, type Leaver } from './front.js';
import { blocked } from './ledger.js';
import type { Pass } from './pass.js';

/** Holds back pods that their workloads could spare, where the order on the node matters. Due pods go regardless. */
export function applyNodeOrder(pass: Pass, departure: Departure, leavers: Leaver[]): void {
  if (departure.mode !== 'moving' || departure.intent?.response !== 'drain') return;
  deregisterFirst(pass, departure, leavers);
  const ordinary = leavers.find(({ pod, fate }) => !isCritical(pod) && !fate?.blocked && fate?.step !== 'finish');
  for (const leaver of leavers) {
    if (!ordinary || !isCritical(leaver.pod) || !isHoldable(leaver)) continue;
    // The ordinary pods may be waiting for the label, and the label for this workload's next wave.
    if (departure.status.excludedAt === undefined && isInstanceTarget(leaver)) continue;
    const why = verdict('awaiting-ordinary-pods');
    leaver.fate = { step: 'evict', verdict: why, until: leaver.cutOffAt ?? departure.timeoutAt };
  }
}

function isInstanceTarget({ share }: Leaver): boolean {
  return share.front.profile.targetTypes.has('instance');
}

function isHoldable(leaver: Leaver): boolean {
  return leaver.fate?.clear === true && !leaver.due && isServing(leaver);
}

/** Replacement serving, label, wait, evict. A label set sooner would cut off a pod that is still needed. */
function deregisterFirst(pass: Pass, departure: Departure, leavers: Leaver[]): void {
  const { status, policy, node } = departure;
  const targets = leavers.filter((leaver) => !leaver.stopping && isInstanceTarget(leaver));
  const serving = targets.filter(isServing);
  if (targets.length === 0) return;
  const unready = serving.filter(({ fate }) => !fate?.clear);
  if (unready.length === 0 || isLastChance(pass, departure, serving)) status.excludedAt ??= pass.now;
  const until = status.excludedAt === undefined ? undefined : status.excludedAt + policy.drain.deregistration;
  const isLabelled = node?.metadata.labels?.[EXCLUDE_LABEL] !== undefined;
  if (isLabelled && pass.reached(until)) return;
  const isHopeless = until === undefined && unready.some(({ fate }) => fate?.blocked);
  for (const leaver of serving.filter(isHoldable)) {
    // In an early wave a sibling stays behind, and keeps the node a healthy target.
    if (until === undefined && unready.some(({ share }) => share === leaver.share)) continue;
    leaver.fate = isHopeless
      ? blocked(leaver, 'evict', verdict('load-balancer-held'))
      : {
          step: 'evict',
          verdict: verdict('awaiting-deregistration'),
          until: until ?? leaver.cutOffAt ?? departure.timeoutAt,
        };
  }
}

/** The machine goes whatever happens to its pods, so it must leave the load balancer on the failure path too. */
function isLastChance(pass: Pass, { intent, policy }: Departure, serving: Leaver[]): boolean {
  const lead = Math.min(policy.drain.deregistration, (intent?.noticeMs ?? 0) / 4);
  return serving.some(({ cutOffAt }) => cutOffAt !== undefined && pass.reached(cutOffAt - lead));
}
