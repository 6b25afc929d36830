/** What a replay would do with each workflow and dead letter. */
import pLimit from 'p-limit';
import { messageOf } from '../shared/contract/errors.js';
import { isObserved } from '../shared/policy/scope.js';
import { leaseHolder } from '../shared/store/lease.js';
import { isStalled } from '../shared/workflows/pace.js';
import type { Workflow } from '../shared/workflows/record.js';
import { calledOff, isBackInService, type replayed } from '../shared/workflows/request.js';
import { isOpen, stateOf } from '../shared/workflows/state.js';
import type { Session } from './connection.js';
import type { DeadLetter } from './dead-letters.js';
import { findWorkflow } from './targets.js';

/** One thing to do, with the dead letters that it settles. */
export interface Item {
  /** `leave`: it needs a replay, and cannot have one now. */
  action: 'replay' | 'close' | 'resend' | 'discard' | 'leave' | 'none';
  subject: string;
  detail: string;
  workflow?: Workflow;
  /** Default: a replay. */
  change?: typeof replayed;
  letters: DeadLetter[];
}

export async function itemsFor(session: Session, operands: string[], letters: DeadLetter[]): Promise<Item[]> {
  const idOf = ({ content }: DeadLetter): string | undefined => (content.kind === 'workflow' ? content.id : undefined);
  const named = await Promise.all(operands.map((operand) => findWorkflow(session, operand)));
  const workflows = operands.length > 0 ? named : await allInTrouble(session, new Set(letters.map(idOf)));
  const unique = [...new Map(workflows.map((workflow) => [workflow.id, workflow])).values()];
  const items = await pLimit(8).map(unique, async (workflow): Promise<Item> => {
    const item = {
      ...(await itemFor(session, workflow)),
      letters: letters.filter((letter) => idOf(letter) === workflow.id),
    };
    return item.action === 'none' && item.letters.length > 0 ? { ...item, action: 'discard' } : item;
  });
  const settled = new Set(items.flatMap((item) => item.letters));
  const loose = operands.length > 0 ? [] : letters.filter((letter) => !settled.has(letter));
  return [...items, ...(await pLimit(8).map(loose, (letter) => looseItem(session, letter)))];
}

async function allInTrouble({ kube, records }: Session, parked: Set<string | undefined>): Promise<Workflow[]> {
  const [{ workflows }, holder] = await Promise.all([records.list(), leaseHolder(kube)]);
  return workflows.filter(
    (workflow) =>
      stateOf(workflow) === 'stuck' || isStalled(workflow, holder !== undefined, kube.now()) || parked.has(workflow.id),
  );
}

async function itemFor({ kube, controls }: Session, workflow: Workflow): Promise<Omit<Item, 'letters'>> {
  const { id, node, status } = workflow;
  const subject = `${id} (${node.name})`;
  if (!isOpen(workflow) && status.state !== 'stuck') {
    return { action: 'none', subject, detail: `it is ${status.state}; \`presurge drain\` starts a new one` };
  }
  const present = await kube.get('Node', { name: node.name });
  if (present?.metadata.uid !== node.uid) {
    const detail = present ? 'its node is gone, and the new node of that name is left alone' : 'its node is gone';
    return { action: 'close', subject, workflow, detail };
  }
  if (isBackInService(workflow, present) && !workflow.request.abortedBy) {
    const detail = 'someone has put its node back into service; `presurge drain` starts a new one';
    return { action: 'close', subject, workflow, detail, change: (newest, _, now) => calledOff(newest, now) };
  }
  // An open one is replayed all the same, which undoes its surges.
  if (!isOpen(workflow) && !workflow.request.abortedBy && isObserved(present, controls.policy))
    return { action: 'leave', subject, detail: 'its node is in observe mode' };
  return { action: 'replay', subject, workflow, detail: status.verdict.message };
}

async function looseItem(session: Session, letter: DeadLetter): Promise<Item> {
  const { content, reason = '' } = letter;
  const letters = [letter];
  if (content.kind === 'workflow') {
    const doubt = await doubtThatRecordIsGone(session, content.id);
    const subject = `${content.id} (${content.node.name})`;
    return { action: doubt ? 'leave' : 'discard', subject, detail: doubt ?? 'its record is gone', letters };
  }
  if (content.kind === 'unreadable')
    return {
      action: 'none',
      subject: 'an unreadable message',
      detail: `${reason} It stays in the queue.`,
      letters: [],
    };
  return {
    action: 'resend',
    subject: content.kind === 'event' ? 'an AWS event' : `a ${content.kind} message`,
    detail: reason,
    letters,
  };
}

async function doubtThatRecordIsGone(
  { records, controls, deployment }: Session,
  id: string,
): Promise<string | undefined> {
  if (controls.cluster !== deployment?.cluster)
    return "the kubeconfig's cluster has no record of it, nor of a sweep by this stack. Check --context.";
  return records.get(id).then((found) => found && 'it has only just been recorded', messageOf);
}
