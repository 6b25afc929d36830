import * as z from 'zod/mini';
import { maybeText, maybeTime, time } from './stored.js';

/** Weakest first. `hold` moves nothing: it only tidies a node and leaves its cordon. */
export const RESPONSES = ['hold', 'assist', 'protect', 'drain'] as const;
export type Response = (typeof RESPONSES)[number];

export const triggerSchema = z.enum([
  'manual',
  'spot',
  'capacity-reservation',
  'rebalance',
  'terminate-hook',
  'health',
  'upgrade',
  'instance-down',
  'cordon',
  'autoscaler',
  'drift',
  'reclaim',
  'leftover',
]);
export type Trigger = z.infer<typeof triggerSchema>;

export const hookSchema = z.object({
  group: z.string(),
  name: z.string(),
  token: maybeText,
  heartbeatSeconds: z.number(),
});

const upgradeSchema = z.object({
  nodegroup: z.string(),
  /** Absent while `presurge upgrade` sets guards for an update that it has yet to start. */
  updateId: maybeText,
  /** How many nodes EKS drains at a time. */
  parallel: z.number(),
  /** A new node. It is only guarded, because EKS ends an update by draining some of those too. */
  isNew: z.optional(z.boolean()),
});

/** One reason for a node to be emptied. */
export const noticeSchema = z.object({
  /** The same for every copy and update of one announcement. */
  key: z.string(),
  trigger: triggerSchema,
  response: z.enum(RESPONSES),
  at: time,
  startAt: maybeTime,
  expiresAt: maybeTime,
  withdrawnAt: maybeTime,
  /** A person withdrew it, so finding it again is no reason to start over. */
  aborted: z.optional(z.boolean()),
  /** When the machine will be gone. */
  deadline: maybeTime,
  /** Until then the work counts as planned, although its deadline is known. */
  urgentAt: maybeTime,
  timeout: z.optional(z.number()),
  force: z.optional(z.boolean()),
  /** Only a hook that presurge has to complete. */
  hook: z.optional(hookSchema),
  upgrade: z.optional(upgradeSchema),
});

export type Notice = z.infer<typeof noticeSchema>;
export type Upgrade = z.infer<typeof upgradeSchema>;

/** A deadline this far past, on a node that is still Ready, was a false alarm. */
export const VOID_AFTER_MS = 60_000;

export function stands(notice: Notice, now: number): boolean {
  return notice.withdrawnAt === undefined && now < (notice.expiresAt ?? Number.POSITIVE_INFINITY);
}

export function isActive(notice: Notice, now: number): boolean {
  return stands(notice, now) && (notice.startAt ?? 0) <= now;
}

export function isForeignMark({ response, upgrade }: Notice): boolean {
  return response === 'assist' && !upgrade;
}

export function isVoid({ deadline }: Notice, nodeIsReady: boolean, now: number): boolean {
  return nodeIsReady && deadline !== undefined && now > deadline + VOID_AFTER_MS;
}

/** The first moment after `since` at which one of the notices starts, turns urgent or expires. */
export function nextChange(notices: Notice[], since: number): number | undefined {
  const times = notices
    .filter((notice) => stands(notice, since))
    .flatMap(({ startAt, urgentAt, expiresAt }) => [startAt, urgentAt, expiresAt])
    .filter((at): at is number => at !== undefined && at > since);
  return times.length > 0 ? Math.min(...times) : undefined;
}
