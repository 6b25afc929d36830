import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import type * as logs from 'aws-cdk-lib/aws-logs';
import { Duration, Stack, Validations } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { ACCESS_GROUP } from '../shared/contract/names.js';
import { bundleFolder } from './assets.js';
import type { Network } from './network.js';
import { drainStatements, networkStatements } from './permissions.js';
import type { Settings } from './settings.js';
import { type FunctionName, SIZES } from './sizing.js';

export interface ClusterFunctionProps extends lambda.FunctionOptions, Network {
  settings: Settings;
  logGroup: logs.ILogGroup;
  statements?: iam.PolicyStatement[];
}

/** A function with a role of its own, which the cluster knows as a member of `ACCESS_GROUP`. */
export class ClusterFunction extends Construct {
  readonly role: iam.Role;
  readonly handler: lambda.Function;

  constructor(scope: Construct, name: FunctionName, props: ClusterFunctionProps) {
    super(scope, name);
    const { settings, statements: _, ...options } = props;
    this.role = this.createRole(props);
    this.handler = new lambda.Function(this, 'Function', {
      ...options,
      description: `presurge ${name} for cluster ${settings.cluster}`,
      role: this.role,
      code: lambda.Code.fromAsset(bundleFolder(name), { exclude: ['*', '!*.cjs'] }),
      handler: 'index.handler',
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      memorySize: SIZES[name].memoryMb,
      timeout: Duration.seconds(SIZES[name].timeoutSeconds),
    });
    Validations.of(this.handler).acknowledge({
      id: 'AwsSolutions-L1',
      reason: 'The runtime is pinned to the newest Node.js that presurge supports, and moves with its releases.',
    });
    const entry = new CfnAccessEntry(this, 'AccessEntry', {
      clusterName: settings.cluster,
      principalArn: this.role.roleArn,
      kubernetesGroups: [ACCESS_GROUP],
    });
    this.handler.node.addDependency(entry);
  }

  private createRole({ settings, logGroup, vpc, statements = [] }: ClusterFunctionProps): iam.Role {
    const stack = Stack.of(this);
    const role = new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com') });
    const all = [...drainStatements(stack, settings), ...statements, ...(vpc ? networkStatements(stack) : [])];
    for (const statement of all) role.addToPolicy(statement);
    logGroup.grantWrite(role);
    Validations.of(role).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason:
        "Wildcards stand only for the cluster's node groups, for the generated id in a named Auto Scaling group's " +
        'ARN, and where AWS takes no resource: Auto Scaling reads, and the network interfaces of a function in a VPC.',
    });
    return role;
  }
}
