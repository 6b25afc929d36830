import {
  type AutoScalingClient,
  type AutoScalingGroup,
  type DescribeAutoScalingGroupsCommandInput,
  paginateDescribeAutoScalingGroups,
} from '@aws-sdk/client-auto-scaling';
import { calling } from './fault.js';

/** Every page of one DescribeAutoScalingGroups query. */
export function describeGroups(
  client: AutoScalingClient,
  subject: string,
  query: DescribeAutoScalingGroupsCommandInput,
): Promise<AutoScalingGroup[]> {
  return calling('autoscaling:DescribeAutoScalingGroups', subject, async () => {
    const groups: AutoScalingGroup[] = [];
    for await (const page of paginateDescribeAutoScalingGroups({ client, pageSize: 100 }, query)) {
      groups.push(...(page.AutoScalingGroups ?? []));
    }
    return groups;
  });
}
