import * as z from 'zod/mini';
import { InputError } from '../contract/errors.js';
import { hookSchema, triggerSchema } from './notice.js';
import { stepSchema, type Workflow } from './record.js';
import { decode, FORMAT_VERSION, maybeText, maybeTime, time, version } from './stored.js';

export const MAX_MESSAGE_LENGTH = 64 * 1024;

const common = { version, /** Faults in a row. Waiting is no fault. */ faults: z.number() };

/** A hook rides in the message, so that it gets its heartbeats while the cluster is unreachable. */
const pendingHookSchema = z.extend(hookSchema, { instanceId: z.string(), until: time, heartbeatAt: time });

const workflowMessageSchema = z.object({
  ...common,
  kind: z.literal('workflow'),
  id: z.string(),
  node: z.object({ name: z.string(), uid: z.string(), instanceId: maybeText }),
  trigger: z.optional(triggerSchema),
  deadline: maybeTime,
  step: stepSchema,
  sequence: z.number(),
  hooks: z.array(pendingHookSchema),
});

const messageSchema = z.discriminatedUnion('kind', [
  workflowMessageSchema,
  /** Waits for a new node, to complete its launch hook. */
  z.object({ ...common, kind: z.literal('launch'), hook: pendingHookSchema }),
  /** Runs the engine for surges and guards that no workflow stands behind. */
  z.object({ ...common, kind: z.literal('tidy') }),
]);

export type StepMessage = z.infer<typeof messageSchema>;
export type WorkflowMessage = z.infer<typeof workflowMessageSchema>;
export type PendingHook = z.infer<typeof pendingHookSchema>;

export const ENVELOPE = { version: FORMAT_VERSION, faults: 0 } as const;
export const TIDY = { ...ENVELOPE, kind: 'tidy' } as const;

export function decodeMessage(text: string): StepMessage {
  if (text.length > MAX_MESSAGE_LENGTH) throw new InputError('The step message is longer than 64 KiB.');
  return decode(messageSchema, 'step message', text);
}

/** `previous` passes on when each hook last had a heartbeat. */
export function messageFor(workflow: Workflow, sequence: number, previous?: WorkflowMessage): WorkflowMessage {
  const { id, node, request, status } = workflow;
  const standing = request.notices.filter((notice) => notice.withdrawnAt === undefined);
  const deadlines = standing.flatMap(({ deadline, urgentAt }) => (urgentAt ? [] : (deadline ?? [])));
  if (status.deadline !== undefined) deadlines.push(status.deadline);
  const hooks = request.notices.flatMap(({ hook, deadline, at, withdrawnAt, aborted }): PendingHook[] => {
    if (!hook || !node.instanceId) return [];
    const known = previous?.hooks.find(({ name, token }) => name === hook.name && token === hook.token);
    // An aborted workflow still owes its hook an answer; one from the node's earlier life does not.
    if (withdrawnAt !== undefined && !aborted) return [];
    return [known ?? { ...hook, instanceId: node.instanceId, until: deadline ?? at, heartbeatAt: at }];
  });
  return {
    ...ENVELOPE,
    kind: 'workflow',
    id,
    node,
    trigger: status.trigger ?? standing.at(-1)?.trigger,
    deadline: deadlines.length > 0 ? Math.min(...deadlines) : undefined,
    step: status.step,
    sequence,
    hooks,
  };
}
