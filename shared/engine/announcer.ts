import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { METRIC } from '../contract/stack.js';
import type { Call } from '../kube/transport.js';
import type { Entry, Move, Status, Workflow } from '../workflows/record.js';
import { nameOf, type Reference } from '../workloads/group.js';
import type { Engine } from './engine.js';

const EVENTS_AT_ONCE = 2;
const EVENTS_AT_CLOSE = 8;

/** Turns what is new in a workflow's history into log lines, metrics and Kubernetes Events. */
export class Announcer {
  private readonly limit = pLimit(EVENTS_AT_ONCE);
  private readonly posted = new Set<string>();
  private readonly waiting: Call[] = [];
  private readonly pending: Promise<unknown>[] = [];

  constructor(private readonly engine: Engine) {}

  announce(workflow: Workflow, before: Status): void {
    const { status, id, node } = workflow;
    if (status.history === before.history) return;
    const known = new Set(before.history);
    for (const entry of status.history.filter((each) => !known.has(each))) {
      const { text, subject, stage, code } = entry;
      const level = stage === 'stuck' || code === 'deadline-missed' ? 'warn' : 'info';
      this.engine.telemetry.log(level, text, { workflow: id, node: node.name, workload: subject, stage, code });
      if (subject)
        this.announceMove(
          workflow,
          entry,
          status.moves.find((move) => nameOf(move) === subject),
        );
      else this.announceNode(workflow, entry);
    }
  }

  /** Events are a courtesy: they wait for a moment with nothing else to write, and their failures are nobody's concern. */
  flush(): void {
    const post = (call: Call): Promise<unknown> => this.limit(() => this.engine.kube.json(call).catch(() => {}));
    this.pending.push(...this.waiting.splice(0).map(post));
  }

  async close(limitMs: number): Promise<void> {
    this.limit.concurrency = EVENTS_AT_CLOSE;
    this.flush();
    await Promise.race([Promise.all(this.pending), sleep(limitMs, undefined, { ref: false })]);
    this.limit.clearQueue();
  }

  private announceNode({ id, node, status }: Workflow, { stage, code, text }: Entry): void {
    const { telemetry } = this.engine;
    if (code === 'started') telemetry.count(METRIC.started);
    if (code === 'deadline-missed') telemetry.count(METRIC.missedDeadlines);
    if (stage === 'done' && code !== 'released') telemetry.count(METRIC.done);
    const reason = code === 'started' ? 'Started' : { done: 'Done', stuck: 'Stuck', aborted: 'Aborted' }[stage ?? ''];
    if (!reason || status.verdict.code === 'observed') return;
    this.post('default', { apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid }, reason, `${id}: ${text}`);
  }

  private announceMove({ id, node }: Workflow, { stage, text }: Entry, move: Move | undefined): void {
    if (!move) return;
    if (stage === 'finish') this.engine.telemetry.count(METRIC.podsMoved, move.pods);
    const reason = stage === 'finish' ? 'Moved' : stage === 'blocked' ? 'Blocked' : undefined;
    // In a storm one workload leaves many nodes, and one Event says as much.
    const key = `${move.workload.uid}/${reason}`;
    if (!reason || this.posted.has(key)) return;
    this.posted.add(key);
    this.post(
      move.namespace,
      { ...move.workload, namespace: move.namespace },
      reason,
      `${id}, node ${node.name}, by ${move.method}: ${text}`,
    );
  }

  private post(
    namespace: string,
    involvedObject: Reference & { namespace?: string },
    reason: string,
    message: string,
  ): void {
    const { kube } = this.engine;
    const time = new Date(kube.now()).toISOString();
    const body = {
      metadata: { generateName: 'presurge-' },
      ...{ involvedObject, message, reason: `Presurge${reason}`, count: 1, firstTimestamp: time, lastTimestamp: time },
      type: reason === 'Stuck' || reason === 'Blocked' ? 'Warning' : 'Normal',
      source: { component: 'presurge' },
    };
    const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/events`;
    this.waiting.push({ method: 'POST', path, body });
  }
}
