import { type CleanupOptions, cleanUp, surveyLeftovers } from '../../shared/engine/cleanup.js';
import type { Leftover } from '../../shared/leftovers/leftover.js';
import { connect, openSession } from '../connection.js';
import { Embedded } from '../embedded.js';
import { EXIT } from '../exit.js';
import { interruption } from '../interrupt.js';
import type { CommonOptions } from '../usage/command.js';
import { leftoverSummaryOf, renderLeftovers } from '../views/leftovers.js';
import { note, print } from '../views/output.js';

interface Options extends CommonOptions, CleanupOptions {
  dryRun?: boolean;
}

export async function run(_: string[], options: Options): Promise<number> {
  const { dryRun = false } = options;
  const leftovers = dryRun ? await surveyLeftovers(connect(options), options) : await undo(options);
  print(options, { dryRun, leftovers: leftovers.map(leftoverSummaryOf) }, (width) => renderLeftovers(leftovers, width));
  return leftovers.some(({ state }) => state === 'manual') ? EXIT.stuck : EXIT.done;
}

async function undo(options: Options): Promise<Leftover[]> {
  const session = await openSession(options);
  const { engine } = new Embedded(session, (level, text) => level === 'info' || note(text), interruption());
  return cleanUp(engine, options);
}
