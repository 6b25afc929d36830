import { messageOf } from '../../shared/contract/errors.js';
import { loadControls } from '../../shared/store/controls.js';
import { leaseHolder } from '../../shared/store/lease.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { hasEnded, isOpen, stateOf } from '../../shared/workflows/state.js';
import { Board } from '../board.js';
import { type Connection, connect, deploymentOf } from '../connection.js';
import type { LetterSummary } from '../dead-letters.js';
import { EXIT } from '../exit.js';
import { interruption } from '../interrupt.js';
import { findWorkflow, lastActivityOf } from '../targets.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { LiveView } from '../views/live.js';
import { jsonOf, note, print, widthOf } from '../views/output.js';
import { conditionOf, renderHistory, renderHolds, renderLetters, tallyOf } from '../views/status.js';
import { historyOf, iso, summaryOf, type Viewpoint } from '../views/summary.js';
import { renderWorkflows } from '../views/workflows.js';

interface Options extends CommonOptions, StackOptions {
  watch?: boolean;
  all?: boolean;
}

const FINISHED_SHOWN = 10;
const LEASE_CHECK_MS = 2_000;

export async function run([id]: string[], options: Options): Promise<number> {
  const deadLetters = await readDeadLetters(options);
  try {
    const connection = connect(options);
    const chosen = id === undefined ? undefined : await findWorkflow(connection, id);
    if (!options.watch) return await show(connection, chosen, deadLetters, options);
    if (deadLetters) for (const line of renderLetters(deadLetters, widthOf(process.stderr))) note(line);
    return await watch(connection, chosen, options);
  } catch (error) {
    // The dead letters may be all that there is to go on.
    if (deadLetters)
      print(options, { error: messageOf(error), deadLetters }, (width) => renderLetters(deadLetters, width));
    throw error;
  }
}

async function show(
  { kube, records }: Connection,
  chosen: Workflow | undefined,
  deadLetters: LetterSummary[] | undefined,
  options: Options,
): Promise<number> {
  const [controls, holder, stored] = await Promise.all([
    loadControls(kube),
    leaseHolder(kube),
    chosen ? undefined : records.list(),
  ]);
  const view = { now: kube.now(), isLeaseHeld: holder !== undefined };
  const workflows = chosen ? [chosen] : shown(stored?.workflows ?? [], options);
  const summaries = workflows.map((workflow) => summaryOf(workflow, view));
  const history = chosen && historyOf(chosen).map(({ at, ...entry }) => ({ time: iso(at), ...entry }));
  const { pausedBy, resumedBy, resumedAt, policyError } = controls;
  const resumed =
    pausedBy === undefined && resumedBy !== undefined ? { by: resumedBy, time: iso(resumedAt) } : undefined;
  for (const problem of stored?.unreadable ?? []) note(`warning: ${problem}`);
  print(options, { pausedBy, resumed, policyError, workflows: summaries, history, deadLetters }, (width) => [
    ...renderHolds(controls, width),
    ...(chosen ? [] : [tallyOf(stored?.workflows ?? [], view), '']),
    ...renderWorkflows(workflows, view, width),
    ...(chosen ? renderHistory(chosen, width) : []),
    ...(deadLetters ? ['', ...renderLetters(deadLetters, width)] : []),
  ]);
  return exitCodeFor(workflows, view);
}

/** Only looks: it drives nothing. With an id it ends when that workflow does. */
async function watch({ kube }: Connection, chosen: Workflow | undefined, options: Options): Promise<number> {
  const stop = interruption();
  const board = await Board.open(kube, chosen && [chosen.id]);
  const live = await LiveView.open(kube, chosen ? 0 : kube.now(), process.stdout);
  const view: Viewpoint = { now: 0, isLeaseHeld: true };
  const told = new Map<string, string>();
  let checkedAt = 0;
  try {
    for (; !stop.aborted; await board.next(200)) {
      view.now = kube.now();
      if (view.now > checkedAt + LEASE_CHECK_MS) {
        checkedAt = view.now;
        view.isLeaseHeld = await leaseHolder(kube).then(Boolean, () => view.isLeaseHeld);
      }
      const workflows = shown(board.workflows, options);
      if (options.output === 'json') for (const workflow of workflows) printChange(told, workflow, view);
      else live.show(workflows, view.isLeaseHeld);
      if (chosen && !workflows.some(isOpen)) break;
    }
  } finally {
    live.close();
    board.close();
  }
  const workflows = shown(board.workflows, options);
  if (options.output !== 'json') print(options, undefined, (width) => renderWorkflows(workflows, view, width));
  if (chosen && workflows.some(isOpen)) return EXIT.interrupted;
  return chosen && workflows.some((each) => stateOf(each) === 'aborted') ? EXIT.stuck : exitCodeFor(workflows, view);
}

function printChange(told: Map<string, string>, workflow: Workflow, view: Viewpoint): void {
  const line = jsonOf(summaryOf(workflow, view));
  if (told.get(workflow.id) !== line) process.stdout.write(`${line}\n`);
  told.set(workflow.id, line);
}

function shown(workflows: Workflow[], { all }: Options): Workflow[] {
  const newestFirst = workflows.toSorted((a, b) => lastActivityOf(b) - lastActivityOf(a));
  const isPast = (workflow: Workflow): boolean => hasEnded(workflow) && stateOf(workflow) !== 'stuck';
  const current = workflows.filter((workflow) => !isPast(workflow));
  return [...current, ...newestFirst.filter(isPast).slice(0, all ? undefined : FINISHED_SHOWN)];
}

async function readDeadLetters(options: Options): Promise<LetterSummary[] | undefined> {
  const deployment = await deploymentOf(options);
  if (!deployment) return undefined;
  const { DeadLetters, letterSummaryOf } = await import('../dead-letters.js');
  const queues = new DeadLetters(deployment.queues, options.region);
  return (await queues.read().finally(() => queues.close())).map(letterSummaryOf);
}

function exitCodeFor(workflows: Workflow[], view: Viewpoint): number {
  return workflows.some((each) => ['stuck', 'stalled'].includes(conditionOf(each, view))) ? EXIT.stuck : EXIT.done;
}
