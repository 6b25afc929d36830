import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { type OnEvent, Watch } from './watch.js';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: any;
}

export interface PatchOptions {
  /** Default `merge`. */
  type?: keyof typeof PATCH_TYPES;
  fieldManager?: string;
  /** For `apply`: take over fields that another manager owns. */
  force?: boolean;
}

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

export class ApiError extends Error {
  readonly status: number;
  readonly body: any;

  constructor(method: string, path: string, reply: Reply) {
    super(`${method} ${path} answered ${reply.status}: ${reply.body?.message ?? reply.body}`);
    this.status = reply.status;
    this.body = reply.body;
  }
}

export function withQuery(path: string, query: Record<string, string | boolean | undefined>): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  if (given.length === 0) return path;
  const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));
  return `${path}${path.includes('?') ? '&' : '?'}${search}`;
}

/** A small Kubernetes client, by path, that shares no code with the product it helps to judge. */
export class Api {
  private readonly requestAgent: Agent;
  private readonly watchAgent: Agent;
  private readonly watches = new Set<Watch>();

  constructor(
    private readonly url: string,
    ca: string,
    private readonly token: string,
  ) {
    this.requestAgent = new Agent({ ca, keepAlive: true, maxSockets: 16 });
    this.watchAgent = new Agent({ ca, keepAlive: true });
  }

  /** Returns whatever the server answers; only a network failure throws. */
  async request(method: string, path: string, body?: unknown, contentType = 'application/json'): Promise<Reply> {
    const response = await this.send(this.requestAgent, method, path, body, contentType);
    const content = await text(response);
    const isJson = content !== '' && response.headers['content-type']?.includes('json');
    return {
      status: response.statusCode ?? 0,
      headers: response.headers,
      body: isJson ? JSON.parse(content) : content,
    };
  }

  get(path: string): Promise<any> {
    return this.succeed('GET', path);
  }

  /** Undefined on 404. */
  find(path: string): Promise<any> {
    return this.get(path).catch(unlessNotFound);
  }

  async list(path: string, selectors: { labelSelector?: string; fieldSelector?: string } = {}): Promise<any[]> {
    return (await this.get(withQuery(path, selectors))).items;
  }

  create(path: string, object: object): Promise<any> {
    return this.succeed('POST', path, object);
  }

  patch(path: string, patch: object, { type = 'merge', fieldManager, force }: PatchOptions = {}): Promise<any> {
    const query = { fieldManager: fieldManager ?? (type === 'apply' ? 'lab' : undefined), force };
    return this.succeed('PATCH', withQuery(path, query), patch, PATCH_TYPES[type]);
  }

  /** Takes DeleteOptions. An object that is already gone is no error. */
  delete(path: string, options?: object): Promise<any> {
    return this.succeed('DELETE', path, options).catch(unlessNotFound);
  }

  /** Resolves once every existing object has been reported as ADDED. */
  async watch(path: string, onEvent: OnEvent): Promise<Watch> {
    const open = (target: string, signal: AbortSignal): Promise<IncomingMessage> =>
      this.send(this.watchAgent, 'GET', target, undefined, 'application/json', signal);
    const watch = new Watch(onEvent, {
      list: () => this.get(path),
      open: (resourceVersion, signal) =>
        open(withQuery(path, { watch: true, allowWatchBookmarks: true, resourceVersion }), signal),
    });
    this.watches.add(watch);
    await watch.start();
    return watch;
  }

  close(): void {
    for (const watch of this.watches) watch.stop();
    this.requestAgent.destroy();
    this.watchAgent.destroy();
  }

  private async succeed(method: string, path: string, body?: unknown, contentType?: string): Promise<any> {
    const reply = await this.request(method, path, body, contentType);
    if (reply.status >= 300) throw new ApiError(method, path, reply);
    return reply.body;
  }

  private send(
    agent: Agent,
    method: string,
    path: string,
    body: unknown,
    contentType: string,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${this.token}`,
      'user-agent': 'lab',
      'content-type': contentType,
      'content-length': Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) => {
      request(this.url + path, { agent, method, headers, signal }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }
}

function unlessNotFound(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}
