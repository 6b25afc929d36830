import { Fault, messageOf } from '../shared/contract/errors.js';
import { ENV, METRIC, type SweepCheck } from '../shared/contract/stack.js';
import type { Engine } from '../shared/engine/engine.js';
import { sendDigest } from '../shared/engine/notifications.js';
import { sweep } from '../shared/engine/sweep.js';
import { missingPermissions } from '../shared/kube/permissions.js';
import { TIDY } from '../shared/workflows/message.js';
import { invoke } from './wiring.js';

export function handler(event?: { check?: boolean }): Promise<SweepCheck | undefined> {
  return invoke(event?.check ? check : run);
}

async function run(engine: Engine): Promise<undefined> {
  const { scene, failures } = await sweep(engine);
  const channels = { topicArn: process.env[ENV.topic], webhookSecretArn: process.env[ENV.webhookSecret] };
  const isHeard = channels.topicArn ?? channels.webhookSecretArn;
  const digestedAt = isHeard ? await sendDigest(engine, channels, scene.controls.digestedAt) : undefined;
  const { cluster, signals } = engine.cloud;
  await engine.records.saveState({ sweptAt: engine.kube.now(), cluster, signals: signals.join(), digestedAt });
  // A sweep with a part that keeps failing must not keep the silent-sweep alarm quiet.
  if (failures.length > 0) throw new Fault(failures.join(' '));
  engine.telemetry.count(METRIC.sweeps);
  return undefined;
}

/** For `presurge doctor`: what the functions' own identity finds, from their own network. */
async function check({ kube, queue }: Engine): Promise<SweepCheck> {
  const [found, queueError] = await Promise.all([
    missingPermissions(kube).then(
      (missing) => ({ missing }),
      (error: unknown) => ({ error: messageOf(error) }),
    ),
    // An idle stack never sends, so a missing route to SQS would show only at the first notice.
    queue.send([{ message: TIDY, delayMs: 0 }]).then(() => undefined, messageOf),
  ]);
  return { ...found, queueError };
}
