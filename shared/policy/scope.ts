import { matches } from '../objects/selectors.js';
import type { Node } from '../objects/types.js';
import type { Policy } from './policy.js';

/** Whether presurge answers signals about the node. A person may drain any node. */
export function nodeInScope({ scope }: Policy, node: Pick<Node, 'metadata'>): boolean {
  return !scope.nodes || matches(scope.nodes, node.metadata.labels);
}

/** Give the cluster's policy beside any file's: its `observe` is the kill switch, and holds outside its scope too. */
export function isObserved(node: Pick<Node, 'metadata'>, ...policies: Policy[]): boolean {
  return policies.some(({ mode, scope }) => mode === 'observe' || matches(scope.observeNodes, node.metadata.labels));
}

export function namespaceInScope({ scope }: Policy, namespace: string): boolean {
  if (scope.excludeNamespaces.includes(namespace)) return false;
  return scope.namespaces.length === 0 || scope.namespaces.includes(namespace);
}
