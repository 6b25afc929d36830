import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { handleEvents } from '../shared/engine/intake.js';
import { invokeOnBatch } from './wiring.js';

export function handler(event: SQSEvent): Promise<SQSBatchResponse> {
  return invokeOnBatch(event, handleEvents);
}
