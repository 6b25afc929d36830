/** An SQS event source mapping. */
import { setTimeout as sleep } from 'node:timers/promises';
import { REGION } from './account.js';
import type { Invocation } from './lambda.js';
import type { Queue } from './sqs.js';

/** Lose the message, deliver it twice, deliver it late, or deliver it now and once more later. */
export type Mishap = 'drop' | 'double' | { delaySeconds: number } | { repeatAfterSeconds: number };
export type Interceptor = (body: string) => Mishap | undefined;

export interface MappingSettings {
  queue: Queue;
  batchSize: number;
  partialFailures: boolean;
  concurrency: number;
  /** From its receipt until a message that failed comes again. */
  redeliverySeconds: number;
  invoke(event: unknown, onFreeze: () => void): Promise<Invocation>;
}

const POLL_SECONDS = 1;

export class Mapping {
  /** Asked once about each message, and never about the copies that it causes. */
  interceptor?: Interceptor;
  paused = false;
  private readonly settings: MappingSettings;
  private readonly running = new Set<Promise<void>>();
  private readonly intercepted = new Set<string>();
  private stopped = false;

  constructor(settings: MappingSettings) {
    this.settings = settings;
    this.poll().catch((error) => {
      if (!this.stopped) throw error;
    });
  }

  /** Stops receiving at once; resolves when the invocations under way have been accounted for. */
  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all(this.running);
  }

  private async poll(): Promise<void> {
    while (!this.stopped) {
      if (this.paused) await sleep(50);
      else if (this.running.size >= this.settings.concurrency) await Promise.race(this.running);
      else await this.dispatch(await this.receive());
    }
  }

  private async receive(): Promise<any[]> {
    const { Messages = [] } = await this.settings.queue.call('ReceiveMessage', {
      MaxNumberOfMessages: Math.min(this.settings.batchSize, 10),
      WaitTimeSeconds: POLL_SECONDS,
      MessageSystemAttributeNames: ['All'],
    });
    return Messages;
  }

  private async dispatch(received: any[]): Promise<void> {
    const messages: any[] = [];
    for (const message of received) if (await this.survives(message)) messages.push(message);
    if (this.paused || this.stopped) return this.reveal(messages, 0);
    if (messages.length === 0) return;
    const delivery = this.deliver(messages).finally(() => this.running.delete(delivery));
    this.running.add(delivery);
  }

  private async survives({ MessageId, Body, ReceiptHandle }: any): Promise<boolean> {
    const { queue } = this.settings;
    if (this.intercepted.has(MessageId)) return true;
    this.intercepted.add(MessageId);
    const mishap = this.interceptor?.(Body);
    if (!mishap) return true;
    const { delaySeconds, repeatAfterSeconds }: any = mishap === 'double' ? { repeatAfterSeconds: 0 } : mishap;
    if (mishap !== 'drop') this.intercepted.add(await queue.send(Body, delaySeconds ?? repeatAfterSeconds));
    if (repeatAfterSeconds !== undefined) return true;
    await queue.call('DeleteMessage', { ReceiptHandle });
    return false;
  }

  /** Messages keep the template's full visibility while their invocation runs, so a short redelivery adds no duplicates. */
  private async deliver(messages: any[]): Promise<void> {
    const { queue, invoke, redeliverySeconds } = this.settings;
    const comesAgainAt = Date.now() + redeliverySeconds * 1000;
    const leave = (failed: any[]) => this.reveal(failed, Math.max(comesAgainAt - Date.now(), 0) / 1000);
    const Records = messages.map((message) => recordOf(message, queue));
    const failed = this.failedOf(messages, await invoke({ Records }, () => leave(messages)));
    for (const { ReceiptHandle } of messages.filter((message) => !failed.includes(message))) {
      await queue.call('DeleteMessage', { ReceiptHandle });
    }
    await leave(failed);
  }

  private failedOf(messages: any[], { error, result }: Invocation): any[] {
    if (error) return messages;
    if (!this.settings.partialFailures) return [];
    const failures = result?.batchItemFailures ?? [];
    if (!Array.isArray(failures)) return messages;
    const failed = failures.map((failure) => messages.find(({ MessageId }) => MessageId === failure?.itemIdentifier));
    // An id that is empty or unknown fails the whole batch.
    return failed.includes(undefined) ? messages : failed;
  }

  private async reveal(messages: any[], afterSeconds: number): Promise<void> {
    for (const { ReceiptHandle } of messages) {
      await this.settings.queue
        .call('ChangeMessageVisibility', { ReceiptHandle, VisibilityTimeout: afterSeconds })
        .catch((error) => {
          if (error.code !== 'MessageNotInflight' && !this.stopped) throw error;
        });
    }
  }
}

function recordOf(message: any, queue: Queue): object {
  const attributes = Object.entries<any>(message.MessageAttributes ?? {});
  return {
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    attributes: message.Attributes,
    messageAttributes: Object.fromEntries(
      attributes.map(([name, { DataType, StringValue }]) => [name, { dataType: DataType, stringValue: StringValue }]),
    ),
    md5OfBody: message.MD5OfBody,
    eventSource: 'aws:sqs',
    eventSourceARN: queue.arn,
    awsRegion: REGION,
  };
}
