import * as z from 'zod/mini';
import { decode, time, version } from '../workflows/stored.js';

/** Every field that presurge may raise, by kind. An undo is one of these and a number, never a raw patch. */
export const KNOB_PATHS = {
  Deployment: { replicas: ['spec', 'replicas'] },
  ReplicaSet: { replicas: ['spec', 'replicas'] },
  StatefulSet: { replicas: ['spec', 'replicas'] },
  Rollout: { replicas: ['spec', 'replicas'], minPods: ['spec', 'strategy', 'canary', 'minPodsPerReplicaSet'] },
  HorizontalPodAutoscaler: { floor: ['spec', 'minReplicas'], ceiling: ['spec', 'maxReplicas'] },
  ScaledObject: { floor: ['spec', 'minReplicaCount'], ceiling: ['spec', 'maxReplicaCount'] },
} as const;

export type TunableKind = keyof typeof KNOB_PATHS;
export const TUNABLE_KINDS = Object.keys(KNOB_PATHS) as [TunableKind, ...TunableKind[]];

const targetSchema = z.object({ kind: z.enum(TUNABLE_KINDS), name: z.string(), uid: z.string() });

const knobSchema = z
  .object({
    target: targetSchema,
    field: z.enum(['replicas', 'minPods', 'floor', 'ceiling']),
    /** Null: the field was absent, which is not the same as 0. */
    baseline: z.nullable(z.int().check(z.nonnegative())),
    /** The highest value that was asked for and may still stand. */
    peak: z.int(),
    /** The target's generation before the first write. While it stands, that write has not happened. */
    generation: z.optional(z.number()),
  })
  .check(
    z.refine(({ target, field }) => field in KNOB_PATHS[target.kind]),
    // No surge starts from zero, so such an entry could only be a way to have an administrator stop a workload.
    z.refine(({ field, baseline }) => baseline !== 0 || field === 'floor' || field === 'minPods'),
  );

/** What was raised for one workload, whichever workflows need it. Written first and deleted last. */
const surgeSchema = z.object({
  version,
  namespace: z.string(),
  workload: targetSchema,
  since: time,
  knobs: z.array(knobSchema),
});

export type Surge = z.infer<typeof surgeSchema>;
export type Knob = z.infer<typeof knobSchema>;
export type Field = Knob['field'];

export function decodeSurge(text: string): Surge {
  return decode(surgeSchema, 'surge record', text);
}

export function pathOfKnob(kind: TunableKind, field: Field): readonly string[] {
  const paths: Partial<Record<Field, readonly string[]>> = KNOB_PATHS[kind];
  const path = paths[field];
  if (!path) throw new Error(`A ${kind} has no ${field}`);
  return path;
}
