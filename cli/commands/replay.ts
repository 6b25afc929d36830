import pLimit from 'p-limit';
import { InputError } from '../../shared/contract/errors.js';
import { changeAndWake } from '../../shared/engine/chain.js';
import { plural } from '../../shared/reasons/verdict.js';
import { leaseHolder } from '../../shared/store/lease.js';
import { isStalled } from '../../shared/workflows/pace.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { replayed } from '../../shared/workflows/request.js';
import { isOpen, stateOf } from '../../shared/workflows/state.js';
import { openSession, type Session, signature } from '../connection.js';
import type { DeadLetter, DeadLetters } from '../dead-letters.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { conclude, follow } from '../follow.js';
import { findWorkflow } from '../targets.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { confirm, note, print } from '../views/output.js';
import { printable } from '../views/printable.js';

interface Options extends CommonOptions, StackOptions {
  all?: boolean;
  yes?: boolean;
  dryRun?: boolean;
  reason?: string;
}

/** One thing to do, with the dead letters that it settles. */
interface Item {
  action: 'replay' | 'close' | 'resend' | 'discard' | 'none';
  subject: string;
  detail: string;
  workflow?: Workflow;
  letters: DeadLetter[];
}

export async function run(operands: string[], options: Options): Promise<number> {
  if (operands.length > 0 === Boolean(options.all))
    throw new InputError('Name workflows or their nodes, or give --all.');
  const session = await openSession(options);
  const { deployment, controls } = session;
  if (controls.policyError && !options.dryRun) note(`warning: planned work stays held. ${controls.policyError}`);
  const queues = deployment && new (await import('../dead-letters.js')).DeadLetters(deployment.queues, options.region);
  const driver = await Driver.start(session);
  let workflows: Workflow[];
  try {
    const items = await itemsFor(session, operands, (await queues?.read()) ?? []);
    const count = items.filter(({ action }) => action !== 'none').length;
    if (options.dryRun || count === 0) return list(options, items);
    for (const item of items) note(lineOf(item));
    if (options.all && !(await confirm(`Replay ${plural(count, 'item')}?`, options))) return EXIT.done;
    workflows = await carryOut(session, driver, items, queues, await signature(session.kube, options.reason));
  } finally {
    await queues?.close();
  }
  return conclude(session, await follow(session, driver, workflows));
}

async function itemsFor(session: Session, operands: string[], letters: DeadLetter[]): Promise<Item[]> {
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
  return [...items, ...(operands.length > 0 ? [] : letters.filter((letter) => !settled.has(letter)).map(looseItem))];
}

async function allInTrouble({ kube, records }: Session, parked: Set<string | undefined>): Promise<Workflow[]> {
  const [{ workflows }, holder] = await Promise.all([records.list(), leaseHolder(kube)]);
  return workflows.filter(
    (workflow) =>
      stateOf(workflow) === 'stuck' || isStalled(workflow, holder !== undefined, kube.now()) || parked.has(workflow.id),
  );
}

async function itemFor({ kube }: Session, workflow: Workflow): Promise<Omit<Item, 'letters'>> {
  const { id, node, status } = workflow;
  const subject = `${id} (${node.name})`;
  if (!isOpen(workflow) && status.state !== 'stuck') {
    return { action: 'none', subject, detail: `it is ${status.state}; \`presurge drain\` starts a new one` };
  }
  const present = await kube.get('Node', { name: node.name });
  if (present?.metadata.uid === node.uid)
    return { action: 'replay', subject, workflow, detail: status.verdict.message };
  const detail = present ? 'its node is gone, and the new node of that name is left alone' : 'its node is gone';
  return { action: 'close', subject, workflow, detail };
}

function looseItem(letter: DeadLetter): Item {
  const { content, reason = '' } = letter;
  const letters = [letter];
  if (content.kind === 'workflow')
    return {
      action: 'discard',
      subject: `${content.id} (${content.node.name})`,
      detail: 'its record is gone',
      letters,
    };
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

async function carryOut(
  { kube }: Session,
  { engine }: Driver,
  items: Item[],
  queues: DeadLetters | undefined,
  by: string,
): Promise<Workflow[]> {
  const resumed = (workflow: Workflow | undefined): Workflow | undefined =>
    workflow && (isOpen(workflow) || stateOf(workflow) === 'stuck') ? replayed(workflow, by, kube.now()) : workflow;
  const results = await pLimit(8).map(items, async ({ action, workflow, letters }) => {
    const next = workflow && (await changeAndWake(engine, workflow.id, resumed));
    for (const letter of letters) {
      if (action === 'resend') await queues?.resend(letter);
      // Only now that its successor is queued.
      await queues?.remove(letter);
    }
    return next;
  });
  return results.filter((workflow) => workflow !== undefined);
}

function list(options: Options, items: Item[]): number {
  const data = {
    workflows: [],
    items: items.map(({ action, subject, detail, workflow }) => ({ action, id: workflow?.id, subject, detail })),
  };
  print(options, data, () =>
    items.length === 0 ? ['Nothing to replay.'] : items.map((item) => printable(lineOf(item))),
  );
  return EXIT.done;
}

function lineOf({ action, subject, detail }: Item): string {
  return `${action === 'none' ? 'nothing to do for' : action} ${subject}: ${detail}`;
}
