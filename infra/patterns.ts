import type { EventPattern } from 'aws-cdk-lib/aws-events';
import type { SignalName } from '../shared/contract/stack.js';
import { EKS_TERMINATE_HOOK } from '../shared/contract/stack.js';
import type { Settings } from './settings.js';

/** EC2 and Health events name no cluster, so those patterns match every instance in the region; intake sorts them. */
export function eventPatterns({ cluster, hooks, groups }: Settings, region: string): Record<SignalName, EventPattern> {
  // A managed node group that scales in. presurge drains beside EKS, and leaves the hook to it.
  const managed = { LifecycleHookName: [EKS_TERMINATE_HOOK] };
  return {
    spot: { source: ['aws.ec2'], detailType: ['EC2 Spot Instance Interruption Warning'] },
    'capacity-reservation': {
      source: ['aws.ec2'],
      detailType: ['EC2 Capacity Reservation Instance Interruption Warning'],
    },
    rebalance: { source: ['aws.ec2'], detailType: ['EC2 Instance Rebalance Recommendation'] },
    lifecycle: {
      source: ['aws.autoscaling'],
      detailType: ['EC2 Instance-terminate Lifecycle Action', 'EC2 Instance-launch Lifecycle Action'],
      detail:
        hooks.length > 0 ? { $or: [{ AutoScalingGroupName: groups, LifecycleHookName: hooks }, managed] } : managed,
    },
    health: {
      source: ['aws.health'],
      detailType: ['AWS Health Event'],
      // A region also gets copies of the events of the regions it backs up.
      detail: { service: ['EC2'], eventTypeCategory: ['scheduledChange'], eventRegion: [region] },
    },
    state: {
      source: ['aws.ec2'],
      detailType: ['EC2 Instance State-change Notification'],
      detail: { state: ['running', 'stopping', 'stopped', 'shutting-down', 'terminated'] },
    },
    upgrade: {
      source: ['aws.eks'],
      detailType: ['AWS API Call via CloudTrail'],
      detail: {
        eventSource: ['eks.amazonaws.com'],
        eventName: ['UpdateNodegroupVersion'],
        errorCode: [{ exists: false }],
        // Published examples disagree on the key.
        $or: [{ requestParameters: { name: [cluster] } }, { requestParameters: { clusterName: [cluster] } }],
      },
    },
  };
}
