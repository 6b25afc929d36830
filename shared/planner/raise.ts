import { bearsOurManager } from '../objects/owners.js';
import { isReady, isTerminating, ordinalOf } from '../objects/pods.js';
import type { KubeObject, Pod } from '../objects/types.js';
import { findRaise } from '../rollouts/raise.js';
import type { Knobs } from '../rollouts/sizing.js';
import { type KnobState, knobStatesOf, knobValue } from '../surge/knobs.js';
import type { Field, Knob, Surge, TunableKind } from '../surge/record.js';
import { FORMAT_VERSION } from '../workflows/stored.js';
import { scalerOf } from '../workloads/count-owner.js';
import type { Scalable } from '../workloads/group.js';
import { activeMembers, type Front, ownedMembers } from './front.js';
import type { Pass } from './pass.js';
import { baselineOf, type Profile } from './profile.js';
import { awaitsRollout, prepareShrink } from './shrink.js';

interface Goal {
  kind: TunableKind;
  object: KubeObject;
  field: Field;
  value: number | null;
}

export interface Leave {
  /** False while a leaving node is still open to replacements. */
  start: boolean;
  /** False while a workflow is unread, since it may need what would be taken away. */
  lower: boolean;
}

const KEDA_DEFAULT_CEILING = 100;
/** How long to wait for a sign that the controller has seen an eviction. Its watch lags after an API server restart. */
const DIGEST_MS = 45_000;

/**
 * Takes one step toward the count that the workload's fronts need together, or back toward its baseline.
 * Returns whether something has yet to be put back.
 */
export function planRaise(pass: Pass, fronts: Front[], surge: Surge | undefined, leave: Leave): boolean {
  if (surge && fronts.length === 0 && lacksTargets(pass, surge)) return true;
  const states = knobStatesOf(pass.inventory, surge, pass.snapshot.memory.written);
  const raising = fronts.filter(({ choice, extra }) => choice.method === 'replicas' && extra > 0);
  const wanted = states.some(({ hold }) => hold === 'lost') ? [] : goalsFor(raising);
  const next = raising[0] && recordFor(pass, raising[0].profile, wanted);
  if (next && leave.start) pass.act(next.workload.uid, { type: 'record-surge', surge: next });
  if (next || !surge) return false;
  const lane = surge.workload.uid;
  const unmet = states.flatMap((state) => unmetGoal(state, wanted) ?? []);
  const lowers = unmet.some(({ kind, object, field, value }) => (value ?? -1) < (knobValue(kind, object, field) ?? -1));
  const undoes = lowers || wanted.length === 0;
  if (undoes ? !(leave.lower && fronts.every((front) => mayShrink(pass, front))) : !leave.start) return undoes;
  if (lowers && !fronts.every((front) => !awaitsRollout(pass, front) && prepareShrink(pass, front))) return true;
  // An autoscaler undoes any count outside its bounds, so the bounds move first, in both directions.
  const first = unmet.find(({ object }) => object.metadata.uid !== lane) ?? unmet[0];
  if (!first) {
    if (wanted.length === 0) close(pass, surge, states);
    else lowerPeak(pass, surge, wanted);
  } else if (first.object.metadata.uid !== lane || isFloorInForce(pass, surge)) {
    const values = unmet.filter(({ object }) => object === first.object).map(({ field, value }) => [field, value]);
    pass.act(lane, { type: 'tune', kind: first.kind, object: first.object, values: Object.fromEntries(values) });
  }
  return undoes;
}

function lacksTargets(pass: Pass, { namespace, workload, knobs }: Surge): boolean {
  const scalers = knobs.some(({ field }) => field === 'floor')
    ? (['HorizontalPodAutoscaler', 'ScaledObject'] as const)
    : [];
  return pass.lacks(
    { kind: workload.kind, namespace, name: workload.name },
    ...scalers.map((kind) => ({ kind, namespace })),
  );
}

function goalsFor(raising: Front[]): Goal[] {
  const profile = raising[0]?.profile;
  if (!profile?.owner.set) return [];
  const { owner, scaler, knobs } = profile;
  const baseline = baselineOf(owner, knobs);
  const raised = knobsFor(owner, baseline, raising) ?? knobsFor(owner, baseline, raising.slice(0, 1)) ?? baseline;
  const on = ({ kind, object }: { kind: TunableKind; object: KubeObject }, field: Field, value: number): Goal => ({
    kind,
    object,
    field,
    value,
  });
  const goals = raised.minPods && raised.minPods !== baseline.minPods ? [on(owner, 'minPods', raised.minPods)] : [];
  if (raised.replicas === baseline.replicas) return goals;
  goals.push(on(owner, 'replicas', raised.replicas));
  if (!scaler) return goals;
  const recorded = knobs.find(({ knob }) => knob.field === 'ceiling')?.knob;
  const ceiling =
    (recorded ? recorded.baseline : knobValue(scaler.kind, scaler.object, 'ceiling')) ?? KEDA_DEFAULT_CEILING;
  goals.push(on(scaler, 'floor', raised.replicas));
  if (raised.replicas > ceiling) goals.push(on(scaler, 'ceiling', raised.replicas));
  return goals;
}

function knobsFor(owner: Scalable, baseline: Knobs, raising: Front[]): Knobs | undefined {
  if (owner.kind !== 'Rollout') return { replicas: baseline.replicas + (raising[0]?.extra ?? 0) };
  const sets = raising.flatMap(({ profile }) => (profile.owner.kind === 'Rollout' ? profile.owner.set : []));
  const extra = new Map(raising.map((front) => [front.profile.controller.uid, front.extra]));
  const raise = findRaise(owner.object, sets, baseline, extra);
  return 'knobs' in raise ? raise.knobs : undefined;
}

