import { messageOf } from '../contract/errors.js';
import type { Digest } from '../workflows/digest.js';
import type { Patience } from './client-config.js';

const MAX_LINES = 40;
const MAX_LINE_LENGTH = 300;
/** SNS's limit. */
const MAX_SUBJECT_LENGTH = 99;
const BRIEF: Patience = { timeoutMs: 1_500, attempts: 2 };

export interface Channels {
  topicArn?: string;
  /** A Secrets Manager secret whose whole value is a Slack-compatible webhook's address. */
  webhookSecretArn?: string;
}

/** Sends the digest to each channel. Never throws: it returns one sentence for each channel that failed. */
export async function notify({ topicArn, webhookSecretArn }: Channels, digest: Digest): Promise<string[]> {
  const subject = oneLine(digest.subject, MAX_SUBJECT_LENGTH);
  const text = [subject, ...shortened(digest.lines)].join('\n');
  // Imported here, so that a function with nothing to say never loads these clients.
  const results = await Promise.allSettled([
    topicArn && import('./topic.js').then(({ publish }) => publish(topicArn, subject, text, BRIEF)),
    webhookSecretArn && import('./webhook.js').then(({ post }) => post(webhookSecretArn, text, BRIEF)),
  ]);
  return results.flatMap((result) => (result.status === 'rejected' ? [messageOf(result.reason)] : []));
}

function shortened(lines: string[]): string[] {
  const kept = lines.slice(0, MAX_LINES).map((line) => oneLine(line, MAX_LINE_LENGTH));
  return lines.length > MAX_LINES ? [...kept, `... and ${lines.length - MAX_LINES} more`] : kept;
}

function oneLine(text: string, maxLength: number): string {
  const cut = text.length > maxLength ? `${text.slice(0, maxLength - 3)}...` : text;
  return cut.replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}]+/gu, ' ');
}
