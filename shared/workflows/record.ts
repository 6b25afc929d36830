import * as z from 'zod/mini';
import { noticeSchema, RESPONSES, triggerSchema } from './notice.js';
import { decode, maybeText, maybeTime, time, verdictSchema, version } from './stored.js';

export const STEPS = ['cordon', 'plan', 'surge', 'await-ready', 'evict', 'restore', 'finish'] as const;
export type Step = (typeof STEPS)[number];
export const stepSchema = z.enum(STEPS);

const methodSchema = z.enum(['replicas', 'handover', 'evict']);
const count = z.number();
const entrySchema = z.object({
  at: time,
  text: z.string(),
  /** The workload that it is about. Absent for the node. */
  subject: maybeText,
  /** A step, `blocked`, or the state that the workflow entered. */
  stage: maybeText,
  code: maybeText,
});

const podLifeSchema = z.object({
  name: z.string(),
  /** A StatefulSet reuses names. */
  uid: z.string(),
  node: maybeText,
  /** It was on the workflow's node. */
  old: z.boolean(),
  createdAt: maybeTime,
  readyAt: maybeTime,
  stoppingAt: maybeTime,
  goneAt: maybeTime,
});

/** From its time on: the pods serving, the pods not terminating, and the unsurged count. */
const sampleSchema = z.tuple([time, count, count, count]);

const receiptSchema = z.object({
  lowest: count,
  belowMs: count,
  extraPodMs: count,
  stepMs: z.partialRecord(stepSchema, count),
  samples: z.array(sampleSchema),
  /** The totals include everything before this sample. Absent once the workflow has stopped looking. */
  current: z.optional(sampleSchema),
  pods: z.array(podLifeSchema),
  /** Samples or pods were left out. The totals are whole. */
  truncated: z.optional(z.boolean()),
});

/** The pods of one ReplicaSet, or other controller, that have to leave the workflow's node. */
const moveSchema = z.object({
  namespace: z.string(),
  controller: z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), uid: z.string() }),
  /** The label that tells this ReplicaSet's pods from its siblings'. */
  hashLabel: z.optional(z.tuple([z.string(), z.string()])),
  workload: z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), uid: z.string() }),
  role: maybeText,
  count,
  /** Pods to move in all, and those still to be evicted. */
  pods: count,
  left: count,
  method: methodSchema,
  why: verdictSchema,
  step: stepSchema,
  since: time,
  verdict: verdictSchema,
  /** When the step or the verdict's code last changed. */
  waitingSince: time,
  /** When the present wait ends at the latest. */
  until: maybeTime,
  cutOffAt: maybeTime,
  /** No waiting will help. */
  blocked: z.optional(z.boolean()),
  /** When the workload last lost a leaving pod on any node, and how many it then had left. */
  progress: z.tuple([time, count]),
  /** Pods that were unready before the surge. They owe no replacement and are not taken for one. */
  ailing: z.array(z.string()),
  /** Only for pods that tolerate the cordon: those that were there first. */
  originals: z.optional(z.array(z.string())),
  /** Extra pods that the budget needs before it allows one eviction, where that is more than one. */
  budgetExtra: z.optional(count),
  refused: z.partialRecord(methodSchema, verdictSchema),
  /** Why the surge was given up. */
  gaveUp: z.optional(verdictSchema),
  /** Since when the scheduler has found no room for a replacement. */
  pendingSince: maybeTime,
  /** Since when serving replacements are being evicted, so that the surge can be taken back. */
  withdrawingSince: maybeTime,
  /** The limit of the wait for a safe moment to take the surge back. */
  shrinkBy: maybeTime,
  receipt: receiptSchema,
});

const endStates = ['done', 'stuck', 'aborted'] as const;

