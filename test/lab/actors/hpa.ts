import type { Lab, Scene } from '../lab.js';
import { apiVersionOf, type Kind } from '../paths.js';
import { conditionOf } from '../pods.js';
import { until } from '../until.js';
import { demandMetric, setDemand } from './demand.js';

export interface AutoscalerOptions {
  /** Of the workload, which has the autoscaler's name. Default Deployment. */
  kind?: Kind;
  min?: number;
  max?: number;
  /** How many pods the load calls for. Default: as many as there are. `setDemand` changes it. */
  demand?: number;
}

/** Puts a workload under the real HPA controller, which passes every second, and returns the HPA once it is active. */
export async function autoscale(
  lab: Lab,
  scene: Scene,
  name: string,
  options: AutoscalerOptions & { behavior?: object } = {},
): Promise<any> {
  const { min = 1, max = 10, behavior } = options;
  const scaleTargetRef = await prepareTarget(lab, scene, name, options);
  await scene.create('HorizontalPodAutoscaler', {
    metadata: { name },
    spec: { scaleTargetRef, minReplicas: min, maxReplicas: max, metrics: [demandMetric(name)], behavior },
  });
  return activeAutoscaler(lab, scene, name);
}

/** Sets the workload's demand, and returns a reference to it. */
export async function prepareTarget(lab: Lab, scene: Scene, name: string, options: AutoscalerOptions): Promise<object> {
  const { kind = 'Deployment', demand } = options;
  await setDemand(lab, scene, name, demand ?? (await scene.get(kind, name)).spec.replicas);
  return { apiVersion: apiVersionOf(kind), kind, name };
}

export function activeAutoscaler(lab: Lab, scene: Scene, name: string): Promise<any> {
  return until(async () => {
    const autoscaler = await lab.api.find(scene.path('HorizontalPodAutoscaler', name));
    return autoscaler && conditionOf(autoscaler, 'ScalingActive')?.status === 'True' && autoscaler;
  }, `HPA ${name} in ${scene.namespace} to read its metric`);
}
