/** Plays EKS's authenticator for the lab's API server. It shares no code with the signer that it checks. */
import { createHash, createHmac } from 'node:crypto';
import { ACCESS_GROUP } from '../../../shared/contract/names.js';
import type { Credentials } from './account.js';

const PREFIX = 'k8s-aws-v1.';
const LIFE_MS = 15 * 60_000;
const SIGNED_HEADERS = 'host;x-k8s-aws-id';
const KEYS = /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;

/** The answer to a TokenReview. */
export function review(token: string, cluster: string, known: Credentials[]): object {
  const error = flawOf(token, cluster, known);
  const user = { username: 'presurge', groups: [ACCESS_GROUP] };
  const status = error ? { authenticated: false, error } : { authenticated: true, user };
  return { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview', status };
}

/** Why EKS would refuse the token, if it would. */
export function flawOf(token: string, cluster: string, known: Credentials[], now = Date.now()): string | undefined {
  if (!/^k8s-aws-v1\.[\w-]+$/.test(token) || token.length > 4096) return 'not an EKS token';
  const address = Buffer.from(token.slice(PREFIX.length), 'base64url').toString();
  if (!/^https:\/\/sts\.[a-z0-9-]+\.amazonaws\.com(\.cn)?\/\?/.test(address)) return 'not an STS address';
  const url = new URL(address);
  const query = Object.fromEntries(url.searchParams);
  const keys = [...url.searchParams.keys()];
  if (keys.length !== new Set(keys).size || !keys.every((key) => KEYS.test(key))) return 'a parameter is not allowed';
  if (query.Action !== 'GetCallerIdentity') return 'not GetCallerIdentity';
  if (query['X-Amz-SignedHeaders'] !== SIGNED_HEADERS) return 'the cluster name is not signed';
  if (!(Number(query['X-Amz-Expires']) <= 900)) return 'X-Amz-Expires is out of range';
  const signedAt = Date.parse(String(query['X-Amz-Date']).replace(/^(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  if (!(Math.abs(now - signedAt) <= LIFE_MS)) return 'expired';

  const [accessKeyId, ...scope] = String(query['X-Amz-Credential']).split('/');
  const credentials = known.find((other) => other.accessKeyId === accessKeyId);
  if (!credentials || credentials.sessionToken !== query['X-Amz-Security-Token']) return 'unknown credentials';
  if (scope[1] !== url.host.split('.')[1] || scope[2] !== 'sts') return 'signed for another region or service';
  const matches = signatureOf(url, cluster, scope, credentials.secretAccessKey) === query['X-Amz-Signature'];
  return matches ? undefined : 'wrong signature or cluster name';
}

function signatureOf(url: URL, cluster: string, scope: string[], secret: string): string {
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const hmac = (key: Buffer, text: string) => createHmac('sha256', key).update(text).digest();
  const query = [...url.searchParams]
    .filter(([key]) => key !== 'X-Amz-Signature')
    .map(([key, value]) => `${key}=${encodeURIComponent(value)}`)
    .sort()
    .join('&');
  const request = ['GET', '/', query, `host:${url.host}`, `x-k8s-aws-id:${cluster}`, '', SIGNED_HEADERS, sha256('')];
  const signed = ['AWS4-HMAC-SHA256', url.searchParams.get('X-Amz-Date'), scope.join('/'), sha256(request.join('\n'))];
  return hmac(scope.reduce(hmac, Buffer.from(`AWS4${secret}`)), signed.join('\n')).toString('hex');
}
