import { clusterIn, type Forecast } from '../capacity/forecast.js';
import { HOME_NAMESPACE, POLICY_NAME } from '../contract/names.js';
import { isTerminating } from '../objects/pods.js';
import type { Node } from '../objects/types.js';
import type { Pass } from '../planner/pass.js';
import { type Profile, userBudgetsOver } from '../planner/profile.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import { nameOf } from '../workloads/group.js';
import { restraintsOn } from '../workloads/restraints.js';
import { checkerFor } from './checks.js';
import { withFreshNodes } from './fresh-nodes.js';
import type { Picture } from './picture.js';
import { type Prospect, prospectsOf } from './prospects.js';
import { type Course, Rehearsal } from './rehearsal.js';
import { changeFor } from './remedies.js';

/** `blocker`: a drain would be stuck, or might be, even with a new node to move to. */
export type Severity = 'blocker' | 'warning';

export interface Finding extends Verdict {
  severity: Severity;
  kind: string;
  subject: string;
  /** The nodes whose drain it would meet. Empty: it is about the workload as a whole. */
  nodes: string[];
  change?: string;
}

interface Sighting {
  profile: Profile;
  reason: Verdict;
  severity: Severity;
  node?: string;
}

/** What would come of draining each of the nodes alone, and what else weakens their workloads. */
export function audit(picture: Picture, nodes: readonly Node[]): Finding[] {
  const rehearsal = new Rehearsal(picture, nodes);
  const courses = rehearsal.oneByOne();
  const check = checkerFor(picture.inventory.all('Node'));
  const sightings = [
    ...drainsOf(picture, courses),
    ...[...courses.values()].flat().flatMap((course) => restraintsIn(rehearsal.pass, course)),
    ...rehearsal.profiles.flatMap((profile) =>
      check(profile).map((reason): Sighting => ({ profile, reason, severity: 'warning' })),
    ),
  ];
  return [...policyFindings(picture), ...merged(sightings)];
}

function drainsOf({ forecast, inventory }: Picture, courses: Map<string, Course[]>): Sighting[] {
  let roomier: Forecast | undefined;
  const isStuck = ({ outcome }: Prospect): boolean => outcome === 'blocked' || outcome === 'unknown';
  const stuckEvenSo = (node: string, its: Course[]): Map<Course, Prospect> => {
    roomier ??= withFreshNodes(clusterIn(inventory));
    const prospects = prospectsOf(its, roomier.trial.bind(roomier, [node]));
    return new Map(prospects.filter(isStuck).map((prospect) => [prospect.course, prospect]));
  };
  return [...courses].flatMap(([node, its]) => {
    const prospects = prospectsOf(its, () => forecast.trial([node])).filter(({ outcome }) => outcome !== 'moves');
    const lasting = prospects.some(isStuck) ? stuckEvenSo(node, its) : undefined;
    return prospects
      .filter(({ reason }) => reason.code !== 'load-balancer-held')
      .flatMap(({ course, reason }) => {
        const { profile, choice } = course;
        const stuck = lasting?.get(course);
        const isBlocker = stuck !== undefined && stuck.reason.code !== 'load-balancer-held';
        // The first reason counts the nodes that are really there.
        const told = isBlocker && stuck.reason.code !== reason.code ? stuck.reason : reason;
        const sighting: Sighting = { profile, node, reason: told, severity: isBlocker ? 'blocker' : 'warning' };
        const hidesGap = profile.owner.set && profile.forbidden && told.code !== choice.why.code;
        return hidesGap ? [sighting, { profile, node, reason: choice.why, severity: 'warning' }] : [sighting];
      });
  });
}

/** The planner stops at a pod's first restraint. */
function restraintsIn(pass: Pass, { profile, legs }: Course): Sighting[] {
  return legs
    .filter(({ pod, outcome }) => outcome === 'blocked' && !isTerminating(pod))
    .flatMap(({ pod }) =>
      restraintsOn({
        pod,
        group: profile,
        budgets: userBudgetsOver(pass, pod),
        jobsUntil: 0,
        force: false,
        now: pass.now,
      })
        .filter(({ until }) => until === undefined)
        .map(({ verdict: reason }): Sighting => ({ profile, reason, severity: 'blocker', node: pod.spec.nodeName })),
    );
}

function policyFindings({ policyError }: Picture): Finding[] {
  if (!policyError) return [];
  const subject = `${HOME_NAMESPACE}/${POLICY_NAME}`;
  return [{ ...verdict('policy-invalid', policyError), severity: 'blocker', kind: 'ConfigMap', subject, nodes: [] }];
}

/** One finding for each workload and code, however many nodes show it. */
function merged(sightings: Sighting[]): Finding[] {
  const findings = new Map<string, { first: Sighting; nodes: Set<string> }>();
  for (const sighting of sightings) {
    const { profile, reason, severity, node } = sighting;
    const key = [
      reason.code,
      profile.workload.uid,
      profile.role,
      reason.code === 'bad-annotation' && reason.message,
    ].join();
    const known = findings.get(key) ?? { first: sighting, nodes: new Set() };
    if (severity === 'blocker' && known.first.severity === 'warning') known.first = sighting;
    if (node) known.nodes.add(node);
    findings.set(key, known);
  }
  return [...findings.values()].map(({ first: { profile, reason, severity }, nodes }) => ({
    ...reason,
    severity,
    kind: profile.workload.kind,
    subject: nameOf(profile),
    nodes: [...nodes].sort(),
    change: changeFor(reason, profile),
  }));
}
