import { HOME_NAMESPACE } from '../shared/contract/names.js';
import type { Kube } from '../shared/kube/client.js';
import { Feed } from '../shared/kube/feed.js';
import { versionOf } from '../shared/objects/inventory.js';
import type { ConfigMap } from '../shared/objects/types.js';
import { contentsOf, TYPE_LABEL } from '../shared/store/layout.js';
import type { Workflow } from '../shared/workflows/record.js';

const MOST_READ_BY_NAME = 8;

/** Workflow records, kept current by a watch. */
export class Board {
  private failure: unknown;
  private readonly maps = new Map<string, ConfigMap>();
  private readonly closing = new AbortController();
  private wake: () => void = () => {};

  /** The workflows with these ids, or all of them. */
  static async open(kube: Kube, ids?: string[]): Promise<Board> {
    const board = new Board();
    const watch = { namespace: HOME_NAMESPACE, labelSelector: `${TYPE_LABEL}=workflow` };
    const wanted = ids && new Set(ids);
    const feed = new Feed(
      kube,
      { kind: 'ConfigMap', watch, signal: board.closing.signal },
      {
        put: (map) => (wanted?.has(map.metadata.name) === false ? undefined : board.put(map)),
        drop: ({ metadata }) => {
          board.maps.delete(metadata.name);
          board.wake();
        },
        touch: () => {},
        fail: (error) => {
          board.failure = error;
          board.wake();
        },
      },
    );
    const isFew = ids !== undefined && ids.length > 0 && ids.length <= MOST_READ_BY_NAME;
    await feed.read(isFew ? ids.map((id) => ({ ...watch, fieldSelector: `metadata.name=${id}` })) : [watch]);
    return board;
  }

  get workflows(): Workflow[] {
    return contentsOf([...this.maps.values()]).workflows.sort((a, b) => a.node.name.localeCompare(b.node.name));
  }

  /** Resolves at the next change, or after `limitMs`. */
  next(limitMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const end = (): void => {
        clearTimeout(timer);
        if (this.failure) reject(this.failure);
        else resolve();
      };
      const timer = setTimeout(end, limitMs);
      this.wake = end;
    });
  }

  close(): void {
    this.closing.abort();
  }

  private put(map: ConfigMap): void {
    const known = this.maps.get(map.metadata.name);
    if (!known || versionOf(known) < versionOf(map)) this.maps.set(map.metadata.name, map);
    this.wake();
  }
}
