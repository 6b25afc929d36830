import { matches } from '../objects/selectors.js';
import type { Labels } from '../objects/types.js';
import type { Policy } from './policy.js';

export function nodeMode({ mode, scope }: Policy, labels: Labels | undefined): 'enforce' | 'observe' | 'ignore' {
  if (scope.nodes && !matches(scope.nodes, labels)) return 'ignore';
  return matches(scope.observeNodes, labels) ? 'observe' : mode;
}

export function namespaceInScope({ scope }: Policy, namespace: string): boolean {
  if (scope.excludeNamespaces.includes(namespace)) return false;
  return scope.namespaces.length === 0 || scope.namespaces.includes(namespace);
}
