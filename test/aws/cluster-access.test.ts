import { once } from 'node:events';
import { createServer } from 'node:http';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { clientConfig } from '../../shared/aws/client-config.js';
import { eksAccess } from '../../shared/aws/cluster-access.js';
import { eksToken } from '../../shared/aws/eks-token.js';
import { Fault } from '../../shared/contract/errors.js';
import { flawOf } from '../lab/aws/authenticator.js';
import { loopbackAws } from './loopback.js';

describe('the EKS token', () => {
  const credentials = {
    accessKeyId: 'ASIAEXAMPLEEXAMPLE00',
    secretAccessKey: 'example-secret-not-real',
    sessionToken: 'example/session+token=',
  };
  const date = new Date('2027-01-02T12:00:00Z');
  const sign = (region = 'eu-west-1') =>
    eksToken('demo', { region, credentials, sha256: new EKSClient().config.sha256 }, date);
  const urlOf = (token) => new URL(Buffer.from(token.replace('k8s-aws-v1.', ''), 'base64url').toString());

  it('matches the test vector', async () => {
    expect(Object.fromEntries(urlOf(await sign()).searchParams)).toMatchObject({
      'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
      'X-Amz-Signature': '1cfc2d8840e21b5a9cb0f92bd6e443358598e3a103b6139a19605138f5f864aa',
    });
  });

  it('is good only for its cluster, its credentials and fifteen minutes', async () => {
    const token = await sign();
    expect(flawOf(token, 'demo', [credentials], +date)).toBeUndefined();
    expect(flawOf(token, 'other', [credentials], +date)).toMatch(/cluster name/);
    expect(flawOf(token, 'demo', [], +date)).toMatch(/unknown credentials/);
    expect(flawOf(token, 'demo', [credentials], +date + 901_000)).toBe('expired');
  });

  it("names China's own STS host there", async () => {
    expect(urlOf(await sign('cn-north-1')).host).toBe('sts.cn-north-1.amazonaws.com.cn');
  });
});

describe('access to a cluster', () => {
  it('describes once for all callers, and signs again long before the token expires', async () => {
    const aws = await loopbackAws();
    const access = eksAccess('demo');
    const [first, second] = await Promise.all([access.resolve(), access.resolve()]);
    expect(first).toEqual({ server: 'https://127.0.0.1:6443', ca: 'first CA', token: second.token });
    expect(flawOf(first.token, 'demo', [...aws.identities.values()])).toBeUndefined();

    vi.setSystemTime(Date.now() + 60_000);
    expect((await access.resolve()).token).toBe(first.token);
    vi.setSystemTime(Date.now() + 5 * 60_000);
    expect((await access.resolve()).token).not.toBe(first.token);
    expect(aws.calls).toHaveLength(1);
  });

  it('finds a rotated CA and signs again once invalidated', async () => {
    const aws = await loopbackAws();
    const access = eksAccess('demo', 'us-west-2');
    const { token } = await access.resolve();
    aws.eks.cluster.ca = 'second CA';
    vi.setSystemTime(Date.now() + 2000);
    access.invalidate();
    expect(await access.resolve()).toMatchObject({ ca: 'second CA', token: expect.not.stringContaining(token) });
    expect(aws.calls.map(({ region }) => region)).toEqual(['us-west-2', 'us-west-2']);
  });

  it('names a missing permission, and does not keep the failure', async () => {
    const aws = await loopbackAws();
    const access = eksAccess('demo');
    aws.deny('eks', 1);
    const error = await access.resolve().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Fault);
    expect(error.message).toMatch(/^eks:DescribeCluster failed for cluster demo.*IAM policy/);
    await expect(access.resolve()).resolves.toHaveProperty('token');
  });

  it('names an unknown cluster, one with no endpoint yet, and a missing region', async () => {
    const aws = await loopbackAws();
    await expect(eksAccess('other').resolve()).rejects.toThrow(/cluster other.*Check the name/);
    Object.assign(aws.eks.cluster, { status: 'CREATING', url: undefined });
    await expect(eksAccess('demo').resolve()).rejects.toThrow(/while it is CREATING/);
    vi.stubEnv('AWS_REGION', undefined);
    await expect(eksAccess('demo').resolve()).rejects.toThrow(/Set AWS_REGION/);
  });
});

describe('the client configuration', () => {
  async function clientOf(listener) {
    const server = createServer(listener).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    const endpoint = `http://127.0.0.1:${(server.address() as any).port}`;
    return (timeoutMs) => {
      const client = new EKSClient({ ...clientConfig('eu-west-1', { timeoutMs, attempts: 1 }), endpoint });
      return () => client.send(new DescribeClusterCommand({ name: 'demo' }));
    };
  }

  it.each([
    ['never answers', () => {}],
    ['stops in mid-body', (_, response) => response.writeHead(200).write('{')],
  ])('throws when the server %s', async (_, listener) => {
    await expect((await clientOf(listener))(200)()).rejects.toThrow(/time|aborted/i);
  });

  it('reuses its connection', async () => {
    const sockets = new Set();
    const call = (await clientOf((request, response) => sockets.add(request.socket) && response.end('{}')))(5000);
    for (let count = 0; count < 3; count++) await call();
    expect(sockets.size).toBe(1);
  });
});
