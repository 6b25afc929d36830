import type { Inventory } from '../objects/inventory.js';
import { controllerOf, ownersOfField } from '../objects/owners.js';
import type { Autoscaler, ScaledObject } from '../objects/types.js';
import type { Scalable } from './group.js';

export const COUNT_FIELD = ['spec', 'replicas'] as const;

/** KEDA rewrites its HPA, so under KEDA the ScaledObject is what holds the floor. */
export type Scaler =
  | { kind: 'HorizontalPodAutoscaler'; object: Autoscaler; hpa: Autoscaler }
  | { kind: 'ScaledObject'; object: ScaledObject; hpa: Autoscaler | undefined };

const MARKERS: [key: string, writer: string][] = [
  ['serving.knative.dev/revision', 'Knative'],
  ['argocd.argoproj.io/tracking-id', 'Argo CD'],
  ['argocd.argoproj.io/instance', 'Argo CD'],
  ['kustomize.toolkit.fluxcd.io/name', 'Flux'],
  ['helm.toolkit.fluxcd.io/name', 'Flux'],
];

export function scalerOf(inventory: Inventory, kind: string, namespace: string, name: string): Scaler | undefined {
  const [hpa] = inventory.autoscalersOf(namespace, kind, name);
  const scaledObject = inventory
    .all('ScaledObject', namespace)
    .find(({ spec: { scaleTargetRef: target } }) => target.name === name && (target.kind ?? 'Deployment') === kind);
  if (scaledObject) return { kind: 'ScaledObject', object: scaledObject, hpa };
  return hpa && { kind: 'HorizontalPodAutoscaler', object: hpa, hpa };
}

/** Who is known to put the count back. No list is complete, so a raised count is watched as well. */
export function countWriterOf({ object }: Scalable): string | undefined {
  const { labels, annotations } = object.metadata;
  const marked = MARKERS.find(([key]) => (labels?.[key] ?? annotations?.[key]) !== undefined);
  if (marked) return marked[1];
  const operator = controllerOf(object);
  if (operator) return `${operator.kind} ${operator.name}`;
  const owner = ownersOfField(object, COUNT_FIELD).find(
    ({ applies, manager }) => applies || manager.startsWith('argocd'),
  );
  return owner && (owner.applies ? `${owner.manager}, by server-side apply,` : 'Argo CD');
}
