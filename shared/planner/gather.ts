import { append } from '../objects/multimap.js';
import { isHandedOver } from '../objects/pods.js';
import type { Pod } from '../objects/types.js';
import type { Surge } from '../surge/record.js';
import { type Group, resolveGroup, type Seed, seedOf } from '../workloads/group.js';
import { type Departure, isUrgent, podsToMove } from './departure.js';
import type { Front } from './front.js';
import { chooseMethod } from './method.js';
import type { Pass } from './pass.js';
import { profileOf } from './profile.js';

/** With more groups than this under a deadline, the control plane's work is what takes the time. */
const STORM_SIZE = 100;

export interface Gathering {
  fronts: Front[];
  /** Departures with a pod or workload that has not been read yet. */
  unread: Set<Departure>;
}

/** Finds the groups with pods on the departures' nodes, or with a move still open. Departures come most urgent first. */
export function gather(pass: Pass, departures: Departure[]): Gathering {
  const surges = new Map(pass.snapshot.surges.map((surge) => [surge.workload.uid, surge]));
  const fronts = new Map<string, Front | undefined>();
  const unread = new Set<Departure>();
  const frontOf = (seed: Seed, departure: Departure): Front | undefined => {
    const group = resolveGroup(pass.inventory, pass.lacks, seed);
    return group && newFront(pass, group, departure, surges);
  };
  for (const departure of departures.filter(({ mode }) => mode !== 'held')) {
    if (pass.lacks({ kind: 'Pod', node: departure.workflow.node.name })) {
      unread.add(departure);
      continue;
    }
    for (const { seed, pods } of seedsOn(pass, departure)) {
      const { uid } = seed.controller;
      if (!fronts.has(uid)) fronts.set(uid, frontOf(seed, departure));
      const front = fronts.get(uid);
      if (front) front.present.set(departure, pods);
      else unread.add(departure);
    }
  }
  const found = [...fronts.values()].filter((front) => front !== undefined);
  relate(found);
  return { fronts: found, unread };
}

/** Notes what a front cannot tell from its own pods. */
function relate(fronts: Front[]): void {
  const rolling = new Map<string, Front[]>();
  for (const front of fronts.filter(({ profile }) => profile.midRollout)) {
    append(rolling, front.profile.workload.uid, front);
    front.peers = rolling.get(front.profile.workload.uid);
  }
  const urgent = fronts.filter(({ present }) => [...present.keys()].some(isUrgent));
  if (urgent.length > STORM_SIZE) for (const { profile } of urgent) profile.isInStorm = true;
}

function seedsOn(pass: Pass, departure: Departure): { seed: Seed; pods: Pod[] }[] {
  const seeds = new Map<string, Seed>();
  const pods = new Map<string, Pod[]>();
  const handedOverFirst = podsToMove(pass, departure).sort(
    (a, b) => Number(isHandedOver(b)) - Number(isHandedOver(a)) || (a.metadata.name < b.metadata.name ? -1 : 1),
  );
  for (const move of departure.status.moves) if (move.receipt.current) seeds.set(move.controller.uid, move);
  for (const pod of handedOverFirst) {
    const seed = seedOf(pod);
    seeds.set(seed.controller.uid, seed);
    append(pods, seed.controller.uid, pod);
  }
  return [...seeds].map(([uid, seed]) => ({ seed, pods: pods.get(uid) ?? [] }));
}

/** The most urgent workflow's policy decides for all that share the group. */
function newFront(pass: Pass, group: Group, { policy }: Departure, surges: Map<string, Surge>): Front {
  const profile = profileOf(pass, group, policy, surges.get(group.workload.uid));
  return { profile, present: new Map(), shares: [], leavers: [], choice: chooseMethod(profile, 1, {}), extra: 0 };
}
