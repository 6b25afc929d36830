import type { Kind, Objects } from './kinds.js';
import { isUp, originOf } from './pods.js';
import { remembered } from './remembered.js';
import { SelectorIndex } from './selector-index.js';
import type { Budget, KubeObject, LabelSelector, Pod, Service } from './types.js';

/** A part of the cluster that a decision depends on. With only a kind, it is every object of that kind. */
export interface Need {
  kind: Kind;
  namespace?: string;
  name?: string;
  node?: string;
  /** A label that is unique enough to be looked up across namespaces. */
  label?: readonly [string, string];
  selector?: string;
}

export function keyOfNeed({ kind, namespace = '', name = '', node = '', label, selector = '' }: Need): string {
  return `${kind}|${namespace}|${name}|${node}|${label?.join('=') ?? ''}|${selector}`;
}

/** The objects read so far, indexed for the planner. An empty answer means "none" only where `has` says so. */
export class Inventory {
  /** By controller, the fewest Ready pods since this was last cleared. A short gap can fall between two passes. */
  readonly dips = new Map<string, number>();
  private readonly byUid = new Map<string, KubeObject>();
  private readonly buckets = new Map<string, Map<string, KubeObject>>();
  /** By kind and namespace: which objects select a pod. */
  private readonly selectors = new Map<string, (pod: Pod) => string[]>();
  private readonly loaded = new Set<string>();

  has(need: Need): boolean {
    return this.loaded.has(need.kind) || this.loaded.has(keyOfNeed(need));
  }

  markLoaded(need: Need): void {
    const key = keyOfNeed(need);
    this.loaded.add(key === keyOfNeed({ kind: need.kind }) ? need.kind : key);
  }

  /** Keeps whichever version is newer: several watches, and the replies to writes, bring the same object. */
  put(kind: Kind, object: KubeObject): void {
    const known = this.byUid.get(object.metadata.uid);
    if (known && versionOf(known) >= versionOf(object)) return;
    if (known) this.unfile(kind, known);
    // A budget's status changes with every pod, and its selector only with its generation.
    const { generation, namespace } = object.metadata;
    if (generation === undefined || generation !== known?.metadata.generation)
      this.selectors.delete(`${kind}/${namespace}`);
    this.byUid.set(object.metadata.uid, object);
    for (const key of bucketsOf(kind, object)) {
      this.buckets.set(key, (this.buckets.get(key) ?? new Map()).set(object.metadata.uid, object));
    }
    if (known && kind === 'Pod' && !isUp(object as Pod)) this.noteDip(known as Pod);
  }

  remove(kind: Kind, uid: string): void {
    const known = this.byUid.get(uid);
    if (!known) return;
    this.unfile(kind, known);
    this.selectors.delete(`${kind}/${known.metadata.namespace}`);
    if (kind === 'Pod') this.noteDip(known as Pod);
  }

  /** By UID alone, so that a successor with the same name is never taken for the object. */
  find<K extends Kind>(_kind: K, uid: string): Objects[K] | undefined {
    return this.byUid.get(uid) as Objects[K] | undefined;
  }

  all<K extends Kind>(kind: K, namespace?: string): readonly Objects[K][] {
    return this.bucket(namespace === undefined ? kind : `${kind}/${namespace}`);
  }

  named<K extends Kind>(kind: K, namespace: string | undefined, name: string): Objects[K] | undefined {
    return this.bucket<Objects[K]>(`${kind}/${namespace ?? ''}/${name}`).at(-1);
  }

  podsOn(node: string): readonly Pod[] {
    return this.bucket(`on/${node}`);
  }

  /** The pods that a controller made, those handed over from it included. */
  podsFrom(controllerUid: string): readonly Pod[] {
    return this.bucket(`from/${controllerUid}`);
  }

  autoscalersOf(namespace: string, kind: string, name: string): readonly Objects['HorizontalPodAutoscaler'][] {
    return this.bucket(`scaling/${namespace}/${kind}/${name}`);
  }

  budgetsOver(pod: Pod): Budget[] {
    return this.selecting('PodDisruptionBudget', pod, ({ spec }) => spec.selector);
  }

  servicesOver(pod: Pod): Service[] {
    return this.selecting('Service', pod, ({ spec }) => spec.selector && { matchLabels: spec.selector });
  }

  private selecting<K extends Kind>(
    kind: K,
    pod: Pod,
    selectorOf: (object: Objects[K]) => LabelSelector | undefined,
  ): Objects[K][] {
    const { namespace } = pod.metadata;
    const key = `${kind}/${namespace}`;
    let uidsOver = this.selectors.get(key);
    if (!uidsOver) {
      const index = new SelectorIndex(this.all(kind, namespace), selectorOf);
      uidsOver = remembered(({ metadata }: Pod) => index.matching(metadata.labels).map((each) => each.metadata.uid));
      this.selectors.set(key, uidsOver);
    }
    return uidsOver(pod).map((uid) => this.byUid.get(uid) as Objects[K]);
  }

  private unfile(kind: Kind, object: KubeObject): void {
    this.byUid.delete(object.metadata.uid);
    for (const key of bucketsOf(kind, object)) {
      const bucket = this.buckets.get(key);
      bucket?.delete(object.metadata.uid);
      if (bucket?.size === 0) this.buckets.delete(key);
    }
  }

  private noteDip(before: Pod): void {
    const uid = isUp(before) ? originOf(before)?.uid : undefined;
    if (uid)
      this.dips.set(
        uid,
        Math.min(this.dips.get(uid) ?? Number.POSITIVE_INFINITY, this.podsFrom(uid).filter(isUp).length),
      );
  }

  private bucket<T>(key: string): T[] {
    return [...(this.buckets.get(key)?.values() ?? [])] as T[];
  }
}

export function versionOf({ metadata }: KubeObject): number {
  return Number(metadata.resourceVersion);
}

function bucketsOf(kind: Kind, object: KubeObject): string[] {
  const { namespace = '', name, uid } = object.metadata;
  const keys = [kind, `${kind}/${namespace}`, `${kind}/${namespace}/${name}`];
  if (kind === 'Pod') {
    const pod = object as Pod;
    keys.push(`on/${pod.spec.nodeName ?? ''}`, `from/${originOf(pod)?.uid ?? uid}`);
  }
  if (kind === 'HorizontalPodAutoscaler') {
    const target = (object as Objects[typeof kind]).spec.scaleTargetRef;
    keys.push(`scaling/${namespace}/${target.kind}/${target.name}`);
  }
  return keys;
}
