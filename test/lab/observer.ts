import pRetry from 'p-retry';
import type { Api } from './api.js';
import { type Availability, measure } from './availability.js';
import { isKnownKind, pathOf } from './paths.js';
import type { PodFeed } from './pod-feed.js';
import { PodHistory, type PodRecord } from './pod-history.js';

export type { Availability, PodRecord };

/** Measures what users would have felt. Serving means Ready, not terminating and past `minReadySeconds`. */
export class Observer {
  readonly startedAt = Date.now();
  private lastEventAt = this.startedAt;
  private stoppedAt?: number;
  private readonly histories = new Map<string, PodHistory>();
  private readonly minReadyByOwner = new Map<string, Promise<number>>();
  private readonly lookups: Promise<void>[] = [];
  private readonly relistsBefore: number;
  private readonly unsubscribe: () => void;

  static async start(api: Api, feed: PodFeed, namespace?: string): Promise<Observer> {
    await feed.caughtUp();
    const observer = new Observer(api, feed, namespace);
    await Promise.all(observer.lookups);
    return observer;
  }

  private constructor(
    private readonly api: Api,
    private readonly feed: PodFeed,
    private readonly namespace?: string,
  ) {
    this.relistsBefore = feed.relists;
    for (const pod of feed.pods(namespace)) this.see(pod, false, this.startedAt);
    this.unsubscribe = feed.subscribe(({ type, object: pod }) => {
      if (!namespace || pod.metadata.namespace === namespace) this.see(pod, type === 'DELETED', this.tick());
    });
  }

  /** How often the watch lost its history, as after an API server restart. A dip inside such a gap goes unseen. */
  get gaps(): number {
    return this.feed.relists - this.relistsBefore;
  }

  /** Resolves once everything that has happened so far is in the figures. */
  async caughtUp(): Promise<void> {
    await this.feed.caughtUp();
    await Promise.all(this.lookups);
  }

  /** Catches up, then freezes the figures. */
  async stop(): Promise<void> {
    await this.caughtUp();
    this.unsubscribe();
    this.stoppedAt ??= this.tick();
  }

  /** The figures for the pods labelled `app`. Throws if there were none, so that a typo cannot pass. */
  workload(app: string, namespace = this.namespace): Availability {
    return this.measure(this.historiesOf(app, namespace));
  }

  workloads(): (Availability & { namespace: string; app: string })[] {
    const groups = groupBy(this.histories.values(), ({ app, namespace }) => app && `${namespace}/${app}`);
    return [...groups.values()].map((group) => {
      const { namespace, app } = (group[0] as PodHistory).record;
      return { namespace, app: app as string, ...this.measure(group) };
    });
  }

  /** The figures for each of a workload's template hashes. */
  templates(app: string, namespace = this.namespace): Record<string, Availability> {
    const groups = groupBy(this.historiesOf(app, namespace), ({ hash }) => hash);
    return Object.fromEntries([...groups].map(([hash, group]) => [hash, this.measure(group)]));
  }

  /** In order of appearance. */
  pods(app?: string, namespace = this.namespace): PodRecord[] {
    const histories = app ? this.historiesOf(app, namespace) : [...this.histories.values()];
    return histories.map(({ record }) => ({ ...record }));
  }

  private historiesOf(app: string, namespace?: string): PodHistory[] {
    const histories = [...this.histories.values()].filter(
      ({ record }) => record.app === app && (!namespace || record.namespace === namespace),
    );
    const namespaces = new Set(histories.map(({ record }) => record.namespace));
    if (namespaces.size === 0) throw new Error(`The observer has seen no pod labelled app=${app}.`);
    if (namespaces.size > 1) throw new Error(`app=${app} runs in several namespaces: name one of ${[...namespaces]}.`);
    return histories;
  }

  private measure(histories: PodHistory[]): Availability {
    const to = this.stoppedAt ?? Math.max(Date.now(), this.lastEventAt);
    return measure(
      histories.map((history) => history.spans()),
      { from: this.startedAt, to },
    );
  }

  /** Never the same time twice, so that a dip between two events of one millisecond still shows. */
  private tick(): number {
    this.lastEventAt = Math.max(Date.now(), this.lastEventAt + 0.001);
    return this.lastEventAt;
  }

  private see(pod: any, gone: boolean, now: number): void {
    const history = this.histories.get(pod.metadata.uid) ?? this.meet(pod, now);
    history.see(pod, gone, now);
  }

  private meet(pod: any, now: number): PodHistory {
    const history = new PodHistory(pod, now);
    this.histories.set(pod.metadata.uid, history);
    const lookup = this.minReadySeconds(pod).then((seconds) => {
      history.minReadySeconds = seconds;
    });
    // A failure is for caughtUp to report; the lab may have stopped with nobody asking.
    lookup.catch(() => undefined);
    this.lookups.push(lookup);
    return history;
  }

  private async minReadySeconds(pod: any): Promise<number> {
    const owner = pod.metadata.ownerReferences?.find((reference: any) => reference.controller);
    if (!owner || !isKnownKind(owner.kind)) return 0;
    const read = async (): Promise<number> =>
      (await this.api.find(pathOf(owner.kind, pod.metadata.namespace, owner.name)))?.spec?.minReadySeconds ?? 0;
    const seconds = this.minReadyByOwner.get(owner.uid) ?? pRetry(read, { minTimeout: 200, unref: true });
    this.minReadyByOwner.set(owner.uid, seconds);
    return seconds;
  }
}

function groupBy(
  histories: Iterable<PodHistory>,
  keyOf: (record: PodRecord) => string | undefined,
): Map<string, PodHistory[]> {
  const groups = new Map<string, PodHistory[]>();
  for (const history of histories) {
    const key = keyOf(history.record);
    if (!key) continue;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(history);
  }
  return groups;
}
