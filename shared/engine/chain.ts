/** Each workflow has one chain of step messages, kept from forking by the sequence number in its record. */
import pLimit from 'p-limit';
import { messageFor, type WorkflowMessage } from '../workflows/message.js';
import type { Workflow } from '../workflows/record.js';
import { isOpen } from '../workflows/state.js';
import type { Engine } from './engine.js';

const WRITES_AT_ONCE = 16;

export type Change = (workflow: Workflow | undefined) => Workflow | undefined;

/** Changes a record. If that leaves it open, a new chain replaces any older one in the same write. */
export function changeRecord({ records, kube }: Engine, id: string, change: Change): Promise<Workflow | undefined> {
  return records.update(id, (before) => {
    const after = change(before);
    if (!after || after === before || !isOpen(after)) return after;
    return { ...after, chain: { ...after.chain, sequence: after.chain.sequence + 1, dueAt: kube.now() } };
  });
}

/** Queues the current message of each workflow. A copy of one that is already queued does no harm. */
export function wake({ queue }: Engine, workflows: Workflow[]): Promise<void> {
  return queue.send(
    workflows.map((workflow) => ({ message: messageFor(workflow, workflow.chain.sequence), delayMs: 0 })),
  );
}

export async function changeAndWake(engine: Engine, id: string, change: Change): Promise<Workflow | undefined> {
  return (await changeAll(engine, [[id, change]]))[0];
}

/** Changes each record, named by its id, and wakes those that are then open. */
export async function changeAll(engine: Engine, changes: [string, Change][]): Promise<Workflow[]> {
  const changed = await pLimit(WRITES_AT_ONCE).map(changes, ([id, change]) => changeRecord(engine, id, change));
  const workflows = changed.filter((workflow) => workflow !== undefined);
  await wake(engine, workflows.filter(isOpen));
  return workflows;
}

/** Sends first: if the record were moved on first and the send failed, the chain would have no valid message left. */
export async function continueChain(engine: Engine, message: WorkflowMessage, delayMs: number): Promise<void> {
  await engine.queue.send([{ message, delayMs }]);
  await advance(engine, message.id, { sequence: message.sequence, dueAt: engine.kube.now() + delayMs });
}

/** The sweep wakes a workflow for as long as it needs an answer, and one letter for each request says enough. */
export async function parkOnce(engine: Engine, message: WorkflowMessage, reason: string): Promise<void> {
  const workflow = await engine.records.get(message.id).catch(() => undefined);
  const parked = workflow && `${workflow.request.revision}/${workflow.status.state}`;
  if (!workflow || workflow.chain.parked !== parked) await engine.queue.park(JSON.stringify(message), reason);
  if (workflow) await advance(engine, message.id, { sequence: message.sequence + 1, dueAt: engine.kube.now(), parked });
}

/** Makes older messages stale. If it fails they stay valid a little longer, which only repeats harmless work. */
async function advance({ records }: Engine, id: string, chain: Workflow['chain']): Promise<void> {
  const moved = (workflow: Workflow | undefined): Workflow | undefined =>
    workflow && workflow.chain.sequence < chain.sequence
      ? { ...workflow, chain: { ...workflow.chain, ...chain } }
      : workflow;
  await records.update(id, moved).catch(() => {});
}
