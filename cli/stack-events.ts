import { setTimeout as sleep } from 'node:timers/promises';
import { Nodegroups } from '../shared/aws/nodegroups.js';
import { Queues } from '../shared/aws/queues.js';
import { Fault } from '../shared/contract/errors.js';
import type { StackOutput } from '../shared/contract/stack.js';
import type { Taken } from '../shared/engine/intake.js';
import { nodeFor, reasonToDrop } from '../shared/notices/screen.js';
import type { NodeSignal, Signal } from '../shared/notices/signal.js';
import type { Node } from '../shared/objects/types.js';
import { workflowIdOf } from '../shared/workflows/request.js';
import { afterSignal } from '../shared/workflows/signals.js';
import type { Session } from './connection.js';

const INTAKE_LIMIT_MS = 60_000;
const POLL_MS = 200;

/** Puts the event on the stack's queue, and waits until its intake has done what the same rules say it will. */
export async function emitThroughStack(
  session: Session,
  deployment: StackOutput,
  text: string,
  signals: Signal[],
): Promise<Taken[]> {
  const { items: nodes } = await session.kube.list('Node');
  // Once an update is being followed, a fault in reading it is only a warning, so a lasting one has to show now.
  for (const signal of signals) {
    if (signal.kind === 'nodegroup-update' && !reasonToDrop(signal, deployment))
      await new Nodegroups(signal.cluster, session.options.region).update(signal.nodegroup, signal.updateId);
  }
  await new Queues(session.options.region).send(deployment.queues.events, [{ body: text }]);
  return Promise.all(
    signals.map((signal) => {
      const ignored = reasonToDrop(signal, deployment);
      if (ignored) return { ignored };
      if (signal.kind === 'nodegroup-update') return { workflows: [] };
      const node = nodeFor(signal, nodes, session.controls.policy);
      return typeof node === 'string' ? { ignored: node } : awaitIntake(session, signal, node);
    }),
  );
}

async function awaitIntake(
  { kube, records, controls: { policy } }: Session,
  signal: NodeSignal,
  node: Node,
): Promise<Taken> {
  for (const limit = Date.now() + INTAKE_LIMIT_MS; Date.now() < limit; await sleep(POLL_MS)) {
    const workflow = await records.get(workflowIdOf(node.metadata.uid));
    const after = afterSignal(workflow, { signal, node, policy, now: kube.now() });
    if (typeof after === 'string') return { ignored: `${signal.kind} for ${node.metadata.name}: ${after}` };
    if (after === workflow) return { workflows: [workflow] };
  }
  throw new Fault('The stack has not taken the event up within a minute. Run `presurge doctor`.');
}
