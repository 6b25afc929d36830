/** Every AWS service that presurge calls, on one loopback endpoint, for the real SDK clients. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { devNull } from 'node:os';
import { text } from 'node:stream/consumers';
import { CLUSTER, type Credentials, REGION, WEBHOOK_SECRET_ARN } from './account.js';
import { review } from './authenticator.js';
import { AutoScaling } from './auto-scaling.js';
import { Eks } from './eks.js';
import { AwsError, jsonReply, type Operations, protocolOf, type Reply } from './protocol.js';
import { SmallServices } from './small-services.js';
import { Sqs } from './sqs.js';

export interface Call {
  at: number;
  /** The API's name for it, as "service:Operation". */
  operation: string;
  /** What IAM would check. */
  action: string;
  resource: string;
  region: string;
  accessKeyId: string;
  /** The name given to `envFor`. */
  caller?: string;
  input: any;
  error?: string;
}

/** A lab, as far as DescribeCluster is concerned. */
export interface ApiServer {
  url: string;
  caPem: string;
}

type Trouble = 'throttle' | 'hang' | AwsError;

const WEBHOOK_PATH = '/hooks/T000/made-up-secret-path';
const AUTHENTICATE_PATH = '/authenticate';
const NEVER = new Promise<never>(() => {});

export class Aws extends SmallServices {
  readonly url: string;
  /** For a child process, or for `vi.stubEnv`: the caller is "operator". */
  readonly env: Record<string, string>;
  readonly calls: Call[] = [];
  readonly sqs: Sqs;
  readonly scaling = new AutoScaling();
  readonly eks: Eks;
  /** A Slack-like receiver, whose address is in the secret `WEBHOOK_SECRET_ARN`. */
  readonly webhook: { url: string; posts: any[]; answer: number | 'hang' };
  /** Credentials by caller. Delete one to have the cluster refuse its tokens. */
  readonly identities = new Map<string, Credentials>();
  private readonly server: Server;
  private troubles: { prefix: string; trouble: Trouble; times: number }[] = [];

  constructor(server: Server, cluster: string) {
    super();
    this.server = server;
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    this.sqs = new Sqs(this.url);
    this.eks = new Eks(cluster, this.scaling);
    this.webhook = { url: this.url + WEBHOOK_PATH, posts: [], answer: 200 };
    this.secrets.set(WEBHOOK_SECRET_ARN, this.webhook.url);
    this.env = this.envFor('operator');
    this.serve({ ...this.sqs.operations, ...this.scaling.operations, ...this.eks.operations });
    server.on('request', async (request, response) => {
      const reply = await this.answer(request).catch((error) => jsonReply(500, { message: String(error) }));
      response.writeHead(reply.status, reply.headers).end(reply.body);
    });
  }

  /** An environment with credentials of the caller's own, that can reach nothing but this endpoint. */
  envFor(caller: string): Record<string, string> {
    const credentials = this.identities.get(caller) ?? {
      accessKeyId: `ASIA${randomBytes(8).toString('hex').toUpperCase()}`,
      secretAccessKey: randomBytes(30).toString('base64'),
      sessionToken: `made-up/${randomBytes(16).toString('base64')}+`,
    };
    this.identities.set(caller, credentials);
    return {
      AWS_ENDPOINT_URL: this.url,
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_SESSION_TOKEN: credentials.sessionToken,
      AWS_PROFILE: '',
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    };
  }

  /** Makes DescribeCluster point at this API server. */
  attach({ url, caPem: ca }: ApiServer): void {
    Object.assign(this.eks.cluster, { url, ca });
  }

  /** The file for the API server's `--authentication-token-webhook-config-file`. */
  authenticatorConfig(): string {
    return JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'eks', cluster: { server: this.url + AUTHENTICATE_PATH } }],
      contexts: [{ name: 'eks', context: { cluster: 'eks' } }],
      'current-context': 'eks',
    });
  }

  /** Adds or replaces operations. */
  serve(operations: Operations): void {
    Object.assign(this.operations, operations);
  }

  /** Here and below, `prefix` is a service ("eks") or an operation ("sqs:SendMessage"), and the result ends the fault. */
  throttle(prefix: string, times: number): () => void {
    return this.fail(prefix, 'throttle', times);
  }

  down(prefix: string, times?: number): () => void {
    return this.fail(prefix, new AwsError('ServiceUnavailable', 'The service is unavailable', 503), times);
  }

  deny(prefix: string, times?: number): () => void {
    return this.fail(prefix, new AwsError('AccessDeniedException', 'The caller is not authorized', 403), times);
  }

  hang(prefix: string, times?: number): () => void {
    return this.fail(prefix, 'hang', times);
  }

  fail(prefix: string, trouble: Trouble, times = Number.POSITIVE_INFINITY): () => void {
    const entry = { prefix, trouble, times };
    this.troubles.push(entry);
    return () => {
      this.troubles = this.troubles.filter((other) => other !== entry);
    };
  }

  callsTo(prefix: string): Call[] {
    return this.calls.filter(({ operation }) => operation.startsWith(prefix));
  }

  async stop(): Promise<void> {
    this.scaling.stop();
    this.server.close();
    this.server.closeAllConnections();
    await this.sqs.stop();
  }

  private async answer(request: IncomingMessage): Promise<Reply> {
    const body = await text(request);
    if (request.url?.startsWith(AUTHENTICATE_PATH)) {
      return jsonReply(200, review(JSON.parse(body).spec.token, this.eks.cluster.name, [...this.identities.values()]));
    }
    if (request.url === WEBHOOK_PATH) {
      this.webhook.posts.push(JSON.parse(body));
      return this.webhook.answer === 'hang' ? NEVER : jsonReply(this.webhook.answer, {});
    }
    const scope = /Credential=([^,]+)/.exec(request.headers.authorization ?? '')?.[1];
    return scope ? this.answerCall(request, body, scope) : jsonReply(404, { message: 'The request is not signed.' });
  }

  private async answerCall(request: IncomingMessage, body: string, scope: string): Promise<Reply> {
    const [accessKeyId, , region, service] = scope.split('/');
    const protocol = protocolOf(service);
    const { name, input } = protocol.decode(request, body, this.operations);
    const key = `${service}:${name}`;
    const operation = this.operations[key];
    const caller = [...this.identities].find(([, known]) => known.accessKeyId === accessKeyId)?.[0];
    const iam = { action: operation?.action ?? key, resource: operation?.resource?.(input) ?? '*' };
    const call: Call = { at: Date.now(), operation: key, ...iam, region, accessKeyId, caller, input };
    this.calls.push(call);
    try {
      const trouble = this.takeTrouble(key);
      if (trouble === 'hang') return NEVER;
      if (trouble) throw trouble === 'throttle' ? protocol.throttled : trouble;
      if (!operation) throw new AwsError('InvalidAction', `The lab does not serve ${key}.`);
      const output = await operation.run(input);
      return operation.reply?.(output) ?? protocol.encode(name, output);
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      call.error = error.code;
      return protocol.refuse(error);
    }
  }

  private takeTrouble(operation: string): Trouble | undefined {
    const entry = this.troubles.find(({ prefix, times }) => times > 0 && operation.startsWith(prefix));
    if (entry) entry.times--;
    return entry?.trouble;
  }
}

export async function startAws({ lab, cluster = CLUSTER }: { lab?: ApiServer; cluster?: string } = {}): Promise<Aws> {
  const server = createServer({ keepAliveTimeout: 0 }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const aws = new Aws(server, cluster);
  if (lab) aws.attach(lab);
  return aws;
}
