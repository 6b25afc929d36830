import type { Trial } from '../capacity/forecast.js';
import { requestsOf } from '../capacity/resources.js';
import { resolveAmount } from '../objects/amounts.js';
import type { Node } from '../objects/types.js';
import { verdict } from '../reasons/verdict.js';
import { type Judgement, worstOf } from './legs.js';
import type { Picture } from './picture.js';
import { place } from './placement.js';
import { type Course, Rehearsal, type Terms } from './rehearsal.js';

/** What a drain would do with one group. */
export interface Prospect extends Judgement {
  course: Course;
}

/** The forecast for `presurge drain` of these nodes. */
export function forecastDrain(picture: Picture, nodes: readonly Node[], terms?: Terms): Prospect[] {
  const names = nodes.map(({ metadata }) => metadata.name);
  return prospectsOf(new Rehearsal(picture, nodes, terms).together(), () => picture.forecast.trial(names));
}

/** Replacements race for room. So they are placed largest first and smallest first, and only what both say is sure. */
export function prospectsOf(courses: Course[], fresh: () => Trial): Prospect[] {
  const sizes = new Map(courses.map((course) => [course, sizeOf(course)]));
  const largestFirst = courses.toSorted((a, b) => (sizes.get(b) ?? 0) - (sizes.get(a) ?? 0));
  const [one, other] = [largestFirst, largestFirst.toReversed()].map((order) => {
    const trial = fresh();
    return new Map(order.map((course) => [course, place(course, trial, fresh)]));
  });
  const prospects = courses.flatMap((course) => {
    const [a, b] = [one?.get(course), other?.get(course)];
    return a && b ? { ...agreed(a, b), course } : [];
  });
  return withLoadBalancerHold(prospects);
}

/** The rounds in which the pods go. */
export function wavesOf({ legs, wave, choice, profile }: Course): number {
  const down = Math.max(1, resolveAmount(profile.settings.maxUnavailable, profile.count, 'up'));
  if (choice.why.code === 'not-replaced') return 1;
  return Math.max(1, Math.ceil(legs.length / (choice.method === 'evict' ? down : wave)));
}

function agreed(a: Judgement, b: Judgement): Judgement {
  const { outcome, reason, atCutOff } = worstOf([a, b]) ?? a;
  if (a.outcome === b.outcome || outcome === 'unknown') return { outcome, reason, atCutOff };
  const message = `It has a place only if it is scheduled ahead of other replacements. After them: ${reason.message}`;
  return { outcome: 'unknown', reason: verdict('room-contested', message) };
}

function sizeOf({ legs: [leg] }: Course): number {
  const requests = leg && requestsOf(leg.pod);
  // Machines have about 4 GiB for each core.
  return (requests?.get('cpu') ?? 0) / 1000 + (requests?.get('memory') ?? 0) / 2 ** 32;
}

/** A node leaves its instance-target load balancers only when every pod that they reach can go. */
function withLoadBalancerHold(prospects: Prospect[]): Prospect[] {
  const nodesOf = ({ course }: Prospect): (string | undefined)[] =>
    course.profile.targetTypes.has('instance') && !course.isUrgent
      ? course.legs.map(({ pod }) => pod.spec.nodeName)
      : [];
  const held = new Set(prospects.filter(({ outcome }) => outcome === 'blocked').flatMap(nodesOf));
  return prospects.map((prospect) =>
    prospect.outcome !== 'blocked' && nodesOf(prospect).some((node) => held.has(node))
      ? { course: prospect.course, outcome: 'blocked', reason: verdict('load-balancer-held') }
      : prospect,
  );
}
