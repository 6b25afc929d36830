import * as iam from 'aws-cdk-lib/aws-iam';
import * as logs from 'aws-cdk-lib/aws-logs';
import { ArnFormat, type RemovalPolicy, Stack } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import type { PresurgeProps } from './props.js';

/** One group for all three functions, so that one query shows a whole workflow. */
export function createLogGroup(scope: Construct, props: PresurgeProps, removalPolicy: RemovalPolicy): logs.LogGroup {
  const { encryptionKey, logRetention = logs.RetentionDays.ONE_MONTH } = props;
  encryptionKey?.addToResourcePolicy(logsKeyStatement(Stack.of(scope)));
  return new logs.LogGroup(scope, 'Logs', { retention: logRetention, encryptionKey, removalPolicy });
}

function logsKeyStatement(stack: Stack): iam.PolicyStatement {
  // Naming the group itself would be circular: it cannot be created before the key admits it.
  const groups = stack.formatArn({
    service: 'logs',
    resource: 'log-group',
    resourceName: '*',
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
  return new iam.PolicyStatement({
    principals: [new iam.ServicePrincipal(`logs.${stack.region}.amazonaws.com`)],
    actions: ['kms:Encrypt', 'kms:Decrypt', 'kms:ReEncrypt*', 'kms:GenerateDataKey*', 'kms:DescribeKey'],
    resources: ['*'],
    conditions: { ArnLike: { 'kms:EncryptionContext:aws:logs:arn': groups } },
  });
}
