import type { StepQueue } from '../engine/engine.js';
import { Queues } from './queues.js';

export function sqsStepQueue(urls: { steps: string; deadLetter: string }, region?: string): StepQueue {
  const queues = new Queues(region);
  return {
    send: (deliveries) =>
      queues.send(
        urls.steps,
        deliveries.map(({ message, delayMs }) => ({ body: JSON.stringify(message), delaySeconds: delayMs / 1000 })),
      ),
    park: (body, reason) => queues.send(urls.deadLetter, [{ body, reason }]),
  };
}
