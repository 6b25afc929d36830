import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { Duration } from 'aws-cdk-lib/core';
import { METRIC, METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName } from '../shared/contract/stack.js';

/** Each sweep reports these anew, so adding them up would count one thing many times. */
const LEVELS: MetricName[] = [METRIC.stuck, METRIC.invalidPolicy];

export function clusterMetric(
  cluster: string,
  name: MetricName,
  options?: cloudwatch.MetricOptions,
): cloudwatch.Metric {
  return new cloudwatch.Metric({
    namespace: METRIC_NAMESPACE,
    metricName: name,
    dimensionsMap: { [METRIC_DIMENSION]: cluster },
    statistic: LEVELS.includes(name) ? cloudwatch.Stats.MAXIMUM : cloudwatch.Stats.SUM,
    period: Duration.minutes(5),
    ...options,
  });
}
