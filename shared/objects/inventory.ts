import type { Kind, Objects } from './kinds.js';
import { isReady, isTerminating, originOf } from './pods.js';
import { SelectorIndex } from './selectors.js';
import type { Budget, KubeObject, Pod, Service } from './types.js';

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
  private readonly derived = new Map<string, unknown>();
  private readonly loaded = new Set<string>();

  has(need: Need): boolean {
    return this.loaded.has(keyOfNeed({ kind: need.kind })) || this.loaded.has(keyOfNeed(need));
  }

  markLoaded(need: Need): void {
    this.loaded.add(keyOfNeed(need));
  }

  /** Keeps whichever version is newer: several watches, and the replies to writes, bring the same object. */
  put(kind: Kind, object: KubeObject): void {
    const known = this.byUid.get(object.metadata.uid);
    if (known && versionOf(known) >= versionOf(object)) return;
    if (known) this.unfile(kind, known);
    this.byUid.set(object.metadata.uid, object);
    for (const key of bucketsOf(kind, object)) {
      this.buckets.set(key, (this.buckets.get(key) ?? new Map()).set(object.metadata.uid, object));
      this.derived.delete(key);
    }
    if (known && kind === 'Pod' && !isUp(object as Pod)) this.noteDip(known as Pod);
  }

  remove(kind: Kind, uid: string): void {
    const known = this.byUid.get(uid);
    if (known) this.unfile(kind, known);
    if (known && kind === 'Pod') this.noteDip(known as Pod);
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

  budgetsOver({ metadata }: Pod): Budget[] {
    return this.memoize(
      `PodDisruptionBudget/${metadata.namespace}`,
      () => new SelectorIndex(this.all('PodDisruptionBudget', metadata.namespace), ({ spec }) => spec.selector),
    ).matching(metadata.labels);
  }

  servicesOver({ metadata }: Pod): Service[] {
    const selectorOf = ({ spec }: Service): Budget['spec']['selector'] =>
      spec.selector && { matchLabels: spec.selector };
    return this.memoize(
      `Service/${metadata.namespace}`,
      () => new SelectorIndex(this.all('Service', metadata.namespace), selectorOf),
    ).matching(metadata.labels);
  }

  private unfile(kind: Kind, object: KubeObject): void {
    this.byUid.delete(object.metadata.uid);
    for (const key of bucketsOf(kind, object)) {
      const bucket = this.buckets.get(key);
      bucket?.delete(object.metadata.uid);
      if (bucket?.size === 0) this.buckets.delete(key);
      this.derived.delete(key);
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

  /** Kept until the bucket of that key changes. */
  private memoize<T>(key: string, make: () => T): T {
    if (!this.derived.has(key)) this.derived.set(key, make());
    return this.derived.get(key) as T;
  }
}

export function versionOf({ metadata }: KubeObject): number {
  return Number(metadata.resourceVersion);
}

function isUp(pod: Pod): boolean {
  return isReady(pod) && !isTerminating(pod);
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
