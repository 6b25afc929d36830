/** Services of which presurge calls one operation each. */
import { randomUUID } from 'node:crypto';
import { arn } from './account.js';
import { AwsError, jsonReply, type Operations } from './protocol.js';

export interface StackOutputEntry {
  OutputKey: string;
  OutputValue: string;
  Description?: string;
}

export class SmallServices {
  readonly published: { topicArn: string; subject?: string; message: string }[] = [];
  /** Values by ARN. */
  readonly secrets = new Map<string, string>();
  /** Outputs by stack name. */
  readonly stacks = new Map<string, StackOutputEntry[]>();
  /** By function name. A rejection is reported as the function's own error. */
  readonly functions = new Map<string, (payload: unknown) => Promise<unknown>>();

  readonly operations: Operations = {
    'sns:Publish': { resource: (input) => input.TopicArn, run: (input) => this.publish(input) },
    'secretsmanager:GetSecretValue': {
      resource: (input) => input.SecretId,
      run: ({ SecretId }) => {
        if (!this.secrets.has(SecretId)) throw new AwsError('ResourceNotFoundException', 'There is no such secret.');
        return { ARN: SecretId, SecretString: this.secrets.get(SecretId) };
      },
    },
    'cloudformation:DescribeStacks': {
      resource: (input) => stackArn(input.StackName),
      run: ({ StackName }) => {
        const Outputs = this.stacks.get(StackName);
        if (!Outputs) throw new AwsError('ValidationError', `Stack with id ${StackName} does not exist`);
        return { Stacks: [{ StackName, StackId: stackArn(StackName), StackStatus: 'CREATE_COMPLETE', Outputs }] };
      },
    },
    'lambda:Invoke': {
      route: /^POST \/2015-03-31\/functions\/(?<name>[^/]+)\/invocations$/,
      action: 'lambda:InvokeFunction',
      resource: (input) => arn('lambda', `function:${input.name}`),
      run: (input) => this.invoke(input),
      reply: (reply) => reply,
    },
  };

  private publish({ TopicArn, Subject, Message }: any): unknown {
    if (Subject !== undefined && !/^\P{Cc}{1,99}$/u.test(Subject)) {
      throw new AwsError('InvalidParameter', 'Invalid parameter: Subject');
    }
    if (Buffer.byteLength(Message) > 256 * 1024) throw new AwsError('InvalidParameter', 'Message too long');
    this.published.push({ topicArn: TopicArn, subject: Subject, message: Message });
    return { MessageId: randomUUID() };
  }

  private invoke({ name, body, headers }: any): unknown {
    const run = this.functions.get(name);
    if (!run) throw new AwsError('ResourceNotFoundException', `Function not found: ${name}`, 404);
    const reply = run(body).then(
      (result) => ({ ...jsonReply(200, {}), body: JSON.stringify(result ?? null) }),
      (error) => jsonReply(200, { errorMessage: error.message }, { 'x-amz-function-error': 'Unhandled' }),
    );
    return headers.invocationType === 'Event' ? { status: 202, headers: {}, body: '' } : reply;
  }
}

export function stackArn(name: string): string {
  return arn('cloudformation', `stack/${name}/1d0a5c3e`);
}
