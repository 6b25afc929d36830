import { connect, signature } from '../connection.js';
import { EXIT } from '../exit.js';
import type { CommonOptions } from '../usage/command.js';
import { print } from '../views/output.js';

export async function run(_: string[], options: CommonOptions & { reason?: string }): Promise<number> {
  const { kube, records } = connect(options);
  const pausedBy = await signature(kube, options.reason);
  await records.saveState({ pausedBy });
  print(options, { paused: true, pausedBy }, () => [
    'Planned work is paused. Surges under way are seen through, and deadlines still run.',
    '`presurge resume` lets it go on.',
  ]);
  return EXIT.done;
}
