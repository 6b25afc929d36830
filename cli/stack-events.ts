import { setTimeout as sleep } from 'node:timers/promises';
import { Queues } from '../shared/aws/queues.js';
import { Fault } from '../shared/contract/errors.js';
import type { StackOutput } from '../shared/contract/stack.js';
import type { Taken } from '../shared/engine/intake.js';
import type { NodeSignal, Signal } from '../shared/notices/signal.js';
import { instanceIdOf } from '../shared/objects/nodes.js';
import type { Node } from '../shared/objects/types.js';
import { nodeInScope } from '../shared/policy/scope.js';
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
  await new Queues(session.options.region).send(deployment.queues.events, [{ body: text }]);
  return Promise.all(
    signals.map((signal) => {
      if (signal.kind === 'nodegroup-update') return { workflows: [] };
      const node = nodes.find((each) => instanceIdOf(each) === signal.instanceId);
      return node
        ? awaitIntake(session, signal, node)
        : { ignored: `${signal.instanceId} is not a node of this cluster` };
    }),
  );
}

async function awaitIntake(
  { kube, records, controls: { policy } }: Session,
  signal: NodeSignal,
  node: Node,
): Promise<Taken> {
  if (!nodeInScope(policy, node)) return { ignored: `the node ${node.metadata.name} is outside the policy's scope` };
  if ('inService' in signal && !signal.inService) return { ignored: `${signal.instanceId} is in a warm pool` };
  for (const limit = Date.now() + INTAKE_LIMIT_MS; Date.now() < limit; await sleep(POLL_MS)) {
    const workflow = await records.get(workflowIdOf(node.metadata.uid));
    const after = afterSignal(workflow, { signal, node, policy, now: kube.now() });
    if (typeof after === 'string') return { ignored: `${signal.kind} for ${node.metadata.name}: ${after}` };
    if (after === workflow) return { workflows: [workflow] };
  }
  throw new Fault(
    'The stack has not taken the event up within a minute. Check its signals, and run `presurge doctor`.',
  );
}
