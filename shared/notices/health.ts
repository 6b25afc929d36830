import * as z from 'zod/mini';
import { quote } from '../objects/quote.js';
import { INSTANCE_ID, read, text, time } from './fields.js';
import type { Maintenance, ParsedEvent } from './signal.js';

const INSTANCE_ARN_PREFIX = /^arn:[^:]*:ec2:[^/]*:instance\//;

const topic = z.object({ detail: z.object({ service: text, eventTypeCategory: text }) });
const entity = z.object({ entityValue: z.nullish(z.string('text')), status: z.nullish(text) });
const scheduledChange = z.object({
  time,
  detail: z.object({
    eventArn: text,
    eventTypeCode: text,
    startTime: time,
    endTime: z.nullish(time),
    lastUpdatedTime: z.nullish(time),
    statusCode: z.nullish(text),
    affectedEntities: z.nullish(z.array(entity)),
  }),
});

export function parseHealthEvent(event: unknown): ParsedEvent {
  const { service, eventTypeCategory } = read(topic, event).detail;
  if (service !== 'EC2' || eventTypeCategory !== 'scheduledChange') {
    return { ignored: `Health event ${quote(eventTypeCategory)} of ${quote(service)} is not an EC2 scheduled change` };
  }
  const signals = maintenanceOf(read(scheduledChange, event));
  return signals.length > 0 ? { signals } : { ignored: 'the Health event names no instance' };
}

function maintenanceOf({ time: sentAt, detail }: z.infer<typeof scheduledChange>): Maintenance[] {
  const change = {
    kind: 'maintenance' as const,
    at: detail.lastUpdatedTime ?? sentAt,
    eventArn: detail.eventArn,
    code: detail.eventTypeCode,
    startsAt: detail.startTime,
    ...(typeof detail.endTime === 'number' && { endsAt: detail.endTime }),
  };
  return (detail.affectedEntities ?? [])
    .map(({ entityValue, status }) => ({
      ...change,
      instanceId: entityValue?.replace(INSTANCE_ARN_PREFIX, '') ?? '',
      closed: detail.statusCode === 'closed' || status === 'RESOLVED',
    }))
    .filter(({ instanceId }) => INSTANCE_ID.test(instanceId));
}
