/** The request behind each of the planner's writes to a user's objects. */
import { FIELD_MANAGER, GUARD_LABEL, HANDOVER_MARK } from '../contract/names.js';
import type { Kind } from '../objects/kinds.js';
import { controllerOf, ownersOfField } from '../objects/owners.js';
import { formerOwnerOf } from '../objects/pods.js';
import type { KubeObject, OwnerReference, Pod } from '../objects/types.js';
import type { Write } from '../planner/actions.js';
import { patchForMarks } from '../planner/marks.js';
import { type Field, pathOfKnob } from '../surge/record.js';
import { COUNT_FIELD } from '../workloads/count-owner.js';
import { type Kube, pathOf } from './client.js';

export type ObjectWrite = Exclude<Write, { surge: unknown }>;

/** What the API server gave back: the object as it now is, or only the version that it has reached. */
export type Written = { kind: Kind; object: KubeObject; partial?: true } | undefined;

/** The API server itself retries an eviction that collides on its budget, half a second at a time. */
const EVICTION_TIMEOUT_MS = 7_000;

/** Every patch carries the resourceVersion that it was planned from, so a stale plan changes nothing. */
export async function perform(kube: Kube, write: ObjectWrite, signal?: AbortSignal): Promise<Written> {
  const patch = async (kind: Kind, { metadata }: KubeObject, body: object): Promise<Written> => ({
    kind,
    object: await kube.patch(kind, metadata, body),
  });
  switch (write.type) {
    case 'mark-node':
      return patch('Node', write.object, patchForMarks(write.object, write.marks) ?? {});
    case 'hand-over': {
      const from = controllerOf(write.object);
      return patch(
        'Pod',
        write.object,
        withController(write.object, { ...write.to, controller: true }, `${from?.name}/${from?.uid}`),
      );
    }
    case 'hand-back':
      return patch('Pod', write.object, withController(write.object, formerOwnerOf(write.object), null));
    case 'tune':
      return tune(kube, write);
    case 'disown':
      return patch(write.kind, write.object, withoutOurManager(write.object));
    case 'set-guard':
      return setGuard(kube, write);
    case 'evict':
      return evict(kube, write, signal);
    case 'delete':
      await kube.delete('Pod', write.object, { gracePeriodSeconds: write.graceSeconds });
      return undefined;
    case 'lift-guard':
      await kube.delete('PodDisruptionBudget', write.object);
      return undefined;
  }
}

function withController({ metadata }: Pod, controller: OwnerReference | undefined, mark: string | null): object {
  const ownerReferences = metadata.ownerReferences?.map((owner) => (owner.controller ? (controller ?? owner) : owner));
  return {
    metadata: { resourceVersion: metadata.resourceVersion, ownerReferences, annotations: { [HANDOVER_MARK]: mark } },
  };
}

async function tune(kube: Kube, { kind, object, values }: Extract<Write, { type: 'tune' }>): Promise<Written> {
  const body: Record<string, unknown> = { metadata: { resourceVersion: object.metadata.resourceVersion } };
  for (const [field, value] of Object.entries(values)) setAt(body, pathOfKnob(kind, field as Field), value);
  // A write through /scale to a count that nobody owns, as after an earlier surge, would not make it ours.
  // A Rollout's floor is not on its /scale at all.
  const scales = kind !== 'Rollout' && values.replicas !== undefined && ownersOfField(object, COUNT_FIELD).length > 0;
  if (!scales) return { kind, object: await kube.patch(kind, object.metadata, body) };
  return { kind, object: await kube.patch(kind, object.metadata, body, 'scale'), partial: true };
}

function setAt(root: Record<string, unknown>, [key = '', ...rest]: readonly string[], value: unknown): void {
  root[key] = rest.length === 0 ? value : (root[key] ?? {});
  if (rest.length > 0) setAt(root[key] as Record<string, unknown>, rest, value);
}

/** Tests stand in for the resourceVersion, which every change of status would outdate. */
function withoutOurManager({ metadata: { managedFields = [], generation, uid } }: KubeObject): object[] {
  const ours = managedFields.flatMap(({ manager }, index) => (manager === FIELD_MANAGER ? index : [])).reverse();
  return [
    { op: 'test', path: '/metadata/uid', value: uid },
    ...(generation === undefined ? [] : [{ op: 'test', path: '/metadata/generation', value: generation }]),
    ...ours.flatMap((index) => [
      { op: 'test', path: `/metadata/managedFields/${index}/manager`, value: FIELD_MANAGER },
      // An empty list would be read as "leave as it is". A list of one empty entry clears it.
      managedFields.length === ours.length && index === 0
        ? { op: 'replace', path: '/metadata/managedFields/0', value: {} }
        : { op: 'remove', path: `/metadata/managedFields/${index}` },
    ]),
  ];
}

async function setGuard(kube: Kube, { guard, object }: Extract<Write, { type: 'set-guard' }>): Promise<Written> {
  const kind = 'PodDisruptionBudget';
  const { namespace, name, owner, selector, minAvailable } = guard;
  if (object) return { kind, object: await kube.patch(kind, object.metadata, { spec: { minAvailable } }) };
  const metadata = { name, labels: { [GUARD_LABEL]: 'true' }, ownerReferences: [owner] };
  const spec = { selector, minAvailable, unhealthyPodEvictionPolicy: 'AlwaysAllow' };
  return { kind, object: await kube.create(kind, namespace, { metadata, spec }) };
}

async function evict(kube: Kube, write: Extract<Write, { type: 'evict' }>, signal?: AbortSignal): Promise<undefined> {
  const { metadata } = write.object;
  const { namespace, name, uid } = metadata;
  const deleteOptions = { preconditions: { uid }, gracePeriodSeconds: write.graceSeconds };
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
  await kube.json({
    method: 'POST',
    path: `${pathOf('Pod', metadata)}/eviction`,
    body,
    timeoutMs: EVICTION_TIMEOUT_MS,
    signal,
  });
  return undefined;
}
