import { existsSync } from 'node:fs';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
// The package's index would load every generated API class too.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { Fault, InputError, messageOf } from '../contract/errors.js';
import { type Access, type Endpoint, pooled } from './access.js';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

/** How often an exec plugin's answer or a token file is looked at again. */
const REFRESH_MS = 60_000;

export function kubeconfigAccess(options: KubeconfigOptions): Access {
  let config = loadKubeconfig(options);
  let current: { endpoint: Promise<Endpoint>; expires: number } | undefined;
  return {
    resolve(): Promise<Endpoint> {
      if (!current || current.expires < Date.now()) {
        current = { endpoint: signIn(config), expires: Date.now() + REFRESH_MS };
        current.endpoint.catch(() => {
          current = undefined;
        });
      }
      return current.endpoint;
    },
    invalidate(): void {
      // A new KubeConfig is the only way to drop its cached token. It is copied, not read again, because
      // someone may have switched the file's current context to another cluster meanwhile.
      const fresh = new KubeConfig();
      fresh.loadFromOptions(config);
      config = fresh;
      current = undefined;
    },
  };
}

async function signIn(config: KubeConfig): Promise<Endpoint> {
  const options: RequestOptions = {};
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    throw new Fault(
      `Cannot sign in with the context "${config.currentContext}": ${messageOf(error).trim()}. ` +
        'Check that `kubectl get nodes` works.',
    );
  }
  const headers = { ...options.headers } as OutgoingHttpHeaders;
  if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
  const agent = pooled(options.agent as Agent);
  return { server: config.getCurrentCluster()?.server ?? '', agent, headers };
}

function loadKubeconfig({ kubeconfig, context }: KubeconfigOptions): KubeConfig {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const paths = kubeconfig ? [kubeconfig] : listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const files = paths.filter((path) => existsSync(path)).map(readFile);
  const config = new KubeConfig();
  if (files.length === 0) {
    if (kubeconfig || !process.env.KUBERNETES_SERVICE_HOST) {
      throw new InputError(`There is no kubeconfig at ${paths.join(' or ')}. Set KUBECONFIG or pass --kubeconfig.`);
    }
    config.loadFromCluster();
    return config;
  }
  // As in kubectl, the first file to give a name or a current context wins. The library's own merge takes the last.
  config.loadFromOptions({
    clusters: files.flatMap((file) => file.clusters),
    users: files.flatMap((file) => file.users),
    contexts: files.flatMap((file) => file.contexts),
    currentContext: context ?? files.find((file) => file.currentContext)?.currentContext ?? '',
  });
  if (!config.getCurrentCluster()) {
    const known = config.contexts.map(({ name }) => name).join(', ') || 'none';
    const problem = config.currentContext
      ? `has no usable context "${config.currentContext}"`
      : 'has no current context';
    throw new InputError(`The kubeconfig ${problem}. Pass --context with one of: ${known}.`);
  }
  return config;
}

function readFile(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(path, { onInvalidEntry: 'filter' });
  } catch (error) {
    // Further lines of a YAML error quote the file, tokens included.
    const cause = messageOf(error).split('\n')[0];
    throw new InputError(`Cannot read the kubeconfig ${path}: ${cause}. Fix it, or pass --kubeconfig.`);
  }
  return config;
}
