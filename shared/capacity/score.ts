import { tolerates } from '../objects/tolerations.js';
import type { Pod } from '../objects/types.js';
import type { Footprint, Host } from './hosts.js';
import type { Load } from './load.js';
import { matchesTerm } from './node-rules.js';

/** The default scheduler's main preferences, each from 0 to 1, with its weights. */
export function score(pod: Pod, footprint: Footprint, host: Host, load: Load): number {
  const untainted = host.softTaints.every((taint) => tolerates(pod.spec.tolerations, taint));
  const room = (roomLeft('cpu', footprint, host, load) + roomLeft('memory', footprint, host, load)) / 2;
  return 3 * Number(untainted) + 2 * preference(pod, host) + 2 / (1 + load.siblingsOf(pod)) + room;
}

function roomLeft(resource: string, { requests }: Footprint, host: Host, load: Load): number {
  return ((load.free.get(resource) ?? 0) - (requests.get(resource) ?? 0)) / (host.allocatable.get(resource) || 1);
}

function preference({ spec }: Pod, host: Host): number {
  let [met, total] = [0, 0];
  for (const { weight, preference } of spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ??
    []) {
    total += weight;
    if (matchesTerm(preference, host)) met += weight;
  }
  return met / (total || 1);
}
