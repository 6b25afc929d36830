import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab, Scene } from '../lab.js';
import type { Kind } from '../paths.js';
import type { Labels } from '../pods.js';
import { type Actor, controllerReference, startActor } from './actor.js';
import { type CustomKind, createCustom, defineKind } from './crds.js';

interface Style {
  manager: string;
  /** Writes by forced server-side apply. */
  applies?: boolean;
  owner?: CustomKind;
  labels?: Labels;
  annotations?: Labels;
}

const STYLES = {
  knative: (name: string): Style => ({
    manager: 'autoscaler',
    owner: { apiVersion: 'serving.knative.dev/v1', kind: 'Revision' },
    labels: { 'serving.knative.dev/revision': name },
  }),
  argocd: (name: string, namespace: string, kind: Kind): Style => ({
    manager: 'argocd-controller',
    annotations: {
      'argocd.argoproj.io/tracking-id': `${name}:${kind === 'Rollout' ? 'argoproj.io' : 'apps'}/${kind}:${namespace}/${name}`,
    },
  }),
  flux: (name: string): Style => ({
    manager: 'kustomize-controller',
    applies: true,
    labels: { 'kustomize.toolkit.fluxcd.io/name': name, 'kustomize.toolkit.fluxcd.io/namespace': 'flux-system' },
  }),
  operator: (): Style => ({ manager: 'shop-operator', owner: { apiVersion: 'example.com/v1', kind: 'Shop' } }),
  unmarked: (): Style => ({ manager: 'nightly-script' }),
};

export interface CountWriterOptions {
  /** Default `unmarked`. */
  style?: keyof typeof STYLES;
  /** Default Deployment. */
  kind?: Kind;
  /** In place of the style's own. */
  fieldManager?: string;
  /** From seeing another count to putting its own back. Default 0. */
  delayMs?: number;
}

export interface CountWriter extends Actor {
  /** The count it defends, at first the workload's own. */
  replicas: number;
  /** How often it has had to write that count. */
  resets: number;
}

/** Takes over a workload that is there, with the marks of that kind of tool, and undoes every change of its count. */
export async function startCountWriter(
  lab: Lab,
  scene: Scene,
  name: string,
  { style: styleName = 'unmarked', kind = 'Deployment', fieldManager, delayMs = 0 }: CountWriterOptions = {},
): Promise<CountWriter> {
  const style = { ...STYLES[styleName](name, scene.namespace, kind), ...(fieldManager && { manager: fieldManager }) };
  const path = scene.path(kind, name);
  const manifest = await takeOver(lab, scene, path, style);
  const writer = { replicas: manifest.spec.replicas, resets: 0 };
  const isOff = async () => (await lab.api.get(path)).spec.replicas !== writer.replicas;
  const pass = async (signal: AbortSignal) => {
    if (!(await isOff())) return;
    await sleep(delayMs, undefined, { signal });
    if (!(await isOff())) return;
    writer.resets++;
    const { replicas } = writer;
    const body = style.applies ? { ...manifest, spec: { ...manifest.spec, replicas } } : { spec: { replicas } };
    await lab.api.patch(path, body, {
      fieldManager: style.manager,
      ...(style.applies && { type: 'apply', force: true }),
    });
  };
  return Object.assign(writer, await startActor(lab, pass, { watch: [scene.path(kind)] }));
}

/** Marks the workload, and renames the lab's field manager, as if the tool had created it. Returns its manifest. */
async function takeOver(lab: Lab, scene: Scene, path: string, style: Style): Promise<any> {
  const { name } = (await lab.api.get(path)).metadata;
  const ownerReferences = style.owner && [controllerReference(await createOwner(lab, scene, style.owner, name))];
  const marks = { labels: style.labels, annotations: style.annotations, ownerReferences };
  const { apiVersion, kind, metadata, spec } = await lab.api.patch(path, { metadata: marks });
  const ours = { manager: style.manager, operation: style.applies ? 'Apply' : 'Update' };
  const managedFields = metadata.managedFields.map((entry) =>
    entry.manager === 'lab' ? { ...entry, ...ours } : entry,
  );
  await lab.api.patch(path, { metadata: { managedFields } });
  return { apiVersion, kind, metadata: { name, labels: metadata.labels, annotations: metadata.annotations }, spec };
}

async function createOwner(lab: Lab, scene: Scene, owner: CustomKind, name: string): Promise<any> {
  await defineKind(lab, owner);
  return createCustom(lab, owner, scene.namespace, { metadata: { name } });
}
