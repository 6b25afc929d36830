/** Which signals are presurge's business. A string says why one is not. */
import type { SignalName } from '../contract/stack.js';
import { instanceIdOf } from '../objects/nodes.js';
import type { Node } from '../objects/types.js';
import type { Policy } from '../policy/policy.js';
import { nodeInScope } from '../policy/scope.js';
import type { NodeSignal, Signal } from './signal.js';

const SWITCHES: Record<Signal['kind'], SignalName> = {
  spot: 'spot',
  'capacity-reservation': 'capacity-reservation',
  rebalance: 'rebalance',
  'terminate-hook': 'lifecycle',
  'launch-hook': 'lifecycle',
  maintenance: 'health',
  'instance-down': 'state',
  'instance-running': 'state',
  'nodegroup-update': 'upgrade',
};

export function reasonToDrop(
  signal: Signal,
  { signals, cluster }: { signals: readonly SignalName[]; cluster?: string },
): string | undefined {
  if (!signals.includes(SWITCHES[signal.kind])) return `the ${SWITCHES[signal.kind]} signal is switched off`;
  const isElsewhere = signal.kind === 'nodegroup-update' && signal.cluster !== (cluster ?? signal.cluster);
  return isElsewhere ? `it is about the cluster ${signal.cluster}` : undefined;
}

export function nodeFor(signal: NodeSignal, nodes: readonly Node[], policy: Policy): Node | string {
  const node = nodes.find((each) => instanceIdOf(each) === signal.instanceId);
  if (!node) return `${signal.instanceId} is not a node of this cluster`;
  if ('inService' in signal && !signal.inService) return `${signal.instanceId} is in a warm pool`;
  return nodeInScope(policy, node) ? node : `the node ${node.metadata.name} is outside the policy's scope`;
}
