/** Asks the scheduler's forecast for each replacement, and derives what the run does when there is no place. */
import type { Fit, Trial } from '../capacity/forecast.js';
import type { Pod } from '../objects/types.js';
import { toleratesCordon } from '../planner/front.js';
import { verdict } from '../reasons/verdict.js';
import { type Judgement, type Leg, worstOf } from './legs.js';
import type { Course } from './rehearsal.js';

type Misfit = Extract<Fit, { fits: 'no' }>;

const BY_OTHER_PODS = /anti-affinity|spread over/;

/** Books the course's replacements in `trial`. `fresh` gives a trial like it in which nothing of this drain is booked. */
export function place(course: Course, trial: Trial, fresh: () => Trial): Judgement | undefined {
  return worstOf(course.legs.map((leg) => placeLeg(course, leg, trial, fresh)));
}

function placeLeg(course: Course, leg: Leg, trial: Trial, fresh: () => Trial): Judgement {
  const { pod, place } = leg;
  if (!place || leg.outcome === 'blocked') return leg;
  const overlap = place === 'beside';
  const fit = (overlap ? lackOfExtras(course, pod, fresh) : undefined) ?? trial.place(pod, { overlap });
  if (fit.fits !== 'no') trial.remove(pod);
  if (place === 'regardless') return leg;
  if (fit.fits === 'no') return withoutPlace(course, leg, fit, trial);
  if (fit.fits === 'unknown') {
    // The planner evicts a pod that cannot surge unless it is sure that there is no place.
    const reason = verdict('cannot-tell', overlap ? fit.detail : `It is evicted first. ${fit.detail}`);
    return { outcome: 'unknown', reason };
  }
  if (!toleratesCordon(pod)) return leg;
  if (fit.node === pod.spec.nodeName) {
    return stuck(course, verdict('tolerates-cordon', `${pod.metadata.name} would come back to the same node.`));
  }
  if (fresh().place(boundToItsNode(pod), { overlap }).fits === 'no') return leg;
  const message = `${pod.metadata.name} tolerates the cordon, so its replacement may come to the same node.`;
  return { outcome: 'unknown', reason: verdict('tolerates-cordon', message) };
}

/** A budget or `minPods` can ask for several extra pods before the first eviction. */
function lackOfExtras({ neededAtOnce }: Course, pod: Pod, fresh: () => Trial): Fit | undefined {
  if (neededAtOnce < 2) return undefined;
  const trial = fresh();
  return Array.from({ length: neededAtOnce }, () => trial.place(pod, { overlap: true })).find(
    ({ fits }) => fits !== 'yes',
  );
}

function withoutPlace(course: Course, { pod, place }: Leg, fit: Misfit, trial: Trial): Judgement {
  if (place !== 'beside' || !blamesOldPod(fit)) return stuck(course, verdict('no-capacity', fit.detail));
  const reason = verdict('old-pod-in-the-way', fit.detail);
  if (course.isUrgent || !course.fallsBack(reason)) return stuck(course, reason);
  const isPlaced = trial.place(pod, { overlap: false }).fits !== 'no';
  const sequel = `After the surge timeout the old pod goes first${isPlaced ? '' : ', and its replacement stays Pending'}.`;
  const told = verdict(reason.code, `${fit.detail} ${sequel}`);
  // The next pod is evicted only once the workload is whole again.
  return { outcome: isPlaced || course.legs.length === 1 ? 'gap' : 'blocked', reason: told };
}

/** The run judges by the words of the scheduler or the quota, and those do not say which pod is in the way. */
function blamesOldPod({ cause, detail }: Misfit): boolean {
  return cause === 'placement' ? BY_OTHER_PODS.test(detail) : cause !== 'capacity';
}

function stuck({ isUrgent }: Course, reason: Judgement['reason']): Judgement {
  return isUrgent ? { outcome: 'gap', reason, atCutOff: true } : { outcome: 'blocked', reason };
}

function boundToItsNode(pod: Pod): Pod {
  const matchFields = [{ key: 'metadata.name', operator: 'In', values: [pod.spec.nodeName ?? ''] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields }] } };
  return { ...pod, spec: { ...pod.spec, affinity: { ...pod.spec.affinity, nodeAffinity } } };
}
