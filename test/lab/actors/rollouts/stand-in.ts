import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { ApiError } from '../../api.js';
import type { Lab, Scene } from '../../lab.js';
import { hasLabels } from '../../pods.js';
import { type Actor, controllerReference, startActor } from '../actor.js';
import { type CustomKind, defineKind } from '../crds.js';
import { beginUpdate, phaseOf, progress } from './progress.js';
import { HASH_LABEL, isHalted, isWhole, targetSizes } from './targets.js';

const ROLLOUT: CustomKind = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Rollout',
  scale: {
    specReplicasPath: '.spec.replicas',
    statusReplicasPath: '.status.HPAReplicas',
    labelSelectorPath: '.status.selector',
  },
};

export function defineStandInKind(lab: Lab): Promise<void> {
  return defineKind(lab, ROLLOUT);
}

/** Unlike Argo it scales up in one go, keeps no old pods for a delay, runs no analysis and programs no router. */
export function startStandIn(lab: Lab, scene: Scene): Promise<Actor> {
  const pass = async () => {
    for (const rollout of await scene.list('Rollout')) await reconcile(lab, scene, rollout);
  };
  return startActor(lab, pass, { watch: [scene.path('Rollout'), scene.path('ReplicaSet')] });
}

export async function replicaSetsOf(scene: Scene, rollout): Promise<any[]> {
  const all = await scene.list('ReplicaSet');
  return all.filter(({ metadata }) => metadata.ownerReferences?.[0]?.uid === rollout.metadata.uid);
}

export function hashOf(object): string {
  return object.metadata.labels[HASH_LABEL];
}

async function reconcile(lab: Lab, scene: Scene, rollout): Promise<void> {
  const { workloadRef } = rollout.spec;
  const source = workloadRef ? (await scene.get('Deployment', workloadRef.name)).spec : rollout.spec;
  const selector = (rollout.spec.selector ?? source.selector).matchLabels;
  const hash = createHash('sha256').update(JSON.stringify(source.template)).digest('hex').slice(0, 10);
  const sets = await replicaSetsOf(scene, rollout);
  const newest = sets.find((set) => hashOf(set) === hash);
  if (!newest) return createReplicaSet(scene, rollout, source.template, selector, hash);

  const status = structuredClone(rollout.status ?? {});
  if (status.currentPodHash !== hash) beginUpdate(status, hash);
  progress(rollout, status, newest);
  for (const set of sets) await labelByRole(scene, rollout, status, set);
  if (!isHalted(rollout, status)) await resize(scene, rollout, status, sets, newest);
  await aimServices(scene, rollout, status, newest);
  Object.assign(status, counts(rollout, status, sets, selector), { phase: phaseOf(rollout, status, newest) });
  if (isDeepStrictEqual(status, rollout.status)) return;
  const path = `${scene.path('Rollout', rollout.metadata.name)}/status?fieldManager=rollouts-controller`;
  const reply = await lab.api.request('PUT', path, { ...rollout, status });
  if (reply.status >= 300) throw new ApiError('PUT', path, reply);
}

async function createReplicaSet(scene: Scene, rollout, template, selector, hash: string): Promise<void> {
  const labels = { ...template.metadata.labels, [HASH_LABEL]: hash };
  await scene.create('ReplicaSet', {
    metadata: { name: `${rollout.metadata.name}-${hash}`, labels, ownerReferences: [controllerReference(rollout)] },
    spec: {
      replicas: 0,
      minReadySeconds: rollout.spec.minReadySeconds,
      selector: { matchLabels: { ...selector, [HASH_LABEL]: hash } },
      template: { ...template, metadata: { ...template.metadata, labels } },
    },
  });
}

async function resize(scene: Scene, rollout, status, sets: any[], newest): Promise<void> {
  const [newestSize, stableSize] = targetSizes(rollout, status);
  const mayShrinkOthers = (newest.status.availableReplicas ?? 0) >= newestSize;
  for (const set of sets) {
    const others = hashOf(set) === status.stableRS ? stableSize : 0;
    const replicas = set === newest ? newestSize : Math.max(others, mayShrinkOthers ? 0 : set.spec.replicas);
    if (replicas !== set.spec.replicas) await scene.patch('ReplicaSet', set.metadata.name, { spec: { replicas } });
  }
}

/** A role's labels go on the template, for pods to come, and on the pods that are there. */
async function labelByRole(scene: Scene, rollout, status, set): Promise<void> {
  const strategy = rollout.spec.strategy.canary ?? rollout.spec.strategy.blueGreen;
  const byHash = {
    [status.currentPodHash]: strategy.canaryMetadata ?? strategy.previewMetadata,
    [status.stableRS]: strategy.stableMetadata ?? strategy.activeMetadata,
  };
  const labels = byHash[hashOf(set)]?.labels;
  if (!labels || hasLabels(set.spec.template, labels)) return;
  await scene.patch('ReplicaSet', set.metadata.name, { spec: { template: { metadata: { labels } } } });
  const pods = (await scene.pods()).filter((pod) => hasLabels(pod, set.spec.selector.matchLabels));
  for (const pod of pods) await scene.patch('Pod', pod.metadata.name, { metadata: { labels } });
}

async function aimServices(scene: Scene, rollout, status, newest): Promise<void> {
  const strategy = rollout.spec.strategy.canary ?? rollout.spec.strategy.blueGreen;
  const canaryHash = isWhole(newest) ? status.currentPodHash : undefined;
  const aims = [
    [strategy.stableService ?? strategy.activeService, status.stableRS],
    [strategy.canaryService, status.abort ? status.stableRS : canaryHash],
    [strategy.previewService, status.currentPodHash],
  ];
  for (const [name, hash] of aims.filter((aim) => aim.every(Boolean))) {
    await scene.patch('Service', name, { spec: { selector: { [HASH_LABEL]: hash } } });
  }
}

/** Blue-green shows an autoscaler only its active pods. */
function counts(rollout, status, sets: any[], selector): object {
  const active = rollout.spec.strategy.blueGreen ? { [HASH_LABEL]: status.stableRS } : {};
  const sum = (field: string, labels) =>
    sets.filter((set) => hasLabels(set, labels)).reduce((total, set) => total + (set.status[field] ?? 0), 0);
  return {
    observedGeneration: String(rollout.metadata.generation),
    replicas: sum('replicas', {}),
    updatedReplicas: sum('replicas', { [HASH_LABEL]: status.currentPodHash }),
    HPAReplicas: sum('replicas', active),
    readyReplicas: sum('readyReplicas', active),
    availableReplicas: sum('availableReplicas', active),
    selector: Object.entries({ ...selector, ...active })
      .map((pair) => pair.join('='))
      .join(','),
  };
}
