/** AWS's wire protocols, as far as the SDK's clients need them. */
import type { IncomingMessage } from 'node:http';

export class AwsError extends Error {
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export interface Operation {
  /** For a REST API: matched against "METHOD /path". Its named groups join the input. */
  route?: RegExp;
  /** The IAM action, where it is not the operation's own name. */
  action?: string;
  /** The ARN that IAM would check; `*` when absent. */
  resource?(input: any): string;
  run(input: any): unknown;
  /** For an answer that is more than the encoded output. */
  reply?(output: any): Reply;
}

/** By "service:Operation". */
export type Operations = Record<string, Operation>;

export interface Protocol {
  decode(request: IncomingMessage, body: string, operations: Operations): { name: string; input: any };
  encode(name: string, output: unknown): Reply;
  refuse(error: AwsError): Reply;
  throttled: AwsError;
}

export function jsonReply(status: number, value: unknown, headers = {}): Reply {
  return { status, headers: { 'content-type': 'application/json', ...headers }, body: JSON.stringify(value ?? {}) };
}

const json: Protocol = {
  decode: (request, body) => ({
    name: String(request.headers['x-amz-target']).split('.').at(-1) as string,
    input: JSON.parse(body || '{}'),
  }),
  encode: (_, output) => jsonReply(200, output),
  refuse: ({ status, code, message }) => jsonReply(status, { __type: code, message }, { 'x-amzn-errortype': code }),
  throttled: new AwsError('ThrottlingException', 'Rate exceeded'),
};

const rest: Protocol = {
  ...json,
  decode(request, body, operations) {
    const url = new URL(request.url ?? '/', 'http://127.0.0.1');
    const line = `${request.method} ${url.pathname}`;
    const [key, operation] = Object.entries(operations).find(([, { route }]) => route?.test(line)) ?? [`:${line}`];
    const labels = Object.entries(operation?.route?.exec(line)?.groups ?? {});
    const input = {
      ...Object.fromEntries(url.searchParams),
      ...Object.fromEntries(labels.map(([label, value]) => [label, decodeURIComponent(value)])),
      body: JSON.parse(body || '{}'),
      headers: { invocationType: request.headers['x-amz-invocation-type'] },
    };
    return { name: key.slice(key.indexOf(':') + 1), input };
  },
  throttled: new AwsError('TooManyRequestsException', 'Too many requests', 429),
};

const query: Protocol = {
  decode(_, body) {
    const input: any = {};
    for (const [key, value] of new URLSearchParams(body)) setPath(input, key.split('.'), value);
    return { name: input.Action, input };
  },
  encode: (name, output) => xmlReply(200, { [`${name}Response`]: { [`${name}Result`]: output ?? {} } }),
  refuse: ({ status, code, message }) =>
    xmlReply(status, { ErrorResponse: { Error: { Code: code, Message: message } } }),
  throttled: new AwsError('Throttling', 'Rate exceeded'),
};

export function protocolOf(service: string): Protocol {
  if (['autoscaling', 'sns', 'cloudformation', 'sts'].includes(service)) return query;
  return ['eks', 'lambda'].includes(service) ? rest : json;
}

/** Lists arrive as `Filters.member.1.Values.member.2`. */
function setPath(parent: any, [key, ...rest]: string[], value: string): void {
  if (rest.length === 0) {
    parent[key] = value;
  } else if (rest[0] === 'member') {
    parent[key] ??= [];
    setPath(parent[key], [String(Number(rest[1]) - 1), ...rest.slice(2)], value);
  } else {
    parent[key] ??= {};
    setPath(parent[key], rest, value);
  }
}

function xmlReply(status: number, value: unknown): Reply {
  return { status, headers: { 'content-type': 'text/xml' }, body: xml(value) };
}

function xml(value: unknown): string {
  if (Array.isArray(value)) return value.map((member) => xml({ member })).join('');
  if (typeof value !== 'object') return String(value).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  return Object.entries(value as object)
    .filter(([, child]) => child !== undefined)
    .map(([tag, child]) => `<${tag}>${xml(child)}</${tag}>`)
    .join('');
}

export function page<T>(items: T[], size: number, token = '0'): { items: T[]; next?: string } {
  const end = Number(token) + size;
  return { items: items.slice(Number(token), end), next: end < items.length ? String(end) : undefined };
}
