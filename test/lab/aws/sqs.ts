/**
 * SQS, served by fauxqs in this process. It honours delays, visibility, long polls and redrive. Unlike SQS, it never
 * duplicates or reorders, has no retention period or StartMessageMoveTask, forgets a receipt handle as soon as its
 * visibility lapses, and ends every long poll on a queue when one of them gets a message.
 */
import { buildApp } from 'fauxqs';
import { ACCOUNT, arn, REGION } from './account.js';
import { AwsError, type Operations } from './protocol.js';

const FAUXQS_ACCOUNT = '000000000000';
const OPERATIONS = [
  'SendMessage',
  'SendMessageBatch',
  'ReceiveMessage',
  'DeleteMessage',
  'DeleteMessageBatch',
  'ChangeMessageVisibility',
  'ChangeMessageVisibilityBatch',
  'GetQueueAttributes',
  'PurgeQueue',
];

export interface QueuedMessage {
  id: string;
  body: string;
  reason?: string;
  receives: number;
}

export class Queue {
  readonly name: string;
  readonly url: string;
  readonly arn: string;
  private readonly sqs: Sqs;

  constructor(sqs: Sqs, name: string) {
    this.sqs = sqs;
    this.name = name;
    this.url = sqs.urlOf(name);
    this.arn = arn('sqs', name);
  }

  /** An SQS operation on this queue that is neither logged nor subject to faults. */
  call(operation: string, input = {}): Promise<any> {
    return this.sqs.call(operation, { ...input, QueueUrl: this.url });
  }

  /** Text goes as it is, anything else as JSON. Gives the message id. */
  async send(message: unknown, delaySeconds?: number): Promise<string> {
    const MessageBody = typeof message === 'string' ? message : JSON.stringify(message);
    return (await this.call('SendMessage', { MessageBody, DelaySeconds: delaySeconds })).MessageId;
  }

  /** Everything in the queue, visible, delayed or in flight, without receiving it. */
  async messages(): Promise<QueuedMessage[]> {
    const { ready, delayed, inflight } = await this.sqs.inspect(this.name);
    return [...ready, ...delayed, ...inflight.map((entry) => entry.message)].map((message) => ({
      id: message.messageId,
      body: message.body,
      reason: message.messageAttributes.reason?.StringValue,
      receives: message.approximateReceiveCount,
    }));
  }

  async depth(): Promise<number> {
    return (await this.messages()).length;
  }
}

export class Sqs {
  /** This many of the next batch entries fail under HTTP 200. */
  failEntries = 0;
  private readonly app = buildApp({ logger: false, defaultRegion: REGION });
  private readonly innerUrls = new Map<string, string>();
  private readonly endpoint: string;

  readonly operations: Operations = Object.fromEntries(
    OPERATIONS.map((name) => [
      `sqs:${name}`,
      {
        action: `sqs:${name.replace(/Batch$/, '')}`,
        resource: (input) => arn('sqs', input.QueueUrl.split('/').at(-1)),
        run: (input) => (name === 'SendMessageBatch' ? this.sendBatch(input) : this.call(name, input)),
      },
    ]),
  );

  constructor(endpoint: string) {
    this.endpoint = endpoint;
  }

  urlOf(name: string): string {
    return `${this.endpoint}/${ACCOUNT}/${name}`;
  }

  /** Takes SQS's own attribute names. */
  async createQueue(name: string, attributes: Record<string, unknown> = {}): Promise<Queue> {
    const Attributes = Object.fromEntries(
      Object.entries(attributes)
        .filter(([, value]) => value !== undefined)
        .map(([key, value]) => [key, JSON.stringify(value).replace(ACCOUNT, FAUXQS_ACCOUNT)]),
    );
    const { QueueUrl } = await this.call('CreateQueue', { QueueName: name, Attributes });
    this.innerUrls.set(this.urlOf(name), QueueUrl);
    return new Queue(this, name);
  }

  async call(operation: string, input: any): Promise<any> {
    const response = await this.app.inject({
      method: 'POST',
      url: '/',
      headers: { 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': `AmazonSQS.${operation}` },
      payload: JSON.stringify({ ...input, QueueUrl: this.innerUrls.get(input.QueueUrl) ?? input.QueueUrl }),
    });
    const output = response.json();
    if (response.statusCode === 200) return output;
    throw new AwsError(String(output.__type).split('#').at(-1) as string, output.message, response.statusCode);
  }

  async inspect(name: string): Promise<any> {
    return (await this.app.inject(`/_fauxqs/queues/${name}`)).json().messages;
  }

  stop(): Promise<unknown> {
    return this.app.close();
  }

  private async sendBatch(input: any): Promise<unknown> {
    const failing = input.Entries.slice(0, this.failEntries);
    const Entries = input.Entries.slice(failing.length);
    this.failEntries -= failing.length;
    const { Successful = [], Failed = [] } = Entries.length
      ? await this.call('SendMessageBatch', { ...input, Entries })
      : {};
    const injected = failing.map(({ Id }) => ({ Id, SenderFault: false, Code: 'InternalError' }));
    return { Successful, Failed: [...Failed, ...injected] };
  }
}
