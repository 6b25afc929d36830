import { type Channels, notify } from '../aws/notifier.js';
import { CHANGED_LABEL, secondsOf } from '../store/layout.js';
import { digestOf } from '../workflows/digest.js';
import type { Engine } from './engine.js';

/** A change is stored a moment after it is decided, so the newest ones are left for the next digest. */
const LAG_MS = 1_000;

/** Sends one digest of what has happened since `after`, and returns how far it reached. No drain waits for it. */
export async function sendDigest(engine: Engine, channels: Channels, after: number | undefined): Promise<number> {
  const { kube, records, cloud, telemetry } = engine;
  const upTo = kube.now() - LAG_MS;
  const from = after ?? upTo - 120_000;
  const { workflows } = await records.list(`${CHANGED_LABEL}>${secondsOf(from - 1000)}`);
  const digest = digestOf(cloud.cluster ?? '', workflows, from, upTo);
  for (const failure of digest ? await notify(channels, digest) : []) telemetry.log('warn', failure);
  return upTo;
}
