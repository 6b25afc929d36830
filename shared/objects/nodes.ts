import { CORDON_MARK } from '../contract/names.js';
import { isOurField } from './owners.js';
import type { Node, Taint } from './types.js';

export const NODEGROUP_LABEL = 'eks.amazonaws.com/nodegroup';
export const CORDON_FIELD = ['spec', 'unschedulable'] as const;
export const CORDON_TAINT: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export function isNodeReady(node: Node): boolean {
  return node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

export function instanceIdOf(node: Node): string | undefined {
  return node.spec.providerID?.match(/\/(i-[0-9a-z]+)$/)?.[1];
}

export function bootIdOf(node: Node): string {
  return node.status?.nodeInfo?.bootID ?? '';
}

/** The mark alone would outlive an uncordon by hand, and then claim the next person's cordon. */
export function isCordonedByUs(node: Node): boolean {
  const tracked = node.metadata.managedFields !== undefined;
  return (
    node.spec.unschedulable === true &&
    node.metadata.annotations?.[CORDON_MARK] !== undefined &&
    (!tracked || isOurField(node, CORDON_FIELD))
  );
}

export function isCordonedByOthers(node: Node): boolean {
  return node.spec.unschedulable === true && !isCordonedByUs(node);
}

/** EKS and Karpenter answer interruptions of their nodes with a drain of their own. */
export function hasOwnDrainer(node: Node): boolean {
  const labels = node.metadata.labels;
  return labels?.[NODEGROUP_LABEL] !== undefined || labels?.['karpenter.sh/nodepool'] !== undefined;
}
