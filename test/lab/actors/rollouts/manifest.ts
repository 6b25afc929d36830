import type { Lab, Scene } from '../../lab.js';
import type { NodeRef } from '../../nodes.js';
import type { PodOptions } from '../../templates.js';

export interface RolloutOptions extends Omit<PodOptions, 'on' | 'wait'> {
  /** Default 1. */
  replicas?: number;
  /** Default `basic`: a canary with no traffic routing. */
  strategy?: 'basic' | 'routed' | 'blue-green';
  /** Default `updating`: a second template waits at a pause. */
  state?: 'promoted' | 'updating' | 'aborted' | 'inconclusive';
  /** Sets `spec.paused`, once in that state. */
  paused?: boolean;
  /** Default 20. */
  weight?: number;
  /** The steps before the pause, in place of `weight`. */
  steps?: object[];
  /** Laid over the strategy: `dynamicStableScale`, `minPodsPerReplicaSet`, `maxSurge`, `previewReplicaCount`... */
  settings?: Record<string, any>;
  /** Laid over the Rollout's spec. */
  spec?: Record<string, any>;
  /** Takes the template from an empty Deployment of the same name. */
  workloadRef?: boolean;
  /** Where the pods land: all on one node, or on each of a list in turn. Preview counts as canary, active as stable. */
  canaryOn?: NodeRef | NodeRef[];
  stableOn?: NodeRef | NodeRef[];
}

/** Creates the Rollout and what it refers to. Its pods are labelled `app` and `role` (`canary` or `stable`). */
export async function createRollout(lab: Lab, scene: Scene, name: string, options: RolloutOptions): Promise<void> {
  const { replicas = 1, strategy = 'basic', labels, annotations } = options;
  if (strategy !== 'basic') {
    await Promise.all(['stable', 'canary'].map((role) => scene.service(`${name}-${role}`, { app: name })));
  }
  if (strategy === 'routed') await createIngress(lab, scene, name);
  const selector = { matchLabels: { app: name } };
  const template = scene.template(name, options);
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  if (options.workloadRef)
    await scene.create('Deployment', { metadata: { name }, spec: { replicas: 0, selector, template } });
  const source = options.workloadRef ? { workloadRef } : { template };
  await scene.create('Rollout', {
    metadata: { name, labels: { app: name, ...labels }, annotations },
    spec: { replicas, selector, ...source, strategy: strategyOf(name, options), ...options.spec },
  });
}

function strategyOf(name: string, { strategy, weight = 20, steps, settings }: RolloutOptions): object {
  const [stable, canary] = [{ labels: { role: 'stable' } }, { labels: { role: 'canary' } }];
  // Argo would keep an aborted version's pods for 30 s, except under dynamicStableScale.
  const briefAbort = settings?.dynamicStableScale ? {} : { abortScaleDownDelaySeconds: 1 };
  if (strategy === 'blue-green') {
    const services = { activeService: `${name}-stable`, previewService: `${name}-canary` };
    const roles = { activeMetadata: stable, previewMetadata: canary };
    return { blueGreen: { ...services, ...roles, autoPromotionEnabled: false, ...briefAbort, ...settings } };
  }
  const routing = strategy === 'routed' && {
    stableService: `${name}-stable`,
    canaryService: `${name}-canary`,
    trafficRouting: { nginx: { stableIngress: name } },
    ...briefAbort,
  };
  const allSteps = [...(steps ?? [{ setWeight: weight }]), { pause: {} }];
  return { canary: { steps: allSteps, stableMetadata: stable, canaryMetadata: canary, ...routing, ...settings } };
}

function createIngress(lab: Lab, scene: Scene, name: string): Promise<unknown> {
  const backend = { service: { name: `${name}-stable`, port: { number: 80 } } };
  return lab.api.create(`/apis/networking.k8s.io/v1/namespaces/${scene.namespace}/ingresses`, {
    metadata: { name },
    spec: { ingressClassName: 'nginx', rules: [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }] },
  });
}
