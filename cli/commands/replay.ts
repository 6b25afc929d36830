import pLimit from 'p-limit';
import { InputError } from '../../shared/contract/errors.js';
import { changeAndWake } from '../../shared/engine/chain.js';
import { plural } from '../../shared/reasons/verdict.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { replayed } from '../../shared/workflows/request.js';
import { isOpen, stateOf } from '../../shared/workflows/state.js';
import { openSession, type Session, signature } from '../connection.js';
import type { DeadLetters } from '../dead-letters.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { conclude, follow } from '../follow.js';
import { type Item, itemsFor } from '../replayable.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { confirm, note, print } from '../views/output.js';
import { printable } from '../views/printable.js';

interface Options extends CommonOptions, StackOptions {
  all?: boolean;
  yes?: boolean;
  dryRun?: boolean;
  reason?: string;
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
  let code: number;
  try {
    const items = await itemsFor(session, operands, (await queues?.read()) ?? []);
    const due = items.filter(({ action }) => action !== 'none' && action !== 'leave');
    code = items.some(({ action }) => action === 'leave') ? EXIT.stuck : EXIT.done;
    if (options.dryRun || due.length === 0) {
      list(options, items);
      return code;
    }
    for (const item of items) note(lineOf(item));
    if (options.all && !(await confirm(`Replay ${plural(due.length, 'item')}?`, options))) return EXIT.done;
    workflows = await carryOut(session, driver, due, queues, await signature(session.kube, options.reason));
  } finally {
    await queues?.close();
  }
  return Math.max(code, conclude(session, await follow(session, driver, workflows)));
}

async function carryOut(
  { kube }: Session,
  { engine }: Driver,
  items: Item[],
  queues: DeadLetters | undefined,
  by: string,
): Promise<Workflow[]> {
  const results = await pLimit(8).map(items, async ({ action, workflow, change = replayed, letters }) => {
    const changed = (newest: Workflow | undefined): Workflow | undefined =>
      newest && (isOpen(newest) || stateOf(newest) === 'stuck') ? change(newest, by, kube.now()) : newest;
    const next = workflow && (await changeAndWake(engine, workflow.id, changed));
    for (const letter of letters) {
      if (action === 'resend') await queues?.resend(letter);
      // Only now that its successor is queued.
      await queues?.remove(letter);
    }
    return next;
  });
  return results.filter((workflow) => workflow !== undefined);
}

function list(options: Options, items: Item[]): void {
  const data = {
    workflows: [],
    items: items.map(({ action, subject, detail, workflow }) => ({ action, id: workflow?.id, subject, detail })),
  };
  print(options, data, () =>
    items.length === 0 ? ['Nothing to replay.'] : items.map((item) => printable(lineOf(item))),
  );
}

function lineOf({ action, subject, detail }: Item): string {
  return `${action === 'none' ? 'nothing to do for' : action} ${subject}: ${detail}`;
}
