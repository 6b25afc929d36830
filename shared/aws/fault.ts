import { Fault, messageOf } from '../contract/errors.js';

/** Matched against the error's name, code and message; the first match gives the remedy. */
const REMEDIES: [RegExp, string][] = [
  [/Region is missing/, 'Set AWS_REGION.'],
  [
    /CredentialsProviderError|ExpiredToken|InvalidClientTokenId|UnrecognizedClient/,
    'Sign in to AWS, or set AWS_PROFILE.',
  ],
  [/AccessDenied|AuthorizationError/, "Allow that action in the caller's IAM policy."],
  [/Throttl|TooManyRequests/, 'AWS is throttling this account: try again shortly.'],
  [/Timeout|ECONN|ENOTFOUND|EAI_AGAIN|E\w+UNREACH/, 'Check the route to AWS: in a VPC, a NAT gateway or an endpoint.'],
  [/NotFound|DoesNotExist|NonExistent|does not exist/, 'Check the name, the account and the region.'],
];

/** Runs SDK calls and turns their failure into a `Fault` that names the IAM action, its subject and the fix. */
export async function calling<T>(action: string, subject: string, call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    if (error instanceof Fault) throw error;
    const { name, code } = error as NodeJS.ErrnoException;
    const cause = (messageOf(error) || code || name).replace(/\.$/, '');
    const remedy = REMEDIES.find(([pattern]) => pattern.test(`${name} ${code} ${cause}`))?.[1];
    throw new Fault(`${action} failed for ${subject}: ${cause}.${remedy ? ` ${remedy}` : ''}`, { cause: error });
  }
}
