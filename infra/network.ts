import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import type { PresurgeProps } from './props.js';

export type Network = Pick<lambda.FunctionProps, 'vpc' | 'vpcSubnets' | 'securityGroups'>;

export function createNetwork(scope: Construct, { cluster, vpc, vpcSubnets, securityGroups }: PresurgeProps): Network {
  if (!vpc) return {};
  if (securityGroups) return { vpc, vpcSubnets, securityGroups: [...securityGroups] };

  const group = new ec2.SecurityGroup(scope, 'SecurityGroup', {
    vpc,
    description: 'presurge functions',
    allowAllOutbound: false,
  });
  group.addEgressRule(ec2.Peer.anyIpv4(), ec2.Port.HTTPS, 'Kubernetes API, AWS APIs and the webhook');
  if (isConnectable(cluster)) group.connections.allowTo(cluster, ec2.Port.HTTPS, 'presurge to the Kubernetes API');
  return { vpc, vpcSubnets, securityGroups: [group] };
}

function isConnectable(cluster: unknown): cluster is ec2.IConnectable {
  return typeof cluster === 'object' && cluster !== null && 'connections' in cluster;
}
