import { Logger } from '@aws-lambda-powertools/logger';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { cloudOf } from '../shared/aws/cloud.js';
import { eksAccess } from '../shared/aws/cluster-access.js';
import { sqsStepQueue } from '../shared/aws/step-queue.js';
import { Fault } from '../shared/contract/errors.js';
import { ENV, METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName, SLICE_SECONDS } from '../shared/contract/stack.js';
import type { Engine } from '../shared/engine/engine.js';
import { tokenAccess } from '../shared/kube/access.js';
import { Kube } from '../shared/kube/client.js';
import { Records } from '../shared/store/records.js';

const counts = new Map<MetricName, number>();
let engine: Engine | undefined;

/** Runs one invocation on the engine, which is kept, with its connections, while the function stays warm. */
export async function invoke<T>(work: (engine: Engine) => Promise<T>): Promise<T> {
  engine ??= engineFromEnvironment();
  try {
    return await work(engine);
  } finally {
    publishMetrics();
  }
}

/** Only the messages that failed come back, so that one bad message never holds up its batch. */
export async function invokeOnBatch(
  { Records: records }: SQSEvent,
  handle: (engine: Engine, bodies: string[]) => Promise<PromiseSettledResult<unknown>[]>,
): Promise<SQSBatchResponse> {
  const results = await invoke((each) =>
    handle(
      each,
      records.map(({ body }) => body),
    ),
  );
  const failed = records.filter((_, index) => results[index]?.status !== 'fulfilled');
  return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}

function engineFromEnvironment(): Engine {
  const cluster = required(ENV.cluster);
  const kube = new Kube(tokenAccess(eksAccess(cluster)));
  const logger = new Logger({ serviceName: 'presurge', persistentKeys: { cluster } });
  return {
    kube,
    records: new Records(kube),
    queue: sqsStepQueue({ steps: required(ENV.stepsQueue), deadLetter: required(ENV.deadLetterQueue) }),
    cloud: cloudOf({ cluster, signals: listIn(ENV.signals), hooks: listIn(ENV.hooks), groups: listIn(ENV.groups) }),
    telemetry: {
      log: (level, message, fields = {}) => logger[level](message, fields),
      count: (metric, value = 1) => void counts.set(metric, (counts.get(metric) ?? 0) + value),
    },
    identity: process.env.AWS_LAMBDA_FUNCTION_NAME ?? 'lambda',
    sliceMs: SLICE_SECONDS * 1000,
    isDeployed: true,
  };
}

/** CloudWatch's embedded metric format, with the one dimension that the alarms ask for. */
function publishMetrics(): void {
  if (counts.size === 0) return;
  const Metrics = [...counts.keys()].map((Name) => ({ Name, Unit: 'Count' }));
  const CloudWatchMetrics = [{ Namespace: METRIC_NAMESPACE, Dimensions: [[METRIC_DIMENSION]], Metrics }];
  const line = {
    _aws: { Timestamp: Date.now(), CloudWatchMetrics },
    [METRIC_DIMENSION]: required(ENV.cluster),
    ...Object.fromEntries(counts),
  };
  counts.clear();
  // The runtime's console would put a prefix before the JSON.
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

function required(name: string): string {
  const value = process.env[name];
  if (!value)
    throw new Fault(`The environment variable ${name} is not set. Deploy this function with the Presurge construct.`);
  return value;
}

function listIn<T extends string>(name: string): T[] {
  return JSON.parse(process.env[name] ?? '[]') as T[];
}
