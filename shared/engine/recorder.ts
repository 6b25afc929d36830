import { HOME_NAMESPACE } from '../contract/names.js';
import { hasStatus } from '../kube/errors.js';
import type { Mirror } from '../kube/mirror.js';
import { staysOnNode } from '../objects/pods.js';
import { RECORD_KEY, textOf, workflowIn } from '../store/layout.js';
import type { Status, Workflow } from '../workflows/record.js';
import { backoffMs } from './backoff.js';
import type { Engine } from './engine.js';

interface Draft {
  status: Status;
  timer?: NodeJS.Timeout;
  writing?: Promise<void>;
  isDirty: boolean;
  writtenAt: number;
  /** Failed writes in a row, and when the next may be tried. */
  failures: number;
  retryAt: number;
}

/** Progress is written this often at most, times the number of workflows, so that a storm costs no more requests. */
const INTERVAL_MS = 400;
const LEAST_INTERVAL_MS = 1_000;
const RETRY_MS = 50;
const LONGEST_RETRY_MS = 1_000;
const BINDING_MS = 5_000;

/** Holds each workflow's newest status and writes it behind. An end is written at once. */
export class Recorder {
  /** Set when a record can never be written, which ends the slice. */
  failure: unknown;
  private readonly drafts = new Map<string, Draft>();
  private isClosed = false;

  constructor(
    private readonly engine: Engine,
    private readonly mirror: Mirror,
    private readonly mayWrite: () => boolean,
    private readonly onChange: () => void,
  ) {}

  /** Whether every workflow that has ended has been stored as such. */
  get isSettled(): boolean {
    return [...this.drafts.values()].every(({ status }) => !isOver(status));
  }

  /** The stored workflows, each with its newest status. */
  overlay(stored: Workflow[]): Workflow[] {
    const ids = new Set(stored.map(({ id }) => id));
    for (const id of this.drafts.keys()) if (!ids.has(id)) this.discard(id);
    return stored.map((workflow) => ({ ...workflow, status: this.drafts.get(workflow.id)?.status ?? workflow.status }));
  }

  accept({ id, status }: Workflow, before: Status): void {
    const draft = this.drafts.get(id) ?? { status, isDirty: true, writtenAt: Date.now(), failures: 0, retryAt: 0 };
    this.drafts.set(id, Object.assign(draft, { status, isDirty: true }));
    // The next slice must not take a node that has begun for one that the brakes may hold. They hold no deadline.
    const hasBegun = status.state !== before.state && status.deadline === undefined;
    if (hasBegun || isOver(status) || status.ending?.at !== before.ending?.at) draft.writtenAt = 0;
    if (draft.writtenAt === 0) clearTimeout(draft.timer);
    if (draft.writtenAt === 0 || !draft.timer) this.schedule(id, draft);
  }

  /** Writes what is left. A running workflow is stamped even if unchanged: its receipt says when nobody watched. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(
      [...this.drafts].map(async ([id, draft]) => {
        clearTimeout(draft.timer);
        await draft.writing;
        if (this.drafts.has(id)) await this.write(id, draft, draft.status.state === 'running');
      }),
    );
  }

  private schedule(id: string, draft: Draft, soonestMs = 0): void {
    const dueAt = Math.max(
      draft.retryAt,
      draft.writtenAt + Math.max(LEAST_INTERVAL_MS, INTERVAL_MS * this.drafts.size),
    );
    const delay = Math.max(soonestMs, dueAt - Date.now());
    draft.timer = setTimeout(() => {
      draft.timer = undefined;
      draft.writing ??= this.write(id, draft, false).finally(() => {
        draft.writing = undefined;
        if (draft.isDirty && !draft.timer && !this.isClosed && this.drafts.has(id)) this.schedule(id, draft, RETRY_MS);
      });
    }, delay);
  }

  private async write(id: string, draft: Draft, stamp: boolean): Promise<void> {
    const { kube, records } = this.engine;
    const { status } = draft;
    draft.isDirty = false;
    draft.writtenAt = Date.now();
    try {
      if (mayHaveLatecomer(status) && (await this.hasLatecomer(id))) return this.reopen(draft);
      const map = this.mirror.inventory.named('ConfigMap', HOME_NAMESPACE, id);
      if (!map || !this.mayWrite()) return;
      const stored = workflowIn(map);
      // Comparing is costly, and news in the history settles it.
      const isUnchanged =
        status.state === stored.status.state &&
        status.history.at(-1)?.at === stored.status.history.at(-1)?.at &&
        textOf({ ...stored, status: { ...status, seenAt: stored.status.seenAt } }) === map.data?.[RECORD_KEY];
      if (!isUnchanged || stamp)
        this.mirror.put('ConfigMap', await records.save({ ...stored, status: { ...status, seenAt: kube.now() } }, map));
      draft.failures = 0;
      if (isOver(status) && draft.status === status) this.discard(id);
      if (isOver(status)) this.onChange();
    } catch (error) {
      const retryAt = Date.now() + backoffMs(++draft.failures, RETRY_MS, LONGEST_RETRY_MS);
      Object.assign(draft, { isDirty: true, writtenAt: 0, retryAt });
      if (hasStatus(error, 400, 403, 413, 422)) this.failure = error;
      this.onChange();
    }
  }

  /** A pod that was bound just before the cordon may not have come through the watch yet. */
  private async hasLatecomer(id: string): Promise<boolean> {
    const { inventory } = this.mirror;
    const map = inventory.named('ConfigMap', HOME_NAMESPACE, id);
    if (!map) return false;
    const { items } = await this.engine.kube.list('Pod', {
      fieldSelector: `spec.nodeName=${workflowIn(map).node.name}`,
    });
    return items.some((pod) => !staysOnNode(pod) && !pod.metadata.deletionTimestamp);
  }

  private reopen(draft: Draft): void {
    const { status } = draft;
    draft.status = {
      ...status,
      state: 'running',
      step: 'plan',
      endedAt: undefined,
      history: status.history.slice(0, -1),
    };
    this.onChange();
  }

  private discard(id: string): void {
    clearTimeout(this.drafts.get(id)?.timer);
    this.drafts.delete(id);
  }
}

function isOver({ state }: Status): boolean {
  return state !== 'queued' && state !== 'running';
}

/** If the watch has shown a pod stop well after the cordon, it has shown every pod that was bound before that too. */
function mayHaveLatecomer({ verdict, moves, history }: Status): boolean {
  if (verdict.code !== 'drained') return false;
  const safeFrom = (history.findLast(({ code }) => code === 'started')?.at ?? Number.POSITIVE_INFINITY) + BINDING_MS;
  return !moves.some(({ receipt }) => receipt.pods.some(({ old, goneAt = 0 }) => old && goneAt > safeFrom));
}