/** The record that has to be stored before these goals are written. Undefined if the present one covers them. */
function recordFor(pass: Pass, { surge, owner, namespace }: Profile, goals: Goal[]): Surge | undefined {
  const knobs = new Map(surge?.knobs.map((knob) => [knob.field, knob]));
  const uncovered = goals.filter(({ field, value }) => (value ?? 0) > (knobs.get(field)?.peak ?? -1));
  if (uncovered.length === 0 || !owner.set) return undefined;
  for (const goal of uncovered)
    knobs.set(goal.field, { ...(knobs.get(goal.field) ?? newKnob(goal)), peak: goal.value ?? 0 });
  const { name, uid } = owner.object.metadata;
  const workload = { kind: owner.kind, name, uid };
  return { version: FORMAT_VERSION, namespace, workload, since: surge?.since ?? pass.now, knobs: [...knobs.values()] };
}

function newKnob({ kind, object, field }: Goal): Omit<Knob, 'peak'> {
  const { name, uid, generation } = object.metadata;
  return { target: { kind, name, uid }, field, baseline: knobValue(kind, object, field), generation };
}

function unmetGoal({ knob, object, value, hold }: KnobState, wanted: Goal[]): Goal | undefined {
  if (!object || hold === 'lost') return undefined;
  const goal = wanted.find(({ field }) => field === knob.field);
  if (goal) return goal.value === value ? undefined : { ...goal, object };
  // An autoscaler may have gone below the baseline by itself.
  const isRaised = value !== null && value > (knob.baseline ?? -1);
  return isRaised ? { kind: knob.target.kind, object, field: knob.field, value: knob.baseline } : undefined;
}

/** KEDA passes its floor on to its HPA a moment later, and until then the HPA would undo the count. */
function isFloorInForce(pass: Pass, { namespace, workload, knobs }: Surge): boolean {
  if (!knobs.some(({ field }) => field === 'floor')) return true;
  const scaler = scalerOf(pass.inventory, workload.kind, namespace, workload.name);
  if (scaler?.kind !== 'ScaledObject' || !scaler.hpa) return true;
  return (scaler.hpa.spec.minReplicas ?? 1) === Math.max(1, scaler.object.spec.minReplicaCount ?? 0);
}

/** Once a lower count stands, an autoscaler that goes above it is following its load, and must not be undone. */
function lowerPeak(pass: Pass, surge: Surge, wanted: Goal[]): void {
  const count = wanted.find(({ field }) => field === 'replicas')?.value ?? Number.POSITIVE_INFINITY;
  const isAbove = ({ field, peak }: Knob): boolean => field === 'replicas' && peak > count;
  if (!wanted.some(({ field }) => field === 'floor') || !surge.knobs.some(isAbove)) return;
  const knobs = surge.knobs.map((knob) => (isAbove(knob) ? { ...knob, peak: count } : knob));
  pass.act(surge.workload.uid, { type: 'record-surge', surge: { ...surge, knobs } });
}

/** Ownership left behind would make a later server-side apply of another value conflict. */
function close(pass: Pass, surge: Surge, states: KnobState[]): void {
  const owned = states.find(
    ({ object }) => object && bearsOurManager(object) && !pass.denialOf('disown', object.metadata.uid),
  );
  const lane = surge.workload.uid;
  if (owned?.object) pass.act(lane, { type: 'disown', kind: owned.knob.target.kind, object: owned.object });
  else {
    const unconfirmed = states
      .filter(({ object, hold }) => !object || hold === 'pending')
      .map(({ knob }) => knob.target);
    pass.act(lane, { type: 'forget-surge', surge, unconfirmed });
  }
}

/** A controller that meets the lower count before the eviction removes the new pod instead of the needless one. */
function mayShrink(pass: Pass, front: Front): boolean {
  const { profile, shares } = front;
  // These go without waiting for their replacements, which are still starting and would be the first to be removed.
  if (front.leavers.some(({ fate, wanted, pod }) => fate?.clear && !wanted && !isTerminating(pod))) return false;
  if (profile.members.some((pod) => pass.isStopping(pod) && !isTerminating(pod))) return false;
  if (profile.owner.kind === 'StatefulSet') return areOrdinalsBack(pass, front);
  const { set } = profile.owner;
  // The sign is that it has replaced the pod, or failed to.
  const isRefilled = ownedMembers(pass, profile).length >= (set?.spec.replicas ?? 0);
  if (profile.raisedBy === 0 || isRefilled || set?.status?.conditions?.some(({ type }) => type === 'ReplicaFailure'))
    return true;
  return shares.every(({ move }) => pass.reached(Math.max(move.progress[0], move.withdrawingSince ?? 0) + DIGEST_MS));
}

/** A StatefulSet drops its highest ordinal whatever its state, so the evicted one has to serve again first. */
function areOrdinalsBack(pass: Pass, { profile, shares }: Front): boolean {
  if (profile.owner.kind !== 'StatefulSet' || shares.every(({ departure }) => departure.mode !== 'moving')) return true;
  const end = (profile.owner.set.spec.ordinals?.start ?? 0) + profile.count;
  const ailing = new Set(shares.flatMap(({ move }) => move.ailing));
  const isBack = (pod: Pod): boolean => ordinalOf(pod) < end && (isReady(pod) || ailing.has(pod.metadata.uid));
  return activeMembers(pass, profile).filter(isBack).length >= profile.count;
}
