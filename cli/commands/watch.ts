import { messageOf } from '../../shared/contract/errors.js';
import type { Telemetry } from '../../shared/engine/engine.js';
import type { Scene } from '../../shared/engine/intake.js';
import { sweep } from '../../shared/engine/sweep.js';
import { Mirror } from '../../shared/kube/mirror.js';
import { bootIdOf, isNodeReady } from '../../shared/objects/nodes.js';
import type { Node } from '../../shared/objects/types.js';
import { loadControls } from '../../shared/store/controls.js';
import type { Entry } from '../../shared/workflows/record.js';
import { foreignMarkOf } from '../../shared/workflows/upkeep.js';
import { openSession } from '../connection.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { interruption } from '../interrupt.js';
import type { CommonOptions } from '../usage/command.js';
import { jsonOf, note } from '../views/output.js';
import { renderEntry } from '../views/workflows.js';

/** A change to a node starts a sweep at once. This is for what only time changes. */
const SWEEP_MS = 3_000;

export async function run(_: string[], options: CommonOptions): Promise<number> {
  const session = await openSession(options);
  const { kube } = session;
  const stop = interruption();
  const log = logTo(options);
  const driver = await Driver.start(session, { isLocal: true, log });
  const mirror = new Mirror(kube, { watch: true });
  await mirror.load([{ kind: 'Node' }]);
  const driving = driver.run(() => []);
  const nodes = (): readonly Node[] => mirror.inventory.all('Node');
  const scene = async (): Promise<Scene> => ({ controls: await loadControls(kube), nodes: nodes() });
  note('Watching for cordons and autoscaler taints. Ctrl-C stops.');
  while (!stop.aborted && !mirror.failure) {
    const seen = fingerprintOf(nodes());
    if (mirror.isCurrent) await sweep(driver.engine, scene).catch((error: unknown) => log('error', messageOf(error)));
    await mirror.until(() => fingerprintOf(nodes()) !== seen, SWEEP_MS, stop);
  }
  driver.stop();
  mirror.close();
  await driving;
  if (mirror.failure) throw mirror.failure;
  note('Stopped. `presurge status` shows what is unfinished; `replay` finishes it and `abort` undoes it.');
  return EXIT.done;
}

/** All that the sweep looks at. Heartbeats change none of it. */
function fingerprintOf(nodes: readonly Node[]): string {
  const of = (node: Node): string =>
    [node.metadata.uid, foreignMarkOf(node)?.key, bootIdOf(node), isNodeReady(node)].join();
  return nodes.map(of).sort().join();
}

/** One line for each change. A fault that repeats with each sweep is told once. */
function logTo({ output }: CommonOptions): Telemetry['log'] {
  let lastFault = '';
  return (level, text, fields = {}) => {
    if (level === 'error' && text === lastFault) return;
    if (level === 'error') lastFault = text;
    const {
      node = '',
      workload: subject,
      stage = level,
    } = fields as Partial<Entry> & { node?: string; workload?: string };
    const json = { time: new Date().toISOString(), level, message: text, ...fields };
    process.stdout.write(
      `${output === 'json' ? jsonOf(json) : renderEntry({ at: Date.now(), text, subject, stage }, node)}\n`,
    );
  };
}
