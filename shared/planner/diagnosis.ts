import { isReady } from '../objects/pods.js';
import type { Pod } from '../objects/types.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { activeMembers, type Front, type Share } from './front.js';
import type { Pass } from './pass.js';
import { dependableAt } from './profile.js';

const IN_THE_WAY = /anti-affinity|topology spread/;
const LACK_OF_ROOM = /Insufficient|Too many pods/;
const USUAL_WAITS = ['ContainerCreating', 'PodInitializing'];

/** Why the front's replacements are not serving yet, in the cluster's own words. Undefined while there is none. */
export function diagnose(pass: Pass, front: Front): Verdict | undefined {
  const { profile, shares } = front;
  const ailing = new Set(shares.flatMap(({ move }) => move.ailing));
  const active = activeMembers(pass, profile);
  const starting = active.filter((pod) => !isReady(pod) && !ailing.has(pod.metadata.uid));
  const trouble = starting.map((pod) => unschedulable(pod) ?? failing(pod)).find(Boolean) ?? notCreated(front);
  if (trouble) return trouble;
  const [first] = starting;
  if (first) return verdict('awaiting-replacement', `${first.metadata.name} is starting.`);
  const settling = active.find((pod) => (dependableAt(profile, pod) ?? 0) > pass.now);
  return settling && verdict('settling', `${settling.metadata.name} is Ready and gets time to take traffic.`);
}

/** A write that keeps failing without being denied, as when an admission webhook is down. */
export function failingWrite(pass: Pass, { profile: { workload }, leavers }: Front): Verdict | undefined {
  const handovers = leavers.map(({ pod }) => pass.refusalOf('hand-over', pod.metadata.uid));
  const refusal = [
    pass.refusalOf('tune', workload.uid),
    pass.refusalOf('record-surge', workload.uid),
    ...handovers,
  ].find(Boolean);
  return refusal && verdict('write-refused', `The surge cannot be written: ${refusal.message}`);
}

/** The reason to record when the time is up. Undefined while the forecast that it needs is unread. */
export function finalDiagnosis(pass: Pass, { front, leavers: [leaver], departure }: Share): Verdict | undefined {
  const found =
    diagnose(pass, front) ??
    failingWrite(pass, front) ??
    verdict('replacement-not-ready', 'Its controller created no replacement.');
  if (found.code === 'awaiting-replacement')
    return verdict('replacement-not-ready', `Not Ready in time: ${found.message}`);
  if (found.code !== 'no-capacity' || !IN_THE_WAY.test(found.message) || !leaver) return found;
  // Some nodes are full and some are barred. The old pod is to blame only if its going makes a place.
  const fit = pass.forecast()?.trial([departure.workflow.node.name]).place(leaver.pod, { overlap: false });
  return fit && (fit.fits === 'yes' ? verdict('old-pod-in-the-way', found.message) : found);
}

function unschedulable({ metadata, status }: Pod): Verdict | undefined {
  const condition = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (!condition) return undefined;
  const reason =
    condition.message?.replace(/ (no new claims to deallocate, )?preemption:.*/s, '') ?? condition.reason ?? '';
  const code = IN_THE_WAY.test(reason) && !LACK_OF_ROOM.test(reason) ? 'old-pod-in-the-way' : 'no-capacity';
  return verdict(code, `${metadata.name} cannot be scheduled: ${reason}`);
}

function failing(pod: Pod): Verdict | undefined {
  const containers = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  const waiting = containers
    .map(({ state }) => state?.waiting)
    .find((each) => each && !USUAL_WAITS.includes(each.reason ?? ''));
  const detail = [waiting?.reason, waiting?.message].filter(Boolean).join(': ');
  return waiting && verdict('replacement-not-ready', `${pod.metadata.name}${placeOf(pod)} does not start: ${detail}`);
}

function notCreated({ profile }: Front): Verdict | undefined {
  const failure = profile.owner.set?.status?.conditions?.find(({ type }) => type === 'ReplicaFailure')?.message;
  if (!failure) return undefined;
  const code = failure.includes('exceeded quota') ? 'old-pod-in-the-way' : 'replacement-not-ready';
  return verdict(code, `The replacement cannot be created: ${failure}`);
}

function placeOf({ spec }: Pod): string {
  return spec.nodeName ? ` on ${spec.nodeName}` : '';
}
