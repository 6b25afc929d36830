/** Each workflow has one chain of step messages, kept from forking by the sequence number in its record. */
import { messageFor, type WorkflowMessage } from '../workflows/message.js';
import type { Workflow } from '../workflows/record.js';
import { isOpen } from '../workflows/state.js';
import type { Engine } from './engine.js';

export type Change = (workflow: Workflow | undefined) => Workflow | undefined;

/** Changes a record. If that leaves it open, a new chain replaces any older one in the same write. */
export function changeRecord({ records, kube }: Engine, id: string, change: Change): Promise<Workflow | undefined> {
  return records.update(id, (before) => {
    const after = change(before);
    if (!after || after === before || !isOpen(after)) return after;
    return { ...after, chain: { sequence: after.chain.sequence + 1, dueAt: kube.now() } };
  });
}

/** Queues the current message of each workflow. A copy of one that is already queued does no harm. */
export function wake({ queue }: Engine, workflows: Workflow[]): Promise<void> {
  return queue.send(
    workflows.map((workflow) => ({ message: messageFor(workflow, workflow.chain.sequence), delayMs: 0 })),
  );
}

export async function changeAndWake(engine: Engine, id: string, change: Change): Promise<Workflow | undefined> {
  const workflow = await changeRecord(engine, id, change);
  if (workflow && isOpen(workflow)) await wake(engine, [workflow]);
  return workflow;
}

/** Sends first: if the record were moved on first and the send failed, the chain would have no valid message left. */
export async function continueChain(engine: Engine, message: WorkflowMessage, delayMs: number): Promise<void> {
  await engine.queue.send([{ message, delayMs }]);
  await advance(engine, message.id, message.sequence, engine.kube.now() + delayMs);
}

/** Makes older messages stale. If it fails they stay valid a little longer, which only repeats harmless work. */
export async function advance({ records }: Engine, id: string, sequence: number, dueAt: number): Promise<void> {
  const moved = (workflow: Workflow | undefined): Workflow | undefined =>
    workflow && workflow.chain.sequence < sequence ? { ...workflow, chain: { sequence, dueAt } } : workflow;
  await records.update(id, moved).catch(() => {});
}
