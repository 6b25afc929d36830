import { type ParkedMessage, Queues } from '../shared/aws/queues.js';
import type { StackOutput } from '../shared/contract/stack.js';
import { parseEvent } from '../shared/notices/parse.js';
import { decodeMessage, type StepMessage } from '../shared/workflows/message.js';
import { iso } from './views/summary.js';

const MOST_DEAD_LETTERS = 1_000;

export interface DeadLetter extends ParkedMessage {
  queue: string;
  /** A step message, an AWS event, or something that no retry can make readable. */
  content: StepMessage | { kind: 'event' | 'unreadable' };
}

/** The stack's two dead-letter queues. Letters that were read stay hidden until `close` shows them again. */
export class DeadLetters {
  private readonly queues: Queues;
  private held: DeadLetter[] = [];

  constructor(
    private readonly urls: StackOutput['queues'],
    region: string | undefined,
  ) {
    this.queues = new Queues(region);
  }

  async read(): Promise<DeadLetter[]> {
    const peek = async (queue: string): Promise<DeadLetter[]> =>
      (await this.queues.peek(queue, MOST_DEAD_LETTERS)).map((letter) => ({
        ...letter,
        queue,
        content: contentOf(letter.body),
      }));
    this.held = (await Promise.all([this.urls.deadLetter, this.urls.undelivered].map(peek))).flat();
    return this.held;
  }

  /** Puts it back on the queue that it was meant for. */
  async resend({ body, content }: DeadLetter): Promise<void> {
    if (content.kind === 'event') await this.queues.send(this.urls.events, [{ body }]);
    else await this.queues.send(this.urls.steps, [{ body: JSON.stringify({ ...content, faults: 0 }) }]);
  }

  async remove(letter: DeadLetter): Promise<void> {
    await this.queues.remove(letter.queue, letter.handle);
    this.held = this.held.filter((each) => each !== letter);
  }

  async close(): Promise<void> {
    for (const queue of [this.urls.deadLetter, this.urls.undelivered]) {
      await this.queues.release(
        queue,
        this.held.filter((letter) => letter.queue === queue).map(({ handle }) => handle),
      );
    }
  }
}

export interface LetterSummary {
  kind: string;
  workflow?: string;
  node?: string;
  sentAt?: string;
  reason: string;
}

export function letterSummaryOf({ content, reason, sentAt }: DeadLetter): LetterSummary {
  const about = content.kind === 'workflow' ? { workflow: content.id, node: content.node.name } : {};
  return {
    kind: content.kind,
    ...about,
    sentAt: iso(sentAt),
    reason: reason ?? 'It was delivered too often without success.',
  };
}

function contentOf(body: string): DeadLetter['content'] {
  try {
    return decodeMessage(body);
  } catch {
    return { kind: isEvent(body) ? 'event' : 'unreadable' };
  }
}

function isEvent(body: string): boolean {
  try {
    return 'signals' in parseEvent(body);
  } catch {
    return false;
  }
}