/** Written only by the holder of the Lease. */
const statusSchema = z.object({
  /** The revision of the request that this answers. */
  revision: count,
  state: z.enum(['scheduled', 'queued', 'running', ...endStates]),
  step: stepSchema,
  verdict: verdictSchema,
  /** When the state, the step or the verdict's code last changed. */
  since: time,
  until: maybeTime,
  trigger: z.optional(triggerSchema),
  response: z.optional(z.enum(RESPONSES)),
  deadline: maybeTime,
  startedAt: maybeTime,
  /** When the brakes last let it go. A departure can have several runs, and time limits count for each. */
  admittedAt: maybeTime,
  endedAt: maybeTime,
  /** The outcome is decided, and surges are being undone. */
  ending: z.optional(z.object({ state: z.enum(endStates), verdict: verdictSchema, at: time })),
  /** The cordon was seen in this run, so its absence is someone's doing. */
  cordoned: z.optional(z.boolean()),
  /** That cordon is someone else's, so the node bears no mark of it. */
  foundCordoned: z.optional(z.boolean()),
  excludedAt: maybeTime,
  emptyAt: maybeTime,
  /** Pods were still running on the node at its deadline. */
  missedDeadline: z.optional(z.boolean()),
  /** The node outlived every deadline up to this one. They stay void if it stops being Ready later. */
  outlived: maybeTime,
  nodeGone: z.optional(z.boolean()),
  /** Persistent volumes of the pods that left. */
  volumes: z.array(z.string()),
  upgrade: z.optional(
    z.object({
      /** Pods on the node. A fall that presurge did not cause shows that EKS has turned to it. */
      pods: count,
      promoted: z.boolean(),
      /** Since when the node has had a pod that EKS could evict, and the latest time at which it had not begun there. */
      openSince: maybeTime,
      untouchedAt: maybeTime,
    }),
  ),
  moves: z.array(moveSchema),
  history: z.array(entrySchema),
  /** When the holder last wrote this, and the stretches in which nobody was watching. */
  seenAt: time,
  unobserved: z.array(z.tuple([time, time])),
});

/** Written by intake, the sweep and the command line. Each change raises the revision and reopens the workflow. */
const requestSchema = z.object({
  revision: count,
  notices: z.array(noticeSchema),
  /** A person asked for it, so the cap and the window do not hold it. */
  byHand: z.optional(z.boolean()),
  abortedBy: maybeText,
  /** The text of `--config`, which replaces the cluster's policy for this workflow. */
  policy: maybeText,
  capacityRetries: count,
  /** The node's boot id after the last reboot that has been answered. */
  lastBoot: maybeText,
  log: z.array(entrySchema),
});

const workflowSchema = z.object({
  version,
  id: z.string(),
  node: z.object({ name: z.string(), uid: z.string(), instanceId: maybeText }),
  /** The newest step message, when it is due, and the revision and state for which one was last parked. */
  chain: z.object({ sequence: count, dueAt: time, parked: maybeText }),
  request: requestSchema,
  status: statusSchema,
});

export type Workflow = z.infer<typeof workflowSchema>;
export type Request = Workflow['request'];
export type Status = Workflow['status'];
export type State = Status['state'];
export type Ending = NonNullable<Status['ending']>;
export type Move = z.infer<typeof moveSchema>;
export type Method = Move['method'];
export type Receipt = Move['receipt'];
export type Sample = z.infer<typeof sampleSchema>;
export type PodLife = z.infer<typeof podLifeSchema>;
export type Entry = z.infer<typeof entrySchema>;

export const MAX_HISTORY = 200;

export function decodeWorkflow(text: string): Workflow {
  return decode(workflowSchema, 'workflow record', text);
}

/** Keeps the beginning, which says why, and the end, which says how it went. */
export function withEntries(entries: Entry[], added: Entry[]): Entry[] {
  if (added.length === 0) return entries;
  const all = [...entries, ...added];
  return all.length > MAX_HISTORY ? [...all.slice(0, 10), ...all.slice(10 - MAX_HISTORY)] : all;
}
