import { conditionOf } from './pods.js';

export type Stage = 'ImagePullBackOff' | 'Running' | 'Succeeded' | 'Failed';

/** What a kubelet has to say about a pod. */
export interface PodReport {
  stage: Stage;
  containersReady: boolean;
  ready: boolean;
  /** Gates that the lab opens, standing in for a load balancer's controller. */
  openGates: string[];
}

/** The report as a strategic merge patch of `status`, which leaves other writers' conditions alone. */
export function statusPatch(pod: any, report: PodReport, podIP: string, now: string): object {
  const finished = report.stage === 'Succeeded' || report.stage === 'Failed';
  const unreadyReason = finished ? 'PodCompleted' : 'ContainersNotReady';
  const condition = (type: string, holds: boolean, reason?: string): object => {
    const status = holds ? 'True' : 'False';
    const before = conditionOf(pod, type);
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : now;
    return { type, status, lastTransitionTime, reason: holds ? null : reason };
  };
  const startTime = pod.status?.startTime ?? now;
  return {
    phase: report.stage === 'ImagePullBackOff' ? 'Pending' : report.stage,
    startTime,
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: [
      condition('PodScheduled', true),
      condition('PodReadyToStartContainers', !finished),
      condition('Initialized', true),
      condition('ContainersReady', report.containersReady, unreadyReason),
      condition('Ready', report.ready, report.containersReady ? 'ReadinessGatesNotReady' : unreadyReason),
      ...report.openGates.map((gate) => condition(gate, true)),
    ],
    containerStatuses: pod.spec.containers.map(({ name, image }: any) => ({
      name,
      image,
      imageID: '',
      restartCount: 0,
      ready: report.containersReady,
      started: report.stage === 'Running',
      state: containerState(report.stage, image, startTime, now),
    })),
  };
}

function containerState(stage: Stage, image: string, startedAt: string, finishedAt: string): object {
  switch (stage) {
    case 'ImagePullBackOff':
      return { waiting: { reason: stage, message: `Back-off pulling image "${image}"` } };
    case 'Running':
      return { running: { startedAt } };
    case 'Succeeded':
      return { terminated: { exitCode: 0, reason: 'Completed', startedAt, finishedAt } };
    case 'Failed':
      return { terminated: { exitCode: 143, reason: 'Error', startedAt, finishedAt } };
  }
}
