import { stripVTControlCharacters } from 'node:util';
import type { createLogUpdate } from 'log-update';
import type { Kube } from '../../shared/kube/client.js';
import { isStalled } from '../../shared/workflows/pace.js';
import type { Entry, Workflow } from '../../shared/workflows/record.js';
import { beforeEachNote, widthOf } from './output.js';
import { historyOf } from './summary.js';
import { renderEntry, renderFrame } from './workflows.js';

const FRAME_MS = 100;
/** The engine may run in this process, so drawing rests this many times as long as it took. */
const REST = 10;

/** Progress: redrawn in place on a terminal, and one line for each change in a pipe. */
export class LiveView {
  private readonly shown = new Set<string>();
  private readonly seen = new WeakSet<Workflow>();
  private dueAt = 0;

  /** In a pipe, history from before `since` is left out. */
  static async open(kube: Kube, since: number, stream: NodeJS.WriteStream = process.stderr): Promise<LiveView> {
    // The cursor stays visible, because hiding it would take signal handlers that end the process.
    const frame = stream.isTTY ? (await import('log-update')).createLogUpdate(stream, { showCursor: true }) : undefined;
    beforeEachNote(() => frame?.clear());
    return new LiveView(kube, since, stream, frame);
  }

  private constructor(
    private readonly kube: Kube,
    private readonly since: number,
    private readonly stream: NodeJS.WriteStream,
    private readonly frame: ReturnType<typeof createLogUpdate> | undefined,
  ) {}

  show(workflows: Workflow[], isLeaseHeld = true): void {
    if (this.frame) this.redraw(workflows, isLeaseHeld);
    else for (const workflow of workflows) this.list(workflow, isLeaseHeld);
  }

  close(): void {
    this.frame?.clear();
  }

  private redraw(workflows: Workflow[], isLeaseHeld: boolean): void {
    const began = Date.now();
    if (began < this.dueAt) return;
    const view = { now: this.kube.now(), isLeaseHeld };
    const lines = renderFrame(workflows, view, widthOf(this.stream), Math.max(4, (this.stream.rows || 40) - 2));
    this.frame?.(lines.length > 0 ? lines.join('\n') : 'No workflows yet.');
    this.dueAt = began + Math.min(1000, Math.max(FRAME_MS, REST * (Date.now() - began)));
  }

  private list(workflow: Workflow, isLeaseHeld: boolean): void {
    if (!this.seen.has(workflow))
      for (const entry of historyOf(workflow).filter(({ at }) => at >= this.since)) this.tell(workflow, entry);
    this.seen.add(workflow);
    // A stall writes nothing to the record, and in a pipe it would look like any other wait.
    if (isStalled(workflow, isLeaseHeld, this.kube.now())) {
      const text = `No process has driven this workflow since then. Run: presurge replay ${workflow.id}`;
      this.tell(workflow, { at: workflow.status.seenAt, stage: 'stalled', text });
    }
  }

  private tell({ id, node }: Workflow, entry: Entry): void {
    const key = `${id} ${entry.at} ${entry.subject} ${entry.stage} ${entry.text}`;
    // Colour follows stdout, which may be a terminal while this stream is a file.
    if (!this.shown.has(key)) this.stream.write(`${stripVTControlCharacters(renderEntry(entry, node.name))}\n`);
    this.shown.add(key);
  }
}
