import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { Fault } from '../contract/errors.js';
import type { TokenSource } from '../kube/access.js';
import { clientConfig } from './client-config.js';
import { eksToken } from './eks-token.js';
import { calling } from './fault.js';

// A token dies with its credentials, and the SDK hands out credentials until five minutes before they expire.
const TOKEN_REUSE_MS = 4 * 60_000;

interface Endpoint {
  server: string;
  /** PEM text, not base64. */
  ca: string;
}

export function eksAccess(clusterName: string, region?: string): TokenSource {
  const eks = new EKSClient(clientConfig(region));
  const endpoint = cached(Number.POSITIVE_INFINITY, () => describe(eks, clusterName));
  const token = cached(TOKEN_REUSE_MS, () => sign(eks, clusterName));
  return {
    resolve: async () => ({ ...(await endpoint.get()), token: await token.get() }),
    invalidate: () => {
      endpoint.clear();
      token.clear();
    },
  };
}

async function describe(eks: EKSClient, name: string): Promise<Endpoint> {
  const { cluster } = await calling('eks:DescribeCluster', `cluster ${name}`, () =>
    eks.send(new DescribeClusterCommand({ name })),
  );
  const ca = cluster?.certificateAuthority?.data;
  if (!cluster?.endpoint || !ca) {
    throw new Fault(`EKS cluster ${name} has no endpoint while it is ${cluster?.status}. Wait until it is ACTIVE.`);
  }
  return { server: cluster.endpoint, ca: Buffer.from(ca, 'base64').toString() };
}

function sign({ config }: EKSClient, name: string): Promise<string> {
  return calling('Signing a token', `cluster ${name}`, async () =>
    eksToken(name, { region: await config.region(), credentials: config.credentials, sha256: config.sha256 }),
  );
}

/** Callers share one load. A failure is not kept. */
function cached<T>(lifeMs: number, load: () => Promise<T>): { get(): Promise<T>; clear(): void } {
  let entry: { value: Promise<T>; until: number } | undefined;
  return {
    get: () => {
      if (entry && Date.now() < entry.until) return entry.value;
      const value = load();
      entry = { value, until: Date.now() + lifeMs };
      value.catch(() => {
        if (entry?.value === value) entry = undefined;
      });
      return value;
    },
    clear: () => {
      entry = undefined;
    },
  };
}
