import { createInterface } from 'node:readline';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import { Fault } from '../contract/errors.js';
import { FIELD_MANAGER } from '../contract/names.js';
import { KINDS, type Kind, type Objects } from '../objects/kinds.js';
import type { KubeObject } from '../objects/types.js';
import type { Endpoint } from './access.js';
import { ApiError, hasStatus, isTransient, type Status, unless } from './errors.js';
import { type Call, Transport } from './transport.js';
import { trim } from './trim.js';

export interface Scope {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Address {
  namespace?: string;
  name: string;
}

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

export interface Change<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/** Each further one would need a TLS handshake, which takes longer than most answers. */
const READS_AT_ONCE = 6;
const PAGE_SIZE = 1_000;
const LIST_TIMEOUT_MS = 15_000;
/** A watch is renewed this often, which bounds how long a dead connection can pass for a quiet cluster. */
const WATCH_SECONDS = 30;

export function pathOf(kind: Kind, { namespace, name }: Partial<Address> = {}): string {
  const { apiVersion, plural } = KINDS[kind];
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const within = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${root}${within}/${plural}${name === undefined ? '' : `/${encodeURIComponent(name)}`}`;
}

/** Runs something that is safe to repeat, again after a passing fault or one of the given statuses. */
export function retrying<T>(attempt: () => Promise<T>, ...statuses: number[]): Promise<T> {
  return pRetry(attempt, {
    retries: 10,
    minTimeout: 25,
    maxTimeout: 500,
    maxRetryTime: 2_500,
    randomize: true,
    shouldRetry: ({ error }) => isTransient(error) || hasStatus(error, ...statuses),
  });
}

/** Kubernetes objects by kind. Reads are retried; a write is sent once, and its caller decides what a failure means. */
export class Kube extends Transport {
  private readonly reading = pLimit(READS_AT_ONCE);

  /** A client that asks `mayWrite` at the last moment before each request, since signing in can take seconds. */
  fenced(mayWrite: () => boolean): Kube {
    const resolve = async (): Promise<Endpoint> => {
      const endpoint = await this.access.resolve();
      if (!mayWrite()) throw new Fault('The Lease ran out before the write was sent.');
      return endpoint;
    };
    return new Kube({ resolve, invalidate: () => this.access.invalidate() });
  }

  /** Undefined only when the API server itself says that there is no such object. */
  async get<K extends Kind>(kind: K, address: Address): Promise<Objects[K] | undefined> {
    const call: Call = { method: 'GET', path: pathOf(kind, address) };
    return retrying(() => this.json<Objects[K]>(call)).catch((error: unknown) => {
      if (hasStatus(error, 404) && (error.body.reason === 'NotFound' || KINDS[kind].custom)) return undefined;
      throw error;
    });
  }

  /** A custom kind that the cluster lacks, or that we may not read, has no objects and no resourceVersion. */
  async list<K extends Kind>(kind: K, scope: Scope = {}, signal?: AbortSignal): Promise<Listing<Objects[K]>> {
    const { namespace, ...selectors } = scope;
    const items: Objects[K][] = [];
    for (let next: string | undefined; ; ) {
      const query = { ...selectors, limit: PAGE_SIZE, continue: next };
      const call: Call = {
        method: 'GET',
        path: pathOf(kind, { namespace }),
        query,
        signal,
        timeoutMs: LIST_TIMEOUT_MS,
      };
      // Rollouts are read only where one is known to exist, so a refusal may be that of a starting API server.
      const answer = retrying(
        () => this.reading(() => this.json<Page<Objects[K]>>(call)),
        ...(kind === 'Rollout' ? [403] : []),
      );
      const page = await (KINDS[kind].custom ? answer.catch(unless(403, 404)) : answer);
      if (!page) return { items: [], resourceVersion: '' };
      for (const item of page.items ?? []) items.push(trim(kind, item));
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  /** Resolves when the server ends the watch. A resourceVersion that is too old is thrown as a 410. */
  watch<K extends Kind>(
    kind: K,
    { namespace, ...selectors }: Scope,
    from: { resourceVersion: string; signal: AbortSignal; onOpen: () => void },
    onChange: (change: Change<Objects[K]>) => void,
  ): Promise<void> {
    const { resourceVersion, signal, onOpen } = from;
    const query = { ...selectors, resourceVersion, watch: 1, allowWatchBookmarks: 1, timeoutSeconds: WATCH_SECONDS };
    const timeoutMs = (WATCH_SECONDS + 5) * 1000;
    return this.stream({ method: 'GET', path: pathOf(kind, { namespace }), query, signal, timeoutMs }, async (body) => {
      onOpen();
      for await (const line of createInterface({ input: body })) {
        const change = JSON.parse(line) as Change<Objects[K]> | { type: 'ERROR'; object: Status };
        if (change.type === 'ERROR') throw new ApiError(change.object.code ?? 500, change.object);
        if (change.type !== 'BOOKMARK') trim(kind, change.object);
        onChange(change);
      }
    });
  }

  create<K extends Kind>(kind: K, namespace: string, object: object): Promise<Objects[K]> {
    const body = { apiVersion: KINDS[kind].apiVersion, kind, ...object };
    return this.write({ method: 'POST', path: pathOf(kind, { namespace }), body });
  }

  /** A merge patch, or a JSON patch when given an array. */
  patch<K extends Kind>(kind: K, address: Address, patch: object, subresource?: 'scale'): Promise<Objects[K]> {
    return this.write({
      method: 'PATCH',
      path: pathOf(kind, address) + (subresource ? `/${subresource}` : ''),
      body: patch,
      contentType: Array.isArray(patch) ? 'application/json-patch+json' : 'application/merge-patch+json',
    });
  }

  /** Deletes this very object, never a successor with its name. One that is already gone is no error. */
  async delete(
    kind: Kind,
    { metadata }: KubeObject,
    options: { unchanged?: true; gracePeriodSeconds?: number } = {},
  ): Promise<void> {
    const preconditions = { uid: metadata.uid, resourceVersion: options.unchanged && metadata.resourceVersion };
    const body = { preconditions, gracePeriodSeconds: options.gracePeriodSeconds };
    await this.json({ method: 'DELETE', path: pathOf(kind, metadata), body }).catch(unless(404));
  }

  private write<T>(call: Call): Promise<T> {
    return this.json<T>({ ...call, query: { fieldManager: FIELD_MANAGER } });
  }
}
