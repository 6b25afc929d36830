import { loadControls } from '../../shared/store/controls.js';
import { connect, signature } from '../connection.js';
import { EXIT } from '../exit.js';
import type { CommonOptions } from '../usage/command.js';
import { print } from '../views/output.js';
import { printable } from '../views/printable.js';

export async function run(_: string[], options: CommonOptions & { reason?: string }): Promise<number> {
  const { kube, records } = connect(options);
  const [{ pausedBy }, resumedBy] = await Promise.all([loadControls(kube), signature(kube, options.reason)]);
  if (pausedBy !== undefined) await records.saveState({ pausedBy: null, resumedBy, resumedAt: kube.now() });
  print(options, { paused: false, wasPausedBy: pausedBy }, () => [
    pausedBy === undefined
      ? 'Planned work was not paused.'
      : `Planned work goes on. It was paused by ${printable(pausedBy)}.`,
  ]);
  return EXIT.done;
}
