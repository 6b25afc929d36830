import { setMaxListeners } from 'node:events';
import { Inventory, keyOfNeed, type Need, versionOf } from '../objects/inventory.js';
import type { Kind } from '../objects/kinds.js';
import { append } from '../objects/multimap.js';
import type { KubeObject } from '../objects/types.js';
import type { Kube, Scope } from './client.js';
import { Feed, type FeedOptions } from './feed.js';
import { batchOf, isBetterWhole, scopeOf, timely } from './reads.js';
import { trim } from './trim.js';

/** One watch over a kind, of which only the names and namespaces asked for are read and kept. */
interface Shared {
  feed: Feed;
  keys: Set<string>;
  /** Later reads must be newer than the point that the watch starts from. */
  started?: Promise<void>;
}

const LABELS_PER_FEED = 300;

/** The part of the cluster that the planner has asked for, kept current. */
export class Mirror {
  readonly inventory = new Inventory();
  /** A read or a watch that failed for good. */
  failure: unknown;
  private readonly closing = new AbortController();
  private readonly wanted = new Set<string>();
  private readonly counts = new Map<string, number>();
  private readonly widened = new Set<Kind>();
  private readonly feeds = new Map<Kind, Feed[]>();
  private readonly shared = new Map<Kind, Shared>();
  /** The last version of each object that is gone, so that a slow reply cannot bring it back. */
  private readonly gone = new Map<string, number>();
  private readonly listeners = new Set<() => void>();

  /** Without `watch`, everything is read once. */
  constructor(
    private readonly kube: Kube,
    private readonly options: { watch: boolean },
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  get isCurrent(): boolean {
    return [...this.feeds.values()].every((feeds) => feeds.every((feed) => feed.isCurrent));
  }

  onChange(listener: () => void): void {
    this.listeners.add(listener);
  }

  /** Resolves when the condition holds, or after `limitMs` if it does not. */
  until(condition: () => boolean, limitMs: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.listeners.delete(check);
        signal?.removeEventListener('abort', end);
        resolve();
      };
      const check = (): void => (this.failure || signal?.aborted || condition() ? end() : undefined);
      const timer = setTimeout(end, limitMs);
      this.listeners.add(check);
      signal?.addEventListener('abort', end);
      check();
    });
  }

  /** Reads the needs and throws if that fails. */
  async load(needs: Need[]): Promise<void> {
    const isRead = (): boolean => needs.every((need) => this.inventory.has(need));
    this.want(needs);
    await this.until(isRead, 2 ** 31 - 1);
    if (this.failure) throw this.failure;
  }

  /** Starts reading whatever is new among the needs. Some may be put off until they are asked for again. */
  want(needs: Need[]): void {
    const batches = new Map<string, Need[]>();
    for (const need of timely(needs, this.inventory).filter((each) => this.claim(each)))
      append(batches, batchOf(need), need);
    for (const [key, batch] of batches) {
      const [first] = batch as [Need];
      const { kind } = first;
      const total = (this.counts.get(key) ?? 0) + batch.length;
      this.counts.set(key, total);
      if (isBetterWhole(first, total, this.inventory)) this.widened.add(kind);
      const isWhole = key === batchOf({ kind });
      if (this.widened.has(kind) && !isWhole) this.want([{ kind }]);
      else this.read(kind, batch);
    }
  }

  /** Whether the API server has given a later version of the object than any that was seen here. */
  isNews(kind: Kind, object: KubeObject): boolean {
    const known = this.inventory.find(kind, object.metadata.uid);
    return versionOf(object) > (known ? versionOf(known) : (this.gone.get(object.metadata.uid) ?? -1));
  }

  /** Takes in the reply to a write, which the watch will bring only later. */
  put(kind: Kind, object: KubeObject): void {
    if (versionOf(object) <= (this.gone.get(object.metadata.uid) ?? -1)) return;
    this.inventory.put(kind, trim(kind, object));
    this.changed();
  }

  forget(kind: Kind, uid: string, lastVersion = Number.POSITIVE_INFINITY): void {
    this.gone.set(uid, Math.max(lastVersion, this.gone.get(uid) ?? 0));
    this.inventory.remove(kind, uid);
    this.changed();
  }

  close(): void {
    this.closing.abort();
  }

  private claim(need: Need): boolean {
    const key = keyOfNeed(need);
    return !this.wanted.has(key) && Boolean(this.wanted.add(key));
  }

  private read(kind: Kind, batch: Need[]): void {
    const [first] = batch as [Need];
    if (first.label) {
      for (let at = 0; at < batch.length; at += LABELS_PER_FEED) {
        const needs = batch.slice(at, at + LABELS_PER_FEED);
        this.readAlone(
          kind,
          { labelSelector: `${first.label[0]} in (${needs.map(({ label }) => label?.[1]).join(',')})` },
          needs,
        );
      }
    } else if (kind === 'Pod' || kind === 'ConfigMap' || first.selector || !(first.name || first.namespace)) {
      for (const need of batch) this.readAlone(kind, scopeOf(need), [need]);
    } else {
      this.readShared(kind, batch);
    }
  }

  private readAlone(kind: Kind, scope: Scope, needs: Need[]): void {
    this.track(this.newFeed(kind, { watch: scope }).read([scope]), needs);
  }

  private readShared(kind: Kind, needs: Need[]): void {
    const shared = this.shared.get(kind) ?? this.newShared(kind);
    for (const { namespace = '', name = '' } of needs) shared.keys.add(`${namespace}/${name}`);
    const reading = shared.feed.read(needs.map(scopeOf), shared.started);
    shared.started ??= reading;
    this.track(reading, needs);
  }

  private newShared(kind: Kind): Shared {
    const keys = new Set<string>();
    const accepts = ({ metadata: { namespace = '', name } }: KubeObject): boolean =>
      keys.has(`${namespace}/`) || keys.has(`${namespace}/${name}`);
    const shared = { feed: this.newFeed(kind, { watch: {}, accepts }), keys };
    this.shared.set(kind, shared);
    return shared;
  }

  private newFeed(kind: Kind, { watch, accepts }: Pick<FeedOptions, 'watch' | 'accepts'>): Feed {
    const options = { kind, watch: this.options.watch ? watch : undefined, accepts, signal: this.closing.signal };
    const feed = new Feed(this.kube, options, {
      put: (object) => this.put(kind, object),
      drop: (object) => this.drop(kind, object),
      touch: () => this.changed(),
      fail: (error) => this.fail(error),
    });
    append(this.feeds, kind, feed);
    return feed;
  }

  private drop(kind: Kind, object: KubeObject): void {
    const { uid } = object.metadata;
    if (this.feeds.get(kind)?.some((feed) => feed.held.has(uid))) this.put(kind, object);
    else this.forget(kind, uid, versionOf(object));
  }

  private track(reading: Promise<void>, needs: Need[]): void {
    reading.then(
      () => {
        for (const need of needs) this.inventory.markLoaded(need);
        this.changed();
      },
      (error: unknown) => this.fail(error),
    );
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    this.changed();
  }

  private changed(): void {
    for (const listener of this.listeners) listener();
  }
}
