/** A TLS proxy in front of the lab's API server, which shows each request to a rule before passing it on. */
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { Lab } from '../lab/lab.js';

export interface ApiRequest {
  method: string;
  namespace?: string;
  /** With its subresource, as in "pods/eviction". */
  resource: string;
  name?: string;
  isWatch: boolean;
  token: string;
  body: any;
}

/** `drop` cuts the connection, `gone` ends a watch as too old, and a number is a status to answer with. */
export type Answer = 'drop' | 'gone' | number;

/** Each runs at its moment. If it gives an answer, the client gets that and not the server's. */
export interface Meddling {
  before?(): Answer | undefined | Promise<Answer | undefined>;
  after?(): Answer | undefined | Promise<Answer | undefined>;
  /** For a watch: resolves when it is to be cut. It is called once the watch is open. */
  cut?(isOpen: () => boolean): Promise<unknown>;
}

const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(\/[^/]+)?$/;
const REASONS = { 401: 'Unauthorized', 409: 'Conflict', 410: 'Expired', 429: 'TooManyRequests', 500: 'InternalError' };

export class ApiProxy {
  readonly url: string;
  rule?: (request: ApiRequest) => Meddling | undefined;
  /** Told of each write that the API server has answered. */
  onWrite?: (request: ApiRequest, status: number) => void;
  private readonly agent: Agent;
  private readonly writing = new Set<Promise<unknown>>();

  static async start(lab: Lab): Promise<ApiProxy> {
    // The API server's certificate is for 127.0.0.1 on any port.
    const key = readFileSync(join(lab.folder, 'apiserver.key'));
    const server = createServer({ cert: lab.caPem, key, keepAliveTimeout: 0 }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    return new ApiProxy(lab, server);
  }

  private constructor(
    private readonly lab: Lab,
    private readonly server: Server,
  ) {
    this.url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    this.agent = new Agent({ ca: lab.caPem, keepAlive: true });
    server.on('request', (incoming, response) => this.relay(incoming, response).catch(() => response.destroy()));
  }

  /** The path of a kubeconfig for presurge's identity that leads through the proxy. */
  kubeconfig(): string {
    const { lab } = this;
    const path = join(lab.folder, 'proxied.kubeconfig');
    writeFileSync(path, readFileSync(lab.kubeconfig('presurge'), 'utf8').replace(lab.url, this.url));
    return path;
  }

  /** Resolves when the API server has answered every write that was passed on. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.writing);
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
    this.agent.destroy();
  }

  private async relay(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(incoming);
    const seen = describe(incoming, body);
    const meddling = this.rule?.(seen);
    const early = await meddling?.before?.();
    if (early) return answer(response, early);
    const reply = await this.forward(incoming, body, seen);
    const late = await meddling?.after?.();
    if (late) {
      reply.resume();
      return answer(response, late);
    }
    response.writeHead(reply.statusCode ?? 502, reply.headers);
    if (seen.isWatch) response.flushHeaders();
    pipeline(reply, response, () => {});
    await meddling?.cut?.(() => !reply.destroyed && !response.destroyed).then(() => response.destroy());
  }

  private async forward({ url, method, headers }: IncomingMessage, body: string, seen: ApiRequest) {
    const replying = new Promise<IncomingMessage>((resolve, reject) => {
      request(this.lab.url + url, { method, headers, agent: this.agent }, resolve)
        .on('error', reject)
        .end(body);
    });
    if (method === 'GET') return replying;
    this.writing.add(replying);
    const reply = await replying.finally(() => this.writing.delete(replying));
    this.onWrite?.(seen, reply.statusCode ?? 0);
    return reply;
  }
}

function describe({ url = '', method = '', headers }: IncomingMessage, text: string): ApiRequest {
  const [path, query] = url.split('?');
  const [, namespace, plural = path, name, subresource = ''] = PATH.exec(path) ?? [];
  const body = text ? JSON.parse(text) : undefined;
  return {
    ...{ method, namespace, body, resource: plural + subresource, name: name ?? body?.metadata?.name },
    isWatch: new URLSearchParams(query).has('watch'),
    token: headers.authorization?.replace('Bearer ', '') ?? '',
  };
}

function answer(response: ServerResponse, how: Answer): void {
  if (how === 'drop') return void response.destroy();
  const code = how === 'gone' ? 410 : how;
  const status = { kind: 'Status', status: 'Failure', code, reason: REASONS[code], message: `injected ${code}` };
  response.writeHead(how === 'gone' ? 200 : code, { 'content-type': 'application/json' });
  response.end(`${JSON.stringify(how === 'gone' ? { type: 'ERROR', object: status } : status)}\n`);
}
