import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import type { Access, Endpoint } from './access.js';
import { ApiError, type Status, Unreachable } from './errors.js';

export type Query = Record<string, string | number | undefined>;

export interface Call {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: Query;
  body?: unknown;
  contentType?: string;
  /** The longest silence before the call fails. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

const TIMEOUT_MS = 5_000;
/** The Date header has whole seconds, so a smaller difference is noise. */
const SKEW_TOLERANCE_MS = 3_000;

/** JSON over reused connections to one API server. */
export class Transport {
  private skewMs = 0;

  constructor(protected readonly access: Access) {}

  /** The time by the cluster's clock, so that a laptop with a wrong one cannot steal a Lease or cut a wait short. */
  now(): number {
    return Date.now() + this.skewMs;
  }

  async json<T>(call: Call): Promise<T> {
    let value: unknown;
    await this.stream(call, async (body) => {
      value = await json(body).catch((error: unknown) => {
        // The parser's message would quote the answer.
        throw error instanceof SyntaxError ? new Error('the answer is not JSON, so this is no API server') : error;
      });
    });
    return value as T;
  }

  /** Hands a successful response to `read`. Any other answer, or a broken connection, is thrown. */
  async stream(call: Call, read: (body: Readable) => Promise<void>, signedInAgain = false): Promise<void> {
    const endpoint = await this.access.resolve();
    let refusal: ApiError;
    try {
      const response = await this.open(endpoint, call);
      const status = response.statusCode ?? 0;
      const zipped = response.headers['content-encoding'] === 'gzip';
      const body = zipped ? pipeline(response, createGunzip(), () => {}) : response;
      if (status < 300) return await read(body);
      refusal = new ApiError(status, statusOf(await text(body), response));
    } catch (error) {
      if (error instanceof ApiError || call.signal?.aborted) throw error;
      // The cluster's CA can rotate.
      if (/CERT|SIGNATURE/.test((error as NodeJS.ErrnoException).code ?? '')) this.access.invalidate();
      throw new Unreachable(endpoint.server, error);
    }
    if (refusal.status !== 401 || signedInAgain) throw refusal;
    this.access.invalidate();
    return this.stream(call, read, true);
  }

  private open({ server, agent, headers }: Endpoint, call: Call): Promise<IncomingMessage> {
    const url = new URL(server.replace(/\/$/, '') + call.path);
    for (const [key, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    const body = call.body === undefined ? '' : JSON.stringify(call.body);
    const timeout = call.timeoutMs ?? TIMEOUT_MS;
    const sentAt = Date.now();
    return new Promise((resolve, reject) => {
      const request = (url.protocol === 'http:' ? plainRequest : tlsRequest)(url, {
        method: call.method,
        agent,
        timeout,
        signal: call.signal,
        headers: {
          ...headers,
          'User-Agent': 'presurge',
          Accept: 'application/json',
          'Accept-Encoding': 'gzip',
          'Content-Type': call.contentType ?? 'application/json',
          'Content-Length': Buffer.byteLength(body),
        },
      });
      request.on('timeout', () => request.destroy(new Error(`no answer in ${timeout / 1000} s`)));
      request.on('error', reject);
      request.on('response', (response) => {
        this.compareClocks(response.headers.date, sentAt);
        resolve(response);
      });
      request.end(body);
    });
  }

  private compareClocks(date: string | undefined, sentAt: number): void {
    if (!date || Date.now() - sentAt > 1_000) return;
    const skew = Date.parse(date) + 500 - Date.now();
    if (Math.abs(skew - this.skewMs) > SKEW_TOLERANCE_MS) this.skewMs = skew;
  }
}

function statusOf(body: string, response: IncomingMessage): Status {
  // Proxies and the API server's own router answer in plain text.
  const isJson = response.headers['content-type']?.includes('json');
  return isJson ? (JSON.parse(body) as Status) : { message: body.trim().slice(0, 200) || undefined };
}
