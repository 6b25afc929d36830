import type { Node } from '../objects/types.js';
import { standstillsOf } from '../policy/brakes.js';
import { isObserved } from '../policy/scope.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import type { Picture } from './picture.js';

/** What would keep a drain of these nodes from starting at all. Only observe mode holds one with a deadline. */
export function holdsOn(picture: Picture, nodes: readonly Node[], isUrgent: boolean): Verdict[] {
  const { policy, clusterPolicy } = picture;
  const observed = nodes.filter((node) => isObserved(node, policy, clusterPolicy));
  const names = observed.map(({ metadata }) => metadata.name).join(', ');
  const holds = observed.length > 0 ? [verdict('observed', `In observe mode a drain changes nothing: ${names}.`)] : [];
  return isUrgent ? holds : [...holds, ...standstillsOf(picture)];
}
