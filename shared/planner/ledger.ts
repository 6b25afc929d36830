import type { Trial } from '../capacity/forecast.js';
import type { Pod } from '../objects/types.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import type { Step } from '../workflows/record.js';
import { type Fate, type Leaver, waitLimit } from './front.js';
import type { Pass } from './pass.js';

/** What the front can still spare, as its pods are gone through in order. */
export interface Ledger {
  dependable: Set<Pod>;
  surplus: number;
  /** The forecast's bookings for pods that move without a surge. Undefined until the cluster has been read. */
  trial: () => Trial | undefined;
}

/** Under a deadline nothing is blocked for good: the pod waits for its cut-off. */
export function blocked({ cutOffAt }: Leaver, step: Step, why: Verdict): Fate {
  return cutOffAt === undefined ? { step, verdict: why, blocked: true } : { step, verdict: why, until: cutOffAt };
}

/** A wait that becomes a block when its limit passes. */
export function waiting(pass: Pass, leaver: Leaver, why: Verdict): Fate {
  const { move } = leaver.share;
  const until =
    leaver.cutOffAt ?? waitLimit(leaver.share, move.verdict.code === why.code ? move.waitingSince : pass.now);
  return pass.expired(until) ? blocked(leaver, 'evict', why) : { step: 'evict', verdict: why, until };
}

export function clear({ pod }: Leaver): Fate {
  return { step: 'evict', verdict: verdict('evicting', `Evicting ${pod.metadata.name}.`), clear: true };
}
