export interface Patience {
  timeoutMs: number;
  attempts: number;
}

interface ClientConfig {
  region: string | undefined;
  maxAttempts: number;
  retryMode: string;
  requestHandler: Record<string, unknown>;
}

const CONNECT_TIMEOUT_MS = 2_000;
const USUAL: Patience = { timeoutMs: 4_000, attempts: 4 };

/** For every SDK client. Credentials, endpoints and a missing region come from the SDK's own environment. */
export function clientConfig(region?: string, { timeoutMs, attempts }: Patience = USUAL): ClientConfig {
  return {
    region,
    maxAttempts: attempts,
    retryMode: 'standard',
    requestHandler: {
      httpAgent: { keepAlive: true },
      httpsAgent: { keepAlive: true },
      connectionTimeout: Math.min(CONNECT_TIMEOUT_MS, timeoutMs),
      // The request timeout only warns unless told to throw, and ends with the headers; the socket's covers the body.
      requestTimeout: timeoutMs,
      throwOnRequestTimeout: true,
      socketTimeout: timeoutMs,
    },
  };
}
