/** The planner's first pass over drains that nobody has asked for. Its actions are thrown away. */
import { remember } from '../capacity/memo.js';
import { isReady, isTerminating } from '../objects/pods.js';
import type { Node, Pod } from '../objects/types.js';
import { admitExempt } from '../planner/brakes.js';
import { settleDemand, shortfallOf } from '../planner/demand.js';
import { type Departure, departureOf, isUrgent } from '../planner/departure.js';
import { settleFates } from '../planner/fates.js';
import type { Front } from '../planner/front.js';
import { gather } from '../planner/gather.js';
import type { Choice } from '../planner/method.js';
import { Pass } from '../planner/pass.js';
import { type Profile, waveOf } from '../planner/profile.js';
import { addShares } from '../planner/shares.js';
import { NO_MEMORY } from '../planner/snapshot.js';
import { type Verdict, verdict } from '../reasons/verdict.js';
import type { Workflow } from '../workflows/record.js';
import { withNotice } from '../workflows/upkeep.js';
import { DO_NOT_DISRUPT, SAFE_TO_EVICT } from '../workloads/restraints.js';
import { type Leg, legsOf } from './legs.js';
import type { Picture } from './picture.js';

/** The flags of `drain`. Times are durations. */
export interface Terms {
  deadline?: number;
  timeout?: number;
  force?: boolean;
}

/** What the planner means to do with one group's leaving pods, before anything is known of room for them. */
export interface Course {
  profile: Profile;
  choice: Choice;
  legs: Leg[];
  isUrgent: boolean;
  /** Replacements that are started at a time, and how many of them have to serve before a pod can go. */
  wave: number;
  neededAtOnce: number;
  /** Whether a pod would be evicted without a replacement once the surge had been given up for this reason. */
  fallsBack(reason: Verdict): boolean;
}

export class Rehearsal {
  readonly pass: Pass;
  private readonly fronts: Front[];

  constructor(picture: Picture, nodes: readonly Node[], terms: Terms = {}) {
    const { now, inventory, surges, forecast } = picture;
    // Observe mode and the brakes say when a drain runs, not how it goes.
    const scope = { ...picture.policy.scope, observeNodes: undefined };
    const policy = { ...picture.policy, mode: 'enforce' as const, scope };
    const workflows = nodes.map((node) => drainOf(node, terms, now));
    this.pass = new Pass({
      ...{ now, inventory, surges, workflows, watchingSince: now, memory: NO_MEMORY },
      policyFor: () => policy,
      forecast: () => forecast,
    });
    const departures = workflows.flatMap((workflow) => departureOf(this.pass, workflow) ?? []);
    admitExempt(this.pass, departures);
    this.fronts = gather(this.pass, departures).fronts;
  }

  get profiles(): Profile[] {
    return this.fronts.map(({ profile }) => profile);
  }

  /** With all the nodes leaving at once. */
  together(): Course[] {
    return this.fronts.map((front) => this.courseOf(front, front.present)).filter(({ legs }) => legs.length > 0);
  }

  /** By node name, with each node leaving alone. */
  oneByOne(): Map<string, Course[]> {
    const courses = new Map<string, Course[]>();
    for (const front of this.fronts) {
      // A pass costs as much as the group has pods, so nodes that hold like pods of it share one.
      const known = new Map<string, Course>();
      for (const [departure, all] of front.present) {
        const pods = all.filter((pod) => !isTerminating(pod));
        if (pods.length === 0) continue;
        const course = remember(known, this.likenessOf(departure, pods), () =>
          this.courseOf(front, new Map([[departure, pods]])),
        );
        remember(courses, departure.workflow.node.name, () => []).push(forPods(course, pods));
      }
    }
    return courses;
  }

  private likenessOf({ isDead }: Departure, pods: Pod[]): string {
    const traitsOf = (pod: Pod): unknown[] => {
      const { annotations = {}, creationTimestamp } = pod.metadata;
      const pin = annotations[DO_NOT_DISRUPT];
      const budgets = this.pass.inventory.budgetsOver(pod).map(({ metadata }) => metadata.name);
      const age = pin && pin !== 'true' && creationTimestamp;
      return [isReady(pod), pod.status?.phase, annotations[SAFE_TO_EVICT], pin, age, budgets];
    };
    return JSON.stringify([isDead, pods.map(traitsOf)]);
  }

  private courseOf(gathered: Front, present: Front['present']): Course {
    const front = this.settled(gathered, present);
    const urgent = [...present.keys()].some(isUrgent);
    const forBudget = front.shares.map(({ move }) => move.budgetExtra ?? 1);
    return {
      profile: gathered.profile,
      choice: front.choice,
      legs: legsOf(this.pass, front),
      isUrgent: urgent,
      wave: waveOf(front.profile, urgent),
      neededAtOnce: Math.max(1 + shortfallOf(front), ...forBudget),
      fallsBack: (reason) =>
        this.settled(gathered, present, reason).leavers.some(({ fate, pod }) => isReady(pod) && fate?.clear === true),
    };
  }

  private settled({ profile, choice }: Front, present: Front['present'], gaveUp?: Verdict): Front {
    const { pass } = this;
    // A settle time only delays.
    const settled = { ...profile, settings: { ...profile.settings, settle: 0 } };
    const front: Front = { profile: settled, present, choice, shares: [], leavers: [], extra: 0 };
    addShares(pass, front, undefined);
    for (const { move, leavers, departure } of front.shares) {
      move.gaveUp = gaveUp;
      for (const leaver of leavers) {
        const { verdict: why, until = Number.POSITIVE_INFINITY } = leaver.restraint ?? {};
        const lapses = why?.code === 'do-not-evict' && until < (leaver.cutOffAt ?? departure.timeoutAt ?? 0);
        if (lapses) leaver.restraint = undefined;
      }
    }
    settleDemand(pass, front, undefined);
    // With no trial, a pod that cannot surge stops just short of the question of room, as if it were the first to go.
    settleFates(pass, front, () => undefined);
    return front;
  }
}

function drainOf(node: Node, { deadline, timeout, force }: Terms, now: number): Workflow {
  const notice = { key: 'manual', trigger: 'manual', response: 'drain', timeout, force } as const;
  return withNotice(undefined, node, { ...notice, deadline: deadline === undefined ? undefined : now + deadline }, now);
}

/** The same course for like pods. */
function forPods(course: Course, pods: Pod[]): Course {
  const legs = course.legs.map((leg, index) => {
    const pod = pods[index] ?? leg.pod;
    const message = leg.reason.message.replaceAll(leg.pod.metadata.name, pod.metadata.name);
    return { ...leg, pod, reason: verdict(leg.reason.code, message) };
  });
  return { ...course, legs };
}
