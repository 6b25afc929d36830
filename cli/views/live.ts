import { createLogUpdate } from 'log-update';
import type { Kube } from '../../shared/kube/client.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { beforeEachNote, widthOf } from './output.js';
import { historyOf } from './summary.js';
import { renderEntry, renderWorkflows } from './workflows.js';

const FRAME_MS = 100;

/** Progress: redrawn in place on a terminal, and one line for each change in a pipe. */
export class LiveView {
  private readonly frame: ReturnType<typeof createLogUpdate> | undefined;
  private readonly shown = new Set<string>();
  private readonly seen = new WeakSet<Workflow>();
  private drawnAt = 0;

  /** In a pipe, history from before `since` is left out. */
  constructor(
    private readonly kube: Kube,
    private readonly since: number,
    private readonly stream: NodeJS.WriteStream = process.stderr,
  ) {
    // The cursor stays visible, because hiding it would take signal handlers that end the process.
    this.frame = stream.isTTY ? createLogUpdate(stream, { showCursor: true }) : undefined;
    beforeEachNote(() => this.frame?.clear());
  }

  show(workflows: Workflow[], isLeaseHeld = true): void {
    if (this.frame) this.redraw(workflows, isLeaseHeld);
    else for (const workflow of workflows) this.list(workflow);
  }

  close(): void {
    this.frame?.clear();
  }

  private redraw(workflows: Workflow[], isLeaseHeld: boolean): void {
    if (Date.now() < this.drawnAt + FRAME_MS) return;
    this.drawnAt = Date.now();
    const lines = renderWorkflows(workflows, { now: this.kube.now(), isLeaseHeld }, widthOf(this.stream));
    const room = Math.max(4, (this.stream.rows || 40) - 3);
    this.frame?.(
      lines.length > room
        ? [...lines.slice(0, room), `… and ${lines.length - room} more lines`].join('\n')
        : lines.join('\n'),
    );
  }

  private list(workflow: Workflow): void {
    if (this.seen.has(workflow)) return;
    this.seen.add(workflow);
    for (const entry of historyOf(workflow).filter(({ at }) => at >= this.since)) {
      const key = `${workflow.id} ${entry.at} ${entry.subject} ${entry.stage} ${entry.code}`;
      if (!this.shown.has(key)) this.stream.write(`${renderEntry(entry, workflow.node.name)}\n`);
      this.shown.add(key);
    }
  }
}
