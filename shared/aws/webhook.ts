import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { Fault } from '../contract/errors.js';
import { regionOf } from './arn.js';
import { clientConfig, type Patience } from './client-config.js';
import { calling } from './fault.js';

/** The address is a credential: no error from here quotes it, the receiver's answer or an error of `fetch`. */
export async function post(secretArn: string, text: string, patience: Patience): Promise<void> {
  const response = await fetch(await addressIn(secretArn, patience), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ text: escapeForSlack(text), mrkdwn: false }),
    redirect: 'manual',
    signal: AbortSignal.timeout(patience.timeoutMs),
  }).catch((error: Error) => {
    const problem = error.name === 'TimeoutError' ? 'did not answer in time' : 'could not be reached';
    throw new Fault(`The webhook ${problem}. Check the address in ${secretArn} and the route to it.`);
  });
  await response.body?.cancel().catch(() => undefined);
  if (!response.ok) throw new Fault(`The webhook answered HTTP ${response.status}. Check the address in ${secretArn}.`);
}

async function addressIn(secretArn: string, patience: Patience): Promise<string> {
  const secrets = new SecretsManagerClient(clientConfig(regionOf(secretArn), patience));
  const { SecretString = '' } = await calling('secretsmanager:GetSecretValue', secretArn, () =>
    secrets.send(new GetSecretValueCommand({ SecretId: secretArn })),
  ).finally(() => secrets.destroy());
  const address = SecretString.trim();
  if (/^https?:\/\//i.test(address)) return address;
  throw new Fault(`The secret ${secretArn} does not hold a URL. Store the webhook's address alone, as plain text.`);
}

function escapeForSlack(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
