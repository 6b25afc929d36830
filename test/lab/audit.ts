import { readFileSync } from 'node:fs';

export type AuditedUser = 'operator' | 'presurge';

export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', users: ['operator', 'presurge'] }],
};

export interface AuditedRequest {
  verb: string;
  resource?: string;
  subresource?: string;
  name?: string;
  namespace?: string;
  code: number;
  /** When it arrived, in epoch milliseconds. */
  time: number;
  uri: string;
  userAgent?: string;
}

/** Each of a user's requests once, oldest first. A watch is logged twice, and counts from its start. */
export function readRequests(auditLog: string, user: AuditedUser): AuditedRequest[] {
  const wholeLines = readFileSync(auditLog, 'utf8').split('\n').slice(0, -1);
  const events = wholeLines.map((line) => JSON.parse(line)).filter((event) => event.user.username === user);
  const requests = new Map(events.map((event) => [event.auditID, toRequest(event)]));
  return [...requests.values()].sort((a, b) => a.time - b.time);
}

function toRequest(event: any): AuditedRequest {
  const { resource, subresource, name, namespace } = event.objectRef ?? {};
  return {
    verb: event.verb,
    resource,
    subresource,
    name,
    namespace,
    code: event.responseStatus?.code,
    time: Date.parse(event.requestReceivedTimestamp),
    uri: event.requestURI,
    userAgent: event.userAgent,
  };
}
