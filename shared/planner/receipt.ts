import { isReady, isTerminating } from '../objects/pods.js';
import type { Pod } from '../objects/types.js';
import { totalsAt } from '../reports/totals.js';
import type { Move, PodLife, Receipt, Sample } from '../workflows/record.js';
import { podsOnDeadNodes, type Share } from './front.js';
import type { Pass } from './pass.js';
import { availableAt } from './profile.js';

/** For each pod that is moved, so that a record grows with its node and no faster. */
const SAMPLES_PER_POD = 8;
const LIVES_PER_POD = 4;

/** The pods that a timeline was last made from. In a storm most groups are the same from one pass to the next. */
const lastSeen = new WeakMap<PodLife[], Pod[]>();

export function emptyReceipt(count: number): Receipt {
  return { lowest: count, belowMs: 0, extraPodMs: 0, stepMs: {}, samples: [], pods: [] };
}

/** Brings the receipt up to what the group looks like now. It changes only when the group does. */
export function observe(pass: Pass, share: Share, move: Move): Receipt {
  const { front } = share;
  const { profile } = front;
  const dead = podsOnDeadNodes(front);
  const running = profile.members.filter((pod) => !isTerminating(pod));
  const serving = running.filter((pod) => !dead.has(pod) && pass.reached(availableAt(profile, pod))).length;
  const receipt = withSample(
    move.receipt,
    [pass.now, serving, running.length, move.count],
    roomFor(move, SAMPLES_PER_POD),
  );
  const seen = lastSeen.get(receipt.pods);
  if (seen?.length === profile.members.length && seen.every((pod, index) => pod === profile.members[index]))
    return receipt;
  const next = withLives(pass, share, move, receipt);
  lastSeen.set(next.pods, profile.members);
  return next;
}

/** Stops counting. The counts are sampled once more, and that repeat tells a report when the looking stopped. */
export function closed(receipt: Receipt, now: number): Receipt {
  if (!receipt.current) return receipt;
  const [, ...counts] = receipt.current;
  const samples = appended(receipt.samples, [now, ...counts], receipt.truncated ?? false);
  return { ...receipt, ...totalsAt(receipt, now), samples, current: undefined };
}

function roomFor(move: Move, perPod: number): number {
  return perPod * (Math.min(move.pods, 250) + 1);
}

function withSample(receipt: Receipt, sample: Sample, room: number): Receipt {
  const [now, ...counts] = sample;
  if (receipt.current && counts.every((value, index) => value === receipt.current?.[index + 1])) return receipt;
  const isFull = receipt.truncated || receipt.samples.length >= room;
  return {
    ...receipt,
    ...totalsAt(receipt, now),
    lowest: Math.min(receipt.samples.length > 0 ? receipt.lowest : sample[3], sample[1]),
    samples: appended(receipt.samples, sample, isFull),
    current: sample,
    truncated: isFull || undefined,
  };
}

/** The last place always holds the latest sample, so that a timeline ends truly. */
function appended(samples: Sample[], sample: Sample, isFull: boolean): Sample[] {
  return [...(isFull && samples.length > 1 ? samples.slice(0, -1) : samples), sample];
}

function withLives(pass: Pass, { leavers, front }: Share, move: Move, receipt: Receipt): Receipt {
  const members = new Map(front.profile.members.map((pod) => [pod.metadata.uid, pod]));
  const lives = receipt.pods.map((life) => {
    const pod = members.get(life.uid);
    members.delete(life.uid);
    return pod ? aged(life, pod, pass.now) : { ...life, goneAt: life.goneAt ?? pass.now };
  });
  const old = new Set(leavers.map(({ pod }) => pod));
  const isNew = (pod: Pod): boolean => !isReady(pod) && !isTerminating(pod) && !move.ailing.includes(pod.metadata.uid);
  const unseen = [...members.values()];
  const added = [...unseen.filter((pod) => old.has(pod)), ...unseen.filter((pod) => !old.has(pod) && isNew(pod))];
  const room = Math.max(0, roomFor(move, LIVES_PER_POD) - lives.length);
  for (const pod of added.slice(0, room)) {
    const { name, uid } = pod.metadata;
    lives.push(aged({ name, uid, old: old.has(pod), createdAt: old.has(pod) ? undefined : pass.now }, pod, pass.now));
  }
  return { ...receipt, pods: lives, truncated: receipt.truncated || added.length > room || undefined };
}

function aged(life: PodLife, pod: Pod, now: number): PodLife {
  return {
    ...life,
    node: pod.spec.nodeName,
    readyAt: life.readyAt ?? (isReady(pod) ? now : undefined),
    stoppingAt: life.stoppingAt ?? (isTerminating(pod) ? now : undefined),
  };
}
