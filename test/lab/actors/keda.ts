import type { Lab, Scene } from '../lab.js';
import { type Actor, controllerReference, startActor } from './actor.js';
import { type CustomKind, createCustom, customPath, defineKind } from './crds.js';
import { demandMetric } from './demand.js';
import { type AutoscalerOptions, activeAutoscaler, prepareTarget } from './hpa.js';

export const SCALED_OBJECT: CustomKind = { apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject' };
export const PAUSED = 'autoscaling.keda.sh/paused';
export const PAUSED_REPLICAS = 'autoscaling.keda.sh/paused-replicas';
const MANAGER = 'keda';

export interface Keda extends Actor {
  /** Returns the ScaledObject once its HPA is active. A `min` or `max` that is not given stays absent. */
  scaledObject(name: string, options?: AutoscalerOptions): Promise<any>;
  path(name: string): string;
}

/** Owns an HPA for each ScaledObject and rewrites it at once. It never scales to zero. */
export async function startKeda(lab: Lab, scene: Scene): Promise<Keda> {
  await defineKind(lab, SCALED_OBJECT);
  const path = (name?: string) => customPath(SCALED_OBJECT, scene.namespace, name);
  const pass = async () => {
    for (const scaled of await lab.api.list(path())) await reconcile(lab, scene, scaled);
  };
  const { stop } = await startActor(lab, pass, { watch: [path(), scene.path('HorizontalPodAutoscaler')] });
  const scaledObject = async (name: string, options: AutoscalerOptions = {}) => {
    const scaleTargetRef = await prepareTarget(lab, scene, name, options);
    const spec = { scaleTargetRef, minReplicaCount: options.min, maxReplicaCount: options.max };
    await createCustom(lab, SCALED_OBJECT, scene.namespace, { metadata: { name }, spec });
    await activeAutoscaler(lab, scene, `keda-hpa-${name}`);
    return lab.api.get(path(name));
  };
  return { stop, path, scaledObject };
}

async function reconcile(lab: Lab, scene: Scene, scaled): Promise<void> {
  const { name, annotations = {} } = scaled.metadata;
  const hpaName = `keda-hpa-${name}`;
  const hpaPath = scene.path('HorizontalPodAutoscaler', hpaName);
  if (annotations[PAUSED_REPLICAS] !== undefined || annotations[PAUSED] === 'true') {
    await lab.api.delete(hpaPath);
    return holdPausedCount(lab, scene, scaled);
  }
  await lab.api.patch(`${customPath(SCALED_OBJECT, scene.namespace, name)}/status`, { status: { hpaName } });
  await lab.api.patch(hpaPath, autoscalerOf(scaled, hpaName), { type: 'apply', fieldManager: MANAGER, force: true });
}

async function holdPausedCount(lab: Lab, scene: Scene, { metadata, spec }): Promise<void> {
  const count = metadata.annotations[PAUSED_REPLICAS];
  if (count === undefined) return;
  const scale = `${scene.path(spec.scaleTargetRef.kind, spec.scaleTargetRef.name)}/scale`;
  await lab.api.patch(scale, { spec: { replicas: Number(count) } }, { fieldManager: MANAGER });
}

function autoscalerOf(scaled, name: string): object {
  const { scaleTargetRef, minReplicaCount, maxReplicaCount = 100 } = scaled.spec;
  const labels = { 'app.kubernetes.io/managed-by': 'keda-operator', 'scaledobject.keda.sh/name': scaled.metadata.name };
  const metrics = [demandMetric(scaleTargetRef.name)];
  return {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: {
      name,
      labels,
      annotations: scaled.metadata.annotations,
      ownerReferences: [controllerReference(scaled)],
    },
    spec: { scaleTargetRef, minReplicas: minReplicaCount || 1, maxReplicas: maxReplicaCount, metrics },
  };
}
