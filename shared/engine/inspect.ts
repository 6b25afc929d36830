import { clusterIn, Forecast } from '../capacity/forecast.js';
import { PICTURED_KINDS, type Picture } from '../inspection/picture.js';
import type { Kube } from '../kube/client.js';
import { Mirror } from '../kube/mirror.js';
import type { Policy } from '../policy/policy.js';
import { loadControls } from '../store/controls.js';
import { Records } from '../store/records.js';

/** Reads the whole cluster once, and writes nothing. `config` takes the place of the cluster's policy. */
export async function inspect(kube: Kube, config?: Policy): Promise<Picture> {
  const mirror = new Mirror(kube, { watch: false });
  const [{ policy, policyError, pausedBy }, { workflows, surges }] = await Promise.all([
    loadControls(kube),
    new Records(kube).list(),
    mirror.load(PICTURED_KINDS.map((kind) => ({ kind }))),
  ]).finally(() => mirror.close());
  const { inventory } = mirror;
  return {
    ...{ inventory, workflows, surges, policyError, pausedBy },
    now: kube.now(),
    forecast: new Forecast(clusterIn(inventory)),
    policy: config ?? policy,
    clusterPolicy: policy,
  };
}
