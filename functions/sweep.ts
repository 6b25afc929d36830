import { Fault, messageOf } from '../shared/contract/errors.js';
import { ENV, METRIC, type SweepCheck } from '../shared/contract/stack.js';
import type { Engine } from '../shared/engine/engine.js';
import { sendDigest } from '../shared/engine/notifications.js';
import { sweep } from '../shared/engine/sweep.js';
import { missingPermissions } from '../shared/kube/permissions.js';
import { invoke } from './wiring.js';

export function handler(event?: { check?: boolean }): Promise<SweepCheck | undefined> {
  return invoke(event?.check ? check : run);
}

async function run(engine: Engine): Promise<undefined> {
  const { scene, failures } = await sweep(engine);
  const channels = { topicArn: process.env[ENV.topic], webhookSecretArn: process.env[ENV.webhookSecret] };
  const isHeard = channels.topicArn ?? channels.webhookSecretArn;
  const digestedAt = isHeard ? await sendDigest(engine, channels, scene.controls.digestedAt) : undefined;
  await engine.records.saveState({ sweptAt: engine.kube.now(), cluster: engine.cloud.cluster, digestedAt });
  // A sweep with a part that keeps failing must not keep the silent-sweep alarm quiet.
  if (failures.length > 0) throw new Fault(failures.join(' '));
  engine.telemetry.count(METRIC.sweeps);
  return undefined;
}

/** For `presurge doctor`: what the functions' own identity finds, from their own network. */
function check({ kube }: Engine): Promise<SweepCheck> {
  return missingPermissions(kube).then(
    (missing) => ({ missing }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
}
