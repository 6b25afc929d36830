import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { handleSteps } from '../shared/engine/steps.js';
import { invokeOnBatch } from './wiring.js';

export function handler(event: SQSEvent): Promise<SQSBatchResponse> {
  return invokeOnBatch(event, handleSteps);
}
