import { SignatureV4, type SignatureV4CryptoInit, type SignatureV4Init } from '@smithy/signature-v4';

export interface Signer extends SignatureV4CryptoInit {
  region: string;
  credentials: SignatureV4Init['credentials'];
}

/** A bearer token for the cluster: a presigned STS call that EKS makes for us. Good for 15 minutes; signing is local. */
export async function eksToken(clusterName: string, signer: Signer, signingDate = new Date()): Promise<string> {
  const hostname = `sts.${signer.region}.amazonaws.com${signer.region.startsWith('cn-') ? '.cn' : ''}`;
  const { query } = await new SignatureV4({ ...signer, service: 'sts' }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': clusterName },
    },
    { expiresIn: 60, signingDate },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}
