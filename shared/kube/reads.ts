/** How the planner's needs become requests. */
import type { Inventory, Need } from '../objects/inventory.js';
import type { Scope } from './client.js';

const MOST = { namespaces: 12, names: 64, nodes: 8, podWatches: 64, shareOfNodes: 0.1 };

/** Needs of one kind and shape can be read together. */
export function batchOf({ kind, namespace, name, node, label, selector }: Need): string {
  const shape = [namespace, name, node, selector].map((part) => Number(part !== undefined));
  return `${kind}|${shape.join('')}|${label?.[0] ?? ''}`;
}

export function scopeOf({ namespace, name, node, selector }: Need): Scope {
  const fieldSelector = name ? `metadata.name=${name}` : node ? `spec.nodeName=${node}` : undefined;
  return { namespace, fieldSelector, labelSelector: selector };
}

/** Whether, with `total` needs like this one, a single read of the whole kind is the cheaper way. */
export function isBetterWhole(
  { kind, name, node, namespace, label }: Need,
  total: number,
  inventory: Inventory,
): boolean {
  if (kind === 'ConfigMap' || label) return false;
  if (kind === 'Pod') {
    const isKnown = node !== undefined && total > MOST.nodes && inventory.has({ kind: 'Node' });
    return total > MOST.podWatches || (isKnown && total > inventory.all('Node').length * MOST.shareOfNodes);
  }
  if (name) return total > (kind === 'Node' ? MOST.nodes : MOST.names);
  return namespace !== undefined && total > MOST.namespaces;
}

/** While many nodes are being read, their pods wait: how to read those best depends on the size of the cluster. */
export function timely(needs: Need[], inventory: Inventory): Need[] {
  const nodes = needs.filter(({ kind, name }) => kind === 'Node' && name !== undefined);
  const isSizeComing = nodes.length > MOST.nodes && !inventory.has({ kind: 'Node' });
  return isSizeComing ? needs.filter(({ node }) => node === undefined) : needs;
}
