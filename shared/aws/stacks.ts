import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { InputError } from '../contract/errors.js';
import { OUTPUT, type StackOutput } from '../contract/stack.js';
import { clientConfig } from './client-config.js';
import { calling } from './fault.js';

/** The presurge deployment in a CloudFormation stack. `cluster` picks one where the stack holds several. */
export async function findDeployment(
  stack: string,
  cluster: string | undefined,
  region?: string,
): Promise<StackOutput> {
  const { Stacks } = await calling('cloudformation:DescribeStacks', `stack ${stack}`, () =>
    new CloudFormationClient(clientConfig(region)).send(new DescribeStacksCommand({ StackName: stack })),
  );
  const all = (Stacks?.[0]?.Outputs ?? [])
    .filter(({ Description }) => Description === OUTPUT.description)
    .map(({ OutputValue = '{}' }) => JSON.parse(OutputValue) as StackOutput);
  const [found, another] = all.filter((each) => each.cluster === (cluster ?? each.cluster));
  if (all.length === 0) throw new InputError(`The stack ${stack} holds no Presurge construct. Check its name.`);
  if (!found || another) {
    throw new InputError(
      `The stack ${stack} serves ${all.map((each) => each.cluster).join(' and ')}. Choose one with --cluster.`,
    );
  }
  if (found.version !== OUTPUT.version)
    throw new InputError(`The stack ${stack} is from a later presurge. Upgrade this one.`);
  return found;
}
