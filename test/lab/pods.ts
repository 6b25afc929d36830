import { pathOf } from './paths.js';

export type Labels = Record<string, string>;

export function podPath(pod: any): string {
  return pathOf('Pod', pod.metadata.namespace, pod.metadata.name);
}

export function conditionOf(object: any, type: string): any {
  return object.status?.conditions?.find((condition: any) => condition.type === type);
}

export function isReady(pod: any): boolean {
  return conditionOf(pod, 'Ready')?.status === 'True';
}

export function isTerminating(pod: any): boolean {
  return pod.metadata.deletionTimestamp !== undefined;
}

export function isFinished(pod: any): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

export function hasLabels(object: any, labels: Labels): boolean {
  return Object.entries(labels).every(([key, value]) => object.metadata.labels?.[key] === value);
}
