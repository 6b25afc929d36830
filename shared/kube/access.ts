import type { Agent, OutgoingHttpHeaders } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { createSecureContext } from 'node:tls';

export interface Endpoint {
  server: string;
  agent: Agent;
  headers: OutgoingHttpHeaders;
}

/** Where the API server is and how to sign in. */
export interface Access {
  resolve(): Promise<Endpoint>;
  /** Called when the credentials or the certificate were refused. */
  invalidate(): void;
}

export interface TokenSource {
  /** `ca` is PEM text, not base64. */
  resolve(): Promise<{ server: string; ca: string; token: string }>;
  /** Look up and sign again at the next `resolve`: after a 401, or a TLS failure from a rotated CA. */
  invalidate(): void;
}

/** Makes the agent keep its connections, and read its certificates once instead of for each of them. */
export function pooled(agent: Agent): Agent {
  if (agent instanceof TlsAgent) agent.options.secureContext = createSecureContext(agent.options);
  return Object.assign(agent, { keepAlive: true });
}

/** Access by bearer token, over one pool of connections for as long as the cluster's CA stays the same. */
export function tokenAccess(source: TokenSource): Access {
  let pool: { ca: string; agent: Agent } | undefined;
  return {
    async resolve(): Promise<Endpoint> {
      const { server, ca, token } = await source.resolve();
      if (pool?.ca !== ca) pool = { ca, agent: pooled(new TlsAgent({ ca })) };
      return { server, agent: pool.agent, headers: { Authorization: `Bearer ${token}` } };
    },
    invalidate: (): void => source.invalidate(),
  };
}
