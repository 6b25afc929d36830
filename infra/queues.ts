import type * as kms from 'aws-cdk-lib/aws-kms';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import { Duration, type RemovalPolicy, Validations } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import type { StackOutput } from '../shared/contract/stack.js';
import { REDELIVERY, type Redelivery } from './sizing.js';

export type Queues = Record<keyof StackOutput['queues'], sqs.Queue>;

export function createQueues(scope: Construct, removalPolicy: RemovalPolicy, key?: kms.IKey): Queues {
  const secured: sqs.QueueProps = {
    enforceSSL: true,
    encryption: key ? sqs.QueueEncryption.KMS : sqs.QueueEncryption.SQS_MANAGED,
    encryptionMasterKey: key,
  };
  const deadLetter = parkingQueue(scope, 'DeadLetterQueue', { ...secured, removalPolicy });
  const undelivered = parkingQueue(scope, 'UndeliveredQueue', { ...secured, removalPolicy });
  Validations.of(undelivered).acknowledge({
    id: 'AwsSolutions-SQS3',
    reason: 'This is itself the dead-letter queue of the EventBridge targets.',
  });
  return {
    events: new sqs.Queue(scope, 'EventsQueue', { ...secured, ...retried(REDELIVERY.events, deadLetter) }),
    steps: new sqs.Queue(scope, 'StepsQueue', { ...secured, ...retried(REDELIVERY.steps, deadLetter) }),
    deadLetter,
    undelivered,
  };
}

function parkingQueue(
  scope: Construct,
  id: string,
  props: sqs.QueueProps & { removalPolicy: RemovalPolicy },
): sqs.Queue {
  const queue = new sqs.Queue(scope, id, { ...props, retentionPeriod: Duration.days(14) });
  // A queue that outlives the stack stays TLS-only.
  (queue.node.findChild('Policy') as sqs.QueuePolicy).applyRemovalPolicy(props.removalPolicy);
  return queue;
}

function retried({ visibilitySeconds, retrySeconds }: Redelivery, deadLetter: sqs.IQueue): sqs.QueueProps {
  return {
    // A message keeps its age when it is dead-lettered, so this stays well under that queue's retention.
    retentionPeriod: Duration.days(4),
    visibilityTimeout: Duration.seconds(visibilitySeconds),
    deadLetterQueue: { queue: deadLetter, maxReceiveCount: Math.ceil(retrySeconds / visibilitySeconds) },
  };
}
