import { InputError } from '../../shared/contract/errors.js';
import { sceneOf, type Taken, takeEvent } from '../../shared/engine/intake.js';
import { parseEvent } from '../../shared/notices/parse.js';
import type { NodegroupUpdate, Signal } from '../../shared/notices/signal.js';
import type { Workflow } from '../../shared/workflows/record.js';
import type { PolicyFile } from '../../shared/workflows/request.js';
import { isOpen } from '../../shared/workflows/state.js';
import { openSession } from '../connection.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { parseFile, readConfig } from '../files.js';
import { conclude, follow } from '../follow.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { print } from '../views/output.js';
import { printable } from '../views/printable.js';

interface Options extends CommonOptions, StackOptions {
  config?: string;
  hook?: string;
}

export async function run([path = '']: string[], options: Options): Promise<number> {
  const [event, config] = await Promise.all([parseFile(path, parseEvent), readConfig(options.config)]);
  if (options.stack && (config || options.hook)) {
    throw new InputError('The stack has its own policy and hooks: leave out --config and --hook.');
  }
  if ('ignored' in event.value) return ignored(options, event.value.ignored);
  const { signals } = event.value;
  const session = await openSession(options);
  const driver = await Driver.start(session, { hooks: options.hook ? [options.hook] : [] });
  const taken = session.deployment
    ? await (await import('../stack-events.js')).emitThroughStack(session, session.deployment, event.text, signals)
    : await takeHere(driver, event.text, config);
  const workflows = taken.flatMap((each) => ('workflows' in each ? each.workflows : []));
  const [reason] = taken.flatMap((each) => ('ignored' in each ? each.ignored : []));
  if (workflows.length === 0 && reason) return ignored(options, reason);
  const update = signals.find((signal: Signal): signal is NodegroupUpdate => signal.kind === 'nodegroup-update');
  if (update) return (await import('../updates.js')).followUpdateToEnd(session, driver, update, workflows);
  // A hook is completed by the message that follows the workflow's end.
  const isOver = (all: Workflow[]): boolean => !all.some(isOpen) && (!options.hook || driver.isIdle);
  return conclude(session, await follow(session, driver, workflows, { isOver }));
}

async function takeHere(driver: Driver, text: string, config: PolicyFile | undefined): Promise<Taken[]> {
  const scene = await sceneOf(driver.engine)();
  return takeEvent(driver.engine, text, async () => ({ ...scene, config }));
}

function ignored(options: Options, reason: string): number {
  print(options, { ignored: reason, workflows: [] }, () => [`Nothing to do: ${printable(reason)}.`]);
  return EXIT.done;
}
