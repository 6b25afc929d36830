import {
  type BatchResultErrorEntry,
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  type Message,
  type QueueAttributeName,
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  SQSClient,
} from '@aws-sdk/client-sqs';
import pRetry, { AbortError } from 'p-retry';
import { Fault } from '../contract/errors.js';
import { clientConfig } from './client-config.js';
import { calling } from './fault.js';

const BATCH_ENTRIES = 10;
const BATCH_BYTES = 1024 * 1024;
const MAX_DELAY_SECONDS = 900;
const MAX_REASON_LENGTH = 2_000;
const RESENDS = { retries: 2, minTimeout: 50, factor: 4 };
const PEEK_HIDES_SECONDS = 60;
const COUNTS: QueueAttributeName[] = [
  'ApproximateNumberOfMessages',
  'ApproximateNumberOfMessagesNotVisible',
  'ApproximateNumberOfMessagesDelayed',
];

export interface OutgoingMessage {
  body: string;
  /** Rounded up, and cut to SQS's limit of 900. */
  delaySeconds?: number;
  reason?: string;
}

export interface ParkedMessage {
  body: string;
  /** Ours, or EventBridge's for an event it could not deliver. SQS gives none when it dead-letters a message. */
  reason?: string;
  sentAt: number;
  handle: string;
}

export class Queues {
  private readonly sqs: SQSClient;

  constructor(region?: string) {
    this.sqs = new SQSClient({ ...clientConfig(region), useQueueUrlAsEndpoint: false });
  }

  /** Tries every batch before it throws, so one refused message holds back no other. */
  async send(url: string, messages: OutgoingMessage[]): Promise<void> {
    const results = await Promise.allSettled(
      batchesOf(messages.map(entryOf)).map((batch) => this.sendBatch(url, batch)),
    );
    const failure = results.find((result) => result.status === 'rejected');
    if (failure) throw failure.reason;
  }

  /** Reads up to `max` messages, oldest first. They stay hidden for a minute, or until removed or released. */
  async peek(url: string, max: number): Promise<ParkedMessage[]> {
    const seen = new Map<string | undefined, ParkedMessage>();
    let before = -1;
    while (seen.size > before && seen.size < max) {
      before = seen.size;
      // Of a message received twice, only the later handle works.
      for (const message of await this.receive(url, max - seen.size)) seen.set(message.MessageId, parkedOf(message));
    }
    return [...seen.values()].sort((a, b) => a.sentAt - b.sentAt);
  }

  async remove(url: string, handle: string): Promise<void> {
    await calling('sqs:DeleteMessage', url, () =>
      this.sqs.send(new DeleteMessageCommand({ QueueUrl: url, ReceiptHandle: handle })),
    );
  }

  /** Makes peeked messages visible again. */
  async release(url: string, handles: string[]): Promise<void> {
    await calling('sqs:ChangeMessageVisibility', url, () =>
      Promise.all(
        handles.map((ReceiptHandle) =>
          this.sqs
            .send(new ChangeMessageVisibilityCommand({ QueueUrl: url, ReceiptHandle, VisibilityTimeout: 0 }))
            .catch(ignoreLapsedHandle),
        ),
      ),
    );
  }

  /** Every message in the queue: visible, in flight or delayed. */
  async depth(url: string): Promise<number> {
    const { Attributes } = await calling('sqs:GetQueueAttributes', url, () =>
      this.sqs.send(new GetQueueAttributesCommand({ QueueUrl: url, AttributeNames: COUNTS })),
    );
    return COUNTS.reduce((sum, name) => sum + Number(Attributes?.[name] ?? 0), 0);
  }

  /** Entries can fail under HTTP 200, where the SDK's own retries do not see them. */
  private sendBatch(url: string, entries: SendMessageBatchRequestEntry[]): Promise<void> {
    let unsent = entries;
    const attempt = async (): Promise<void> => {
      const { Failed = [] } = await calling('sqs:SendMessage', url, () =>
        this.sqs.send(new SendMessageBatchCommand({ QueueUrl: url, Entries: unsent })),
      ).catch((error: Error) => Promise.reject(new AbortError(error)));
      unsent = unsent.filter((entry) => Failed.some(({ Id }) => Id === entry.Id));
      if (Failed.length === 0) return;
      throw Failed.every(({ SenderFault }) => SenderFault)
        ? new AbortError(refusal(url, Failed))
        : refusal(url, Failed);
    };
    return pRetry(attempt, RESENDS);
  }

  private async receive(url: string, wanted: number): Promise<Message[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl: url,
      MaxNumberOfMessages: Math.min(wanted, BATCH_ENTRIES),
      VisibilityTimeout: PEEK_HIDES_SECONDS,
      // A short poll asks only some of SQS's servers, and can miss messages.
      WaitTimeSeconds: 1,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['SentTimestamp'],
    });
    return (await calling('sqs:ReceiveMessage', url, () => this.sqs.send(command))).Messages ?? [];
  }
}

function entryOf({ body, delaySeconds, reason }: OutgoingMessage, index: number): SendMessageBatchRequestEntry {
  // SQS refuses an attribute that is empty or holds characters outside XML's set.
  const StringValue = reason?.slice(0, MAX_REASON_LENGTH).replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, ' ');
  return {
    Id: String(index),
    MessageBody: body,
    DelaySeconds: Math.min(Math.max(Math.ceil(delaySeconds ?? 0), 0), MAX_DELAY_SECONDS),
    MessageAttributes: StringValue ? { reason: { DataType: 'String', StringValue } } : undefined,
  };
}

function batchesOf(entries: SendMessageBatchRequestEntry[]): SendMessageBatchRequestEntry[][] {
  const batches: SendMessageBatchRequestEntry[][] = [];
  let bytes = 0;
  for (const entry of entries) {
    const size = Buffer.byteLength(JSON.stringify(entry));
    const last = batches.at(-1);
    if (last && last.length < BATCH_ENTRIES && bytes + size <= BATCH_BYTES) {
      last.push(entry);
      bytes += size;
    } else {
      batches.push([entry]);
      bytes = size;
    }
  }
  return batches;
}

function parkedOf({ Body = '', ReceiptHandle = '', Attributes, MessageAttributes }: Message): ParkedMessage {
  const reason = (MessageAttributes?.reason ?? MessageAttributes?.ERROR_MESSAGE)?.StringValue;
  return { body: Body, ...(reason && { reason }), sentAt: Number(Attributes?.SentTimestamp), handle: ReceiptHandle };
}

function refusal(url: string, failed: BatchResultErrorEntry[]): Fault {
  const causes = new Set(failed.map(({ Code, Message }) => Message ?? Code));
  return new Fault(`SQS refused ${failed.length} of the messages for ${url}: ${[...causes].join('; ')}`);
}

/** A message whose hiding has run out is visible already. */
function ignoreLapsedHandle(error: Error): void {
  const hasLapsed =
    /^(MessageNotInflight|ReceiptHandleIsInvalid)/.test(error.name) || /parameter ReceiptHandle/.test(error.message);
  if (!hasLapsed) throw error;
}
