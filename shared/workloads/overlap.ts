import { resolveAmount } from '../objects/amounts.js';
import type { Inventory } from '../objects/inventory.js';
import { claimNamesOf } from '../objects/pods.js';
import type { Pod } from '../objects/types.js';
import type { Amount, WorkloadSettings } from '../policy/policy.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { maxSurgeOf, roleOf } from '../rollouts/state.js';
import type { Group, Owner } from './group.js';

const DEFAULT_MAX_SURGE = '25%';
const INLINE_DISKS = ['awsElasticBlockStore', 'gcePersistentDisk', 'azureDisk', 'iscsi', 'rbd'] as const;

/** `own` is what an override or an annotation says of this very workload: the policy's defaults permit nothing. */
export function overlapObstacle(
  inventory: Inventory,
  { owner, workload, members }: Group,
  settings: WorkloadSettings,
  own: () => WorkloadSettings,
): Verdict | undefined {
  if (owner.kind === 'Unknown')
    return verdict('unknown-controller', `${workload.kind} is not a controller that presurge can surge.`);
  if (!owner.set || isRetiring(owner)) return verdict('not-replaced');
  if (settings.method === 'evict') return verdict('opted-out');
  if (isZero(settings.maxSurge ?? 1)) return verdict('zero-surge');
  if (owner.kind === 'StatefulSet') return own().method === 'replicas' ? undefined : verdict('stateful-set');
  if (owner.kind === 'Deployment' && owner.object.spec.strategy?.type === 'Recreate')
    return verdict('recreate-strategy');
  if (isZero(ownMaxSurge(owner)) && own().maxSurge === undefined) return verdict('zero-surge');
  const volume = members[0] && singleAttachVolumeOf(inventory, members[0]);
  return volume ? verdict('single-attach-volume', `Only one node can mount the volume ${volume}.`) : undefined;
}

export function ownMaxSurge(owner: Owner): Amount {
  if (owner.kind === 'Rollout') return maxSurgeOf(owner.object);
  if (owner.kind === 'Deployment') return owner.object.spec.strategy?.rollingUpdate?.maxSurge ?? DEFAULT_MAX_SURGE;
  return DEFAULT_MAX_SURGE;
}

/** An aborted version must not get a new pod, and one that is being deleted will not. */
function isRetiring(owner: Owner): boolean {
  if (owner.set?.metadata.deletionTimestamp) return true;
  return owner.kind === 'Rollout' && roleOf(owner.object, owner.set) === 'aborted';
}

function isZero(amount: Amount): boolean {
  return resolveAmount(amount, 1, 'up') === 0;
}

function singleAttachVolumeOf(inventory: Inventory, pod: Pod): string | undefined {
  const claim = claimNamesOf(pod).find((name) => {
    const modes = inventory.named('PersistentVolumeClaim', pod.metadata.namespace, name)?.spec.accessModes;
    return !modes?.some((mode) => mode.endsWith('Many'));
  });
  return claim ?? pod.spec.volumes?.find((volume) => INLINE_DISKS.some((disk) => volume[disk]))?.name;
}
