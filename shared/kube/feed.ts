import { setTimeout as sleep } from 'node:timers/promises';
import type { Kind } from '../objects/kinds.js';
import type { KubeObject } from '../objects/types.js';
import type { Change, Kube, Scope } from './client.js';
import { hasStatus, isTransient } from './errors.js';

export interface Sink {
  put(object: KubeObject): void;
  /** `object` is its last state. It was deleted, or no longer matches the feed. */
  drop(object: KubeObject): void;
  /** `isCurrent` has changed. */
  touch(): void;
  fail(error: unknown): void;
}

export interface FeedOptions {
  kind: Kind;
  /** What to watch. Without it, each part is read once. */
  watch?: Scope;
  /** Picks the wanted objects out of a watch that is wider than the parts read. */
  accepts?: (object: KubeObject) => boolean;
  signal: AbortSignal;
}

const RECONNECT_MS = 200;

/** Some objects of one kind, kept current by one watch. Parts can be added without another connection. */
export class Feed {
  readonly held = new Map<string, KubeObject>();
  /** False while the watch is broken, when the objects may be out of date. */
  isCurrent = true;
  private readonly parts: Scope[] = [];
  private isWatching = false;
  /** What the watch has deleted while a read, which may still bring it, is under way. */
  private readonly deleted = new Set<string>();
  private reading = 0;

  constructor(
    private readonly kube: Kube,
    private readonly options: FeedOptions,
    private readonly sink: Sink,
  ) {}

  /** Resolves when the parts have been read. The watch starts from the first call's oldest answer. */
  async read(parts: Scope[], after: Promise<unknown> = Promise.resolve()): Promise<void> {
    await after;
    this.parts.push(...parts);
    const { resourceVersion } = await this.list(parts);
    if (this.isWatching || !this.options.watch || !resourceVersion) return;
    this.isWatching = true;
    this.follow(this.options.watch, resourceVersion).catch((error: unknown) => {
      if (!this.options.signal.aborted) this.sink.fail(error);
    });
  }

  private async list(parts: Scope[]): Promise<{ resourceVersion: string; uids: Set<string> }> {
    const { kind, signal } = this.options;
    this.reading++;
    try {
      const listings = await Promise.all(parts.map((part) => this.kube.list(kind, part, signal)));
      const items = listings
        .flatMap((listing) => listing.items)
        .filter(({ metadata }) => !this.deleted.has(metadata.uid));
      for (const item of items) this.put(item);
      const [resourceVersion = ''] = listings
        .map((listing) => listing.resourceVersion)
        .sort((a, b) => Number(a) - Number(b));
      return { resourceVersion, uids: new Set(items.map(({ metadata }) => metadata.uid)) };
    } finally {
      if (--this.reading === 0) this.deleted.clear();
    }
  }

  private async follow(scope: Scope, from: string): Promise<void> {
    const { kind, signal } = this.options;
    let resourceVersion: string | undefined = from;
    const onOpen = (): void => this.setCurrent(true);
    const onChange = (change: Change<KubeObject>): void => {
      resourceVersion = change.object.metadata.resourceVersion;
      this.apply(change);
    };
    while (!signal.aborted) {
      try {
        resourceVersion ??= await this.relist();
        await this.kube.watch(kind, scope, { resourceVersion, signal, onOpen }, onChange);
      } catch (error) {
        this.setCurrent(false);
        if (hasStatus(error, 410)) resourceVersion = undefined;
        else if (isTransient(error) || hasStatus(error, 401)) await sleep(RECONNECT_MS, undefined, { signal });
        else throw error;
      }
    }
  }

  private async relist(): Promise<string> {
    const before = [...this.held.values()];
    const { resourceVersion, uids } = await this.list(this.parts);
    for (const object of before) if (!uids.has(object.metadata.uid)) this.drop(object);
    return resourceVersion;
  }

  private apply({ type, object }: Change<KubeObject>): void {
    if (type === 'BOOKMARK' || this.options.accepts?.(object) === false) return;
    if (type === 'DELETED') this.drop(object);
    else this.put(object);
  }

  private put(object: KubeObject): void {
    this.held.set(object.metadata.uid, object);
    this.sink.put(object);
  }

  private drop(object: KubeObject): void {
    if (this.reading > 0) this.deleted.add(object.metadata.uid);
    this.held.delete(object.metadata.uid);
    this.sink.drop(object);
  }

  private setCurrent(isCurrent: boolean): void {
    if (this.isCurrent === isCurrent) return;
    this.isCurrent = isCurrent;
    this.sink.touch();
  }
}
