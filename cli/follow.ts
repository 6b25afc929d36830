import { Fault } from '../shared/contract/errors.js';
import type { Workflow } from '../shared/workflows/record.js';
import { isOpen, stateOf } from '../shared/workflows/state.js';
import { Board } from './board.js';
import type { Session } from './connection.js';
import type { Driver } from './driver.js';
import { EXIT } from './exit.js';
import { interruption } from './interrupt.js';
import { LiveView } from './views/live.js';
import { note, print } from './views/output.js';
import { summaryOf } from './views/summary.js';
import { renderWorkflows } from './views/workflows.js';

export interface Followed {
  workflows: Workflow[];
  isInterrupted: boolean;
  /** A deployed stack is driving them. */
  isRemote: boolean;
}

export interface FollowOptions {
  /** Which records to show. Default: those of the workflows given. */
  select?: (workflow: Workflow) => boolean;
  /** Default: when none is open. */
  isOver?: (workflows: Workflow[]) => boolean;
}

const REDRAW_MS = 200;

/** Drives the workflows, or lets the stack do so, and shows their progress until they end or the user interrupts. */
export async function follow(
  session: Session,
  driver: Driver,
  started: Workflow[],
  options: FollowOptions = {},
): Promise<Followed> {
  const { select, isOver = (all): boolean => !all.some(isOpen) } = options;
  const interrupted = interruption();
  const view = await LiveView.open(
    session.kube,
    Math.min(session.kube.now(), ...started.map(({ request }) => request.log.at(-1)?.at ?? 0)),
  );
  let workflows = started;
  let board: Board | undefined;
  const driving = driver.run(() => workflows.filter(isOpen));
  try {
    board = await Board.open(session.kube, select ? undefined : started.map(({ id }) => id));
    for (; ; await board.next(REDRAW_MS)) {
      workflows = board.workflows.filter((workflow) => select?.(workflow) ?? true);
      view.show(workflows);
      if (driver.fault) throw driver.fault;
      if (!select) requireRecords(started, workflows);
      if (interrupted.aborted || isOver(workflows))
        return { workflows, isInterrupted: interrupted.aborted && !isOver(workflows), isRemote: driver.isRemote };
    }
  } catch (error) {
    adviseOnLeftovers(workflows, driver.isRemote);
    throw error;
  } finally {
    view.close();
    driver.stop();
    await driving;
    board?.close();
  }
}

/** Prints how the workflows ended. Only a finished one counts as success: a script may go on to end the machine. */
export function conclude(
  { kube, options }: Session,
  { workflows, isInterrupted, isRemote }: Followed,
  extra: object = {},
): number {
  const view = { now: kube.now(), isLeaseHeld: true };
  print(options, { ...extra, workflows: workflows.map((workflow) => summaryOf(workflow, view)) }, (width) =>
    renderWorkflows(workflows, view, width),
  );
  if (isInterrupted) adviseOnLeftovers(workflows, isRemote);
  if (isInterrupted) return EXIT.interrupted;
  return workflows.every((workflow) => ['done', 'scheduled'].includes(stateOf(workflow))) ? EXIT.done : EXIT.stuck;
}

function requireRecords(started: Workflow[], present: Workflow[]): void {
  const lost = started.length > present.length && started.find(({ id }) => !present.some((each) => each.id === id));
  if (lost)
    throw new Fault(
      `The record of ${lost.id} was deleted. Run the command again to finish, or \`presurge cleanup\` to undo.`,
    );
}

function adviseOnLeftovers(workflows: Workflow[], isRemote: boolean): void {
  const ids = workflows.filter(isOpen).map(({ id }) => id);
  if (ids.length === 0) return;
  const [first] = ids;
  note(isRemote ? 'The stack carries on.' : 'Unfinished: nodes may be cordoned, and workloads may have extra pods.');
  note(isRemote ? '  To follow:  presurge status --watch' : `  To finish:  presurge replay ${ids.join(' ')}`);
  note(`  To undo:    presurge abort ${first}${ids.length > 1 ? `   (and likewise the other ${ids.length - 1})` : ''}`);
}
