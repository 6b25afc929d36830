import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: any;
}

export type OnEvent = (event: WatchEvent) => void;

export interface WatchSource {
  list(): Promise<any>;
  open(resourceVersion: string, signal: AbortSignal): Promise<IncomingMessage>;
}

const RECONNECT_MS = 100;

/** Lists, then watches; resumes where it was dropped, and lists again when that point has expired. */
export class Watch {
  /** The latest state of every object, by UID. */
  readonly objects = new Map<string, any>();
  /** How often history had expired. A relist restores the state, but not the steps that led to it. */
  relists = 0;
  private resourceVersion = '';
  private expired = false;
  private readonly stopping = new AbortController();

  constructor(
    private readonly onEvent: OnEvent,
    private readonly source: WatchSource,
  ) {}

  async start(): Promise<void> {
    this.replaceAll(await this.source.list());
    void this.follow();
  }

  stop(): void {
    this.stopping.abort();
  }

  // Only the I/O is forgiven here: an exception from a listener must surface.
  private async follow(): Promise<void> {
    while (!this.stopping.signal.aborted) {
      if (this.expired) await this.relist();
      if (!this.expired) await this.stream();
      await sleep(RECONNECT_MS);
    }
  }

  private async relist(): Promise<void> {
    const list = await this.source.list().catch(() => undefined);
    if (!list || this.stopping.signal.aborted) return;
    this.relists++;
    this.expired = false;
    this.replaceAll(list);
  }

  private async stream(): Promise<void> {
    const response = await this.source.open(this.resourceVersion, this.stopping.signal).catch(() => undefined);
    if (!response) return;
    const closed = new Promise((resolve) => response.on('close', resolve).on('error', resolve));
    if (response.statusCode === 410) this.expired = true;
    if (response.statusCode !== 200) response.resume();
    else {
      createInterface({ input: response })
        .on('line', (line) => this.receive(line))
        .on('error', () => response.destroy());
    }
    await closed;
  }

  private receive(line: string): void {
    if (this.stopping.signal.aborted) return;
    const event = JSON.parse(line);
    if (event.type === 'ERROR') {
      this.expired = event.object.code === 410;
      return;
    }
    this.resourceVersion = event.object.metadata.resourceVersion;
    if (event.type !== 'BOOKMARK') this.emit(event);
  }

  private replaceAll(list: any): void {
    const listed = new Set(list.items.map((object: any) => object.metadata.uid));
    for (const [uid, object] of this.objects) if (!listed.has(uid)) this.emit({ type: 'DELETED', object });
    for (const object of list.items) {
      const known = this.objects.get(object.metadata.uid);
      if (known?.metadata.resourceVersion === object.metadata.resourceVersion) continue;
      this.emit({ type: known ? 'MODIFIED' : 'ADDED', object });
    }
    this.resourceVersion = list.metadata.resourceVersion;
  }

  private emit(event: WatchEvent): void {
    if (event.type === 'DELETED') this.objects.delete(event.object.metadata.uid);
    else this.objects.set(event.object.metadata.uid, event.object);
    this.onEvent(event);
  }
}
