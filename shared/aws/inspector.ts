import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { DescribeAccessEntryCommand, EKSClient, paginateListAccessEntries } from '@aws-sdk/client-eks';
import { DescribeRuleCommand, EventBridgeClient, ListTargetsByRuleCommand } from '@aws-sdk/client-eventbridge';
import {
  GetFunctionConcurrencyCommand,
  InvokeCommand,
  LambdaClient,
  ListEventSourceMappingsCommand,
} from '@aws-sdk/client-lambda';
import pLimit from 'p-limit';
import { Fault } from '../contract/errors.js';
import type { StackOutput, SweepCheck } from '../contract/stack.js';
import type { AccessEntry, FunctionState, RuleState } from '../doctor/stack.js';
import { clientConfig, type Patience } from './client-config.js';
import { calling } from './fault.js';
import { Lifecycle } from './lifecycle.js';
import { Queues } from './queues.js';
import { describeGroups } from './scaling-groups.js';

const AT_ONCE = 4;
/** Longer than the sweep function's own timeout. */
const INVOCATION: Patience = { timeoutMs: 55_000, attempts: 1 };

/** Reads the state of a stack's parts. Undefined means that AWS says the part does not exist. */
export class Inspector {
  constructor(private readonly region?: string) {}

  async rule(name: string): Promise<RuleState | undefined> {
    const events = new EventBridgeClient(clientConfig(this.region));
    const rule = await calling('events:DescribeRule', `rule ${name}`, () =>
      events.send(new DescribeRuleCommand({ Name: name })),
    ).catch(ifAbsent);
    if (!rule) return undefined;
    const { Targets = [] } = await calling('events:ListTargetsByRule', `rule ${name}`, () =>
      events.send(new ListTargetsByRuleCommand({ Rule: name })),
    );
    return { isEnabled: rule.State?.startsWith('ENABLED') ?? false, targets: Targets.map(({ Arn = '' }) => Arn) };
  }

  depth(url: string): Promise<number | undefined> {
    return new Queues(this.region).depth(url).catch(ifAbsent);
  }

  async function(FunctionName: string): Promise<FunctionState | undefined> {
    const lambda = new LambdaClient(clientConfig(this.region));
    const concurrency = await calling('lambda:GetFunctionConcurrency', FunctionName, () =>
      lambda.send(new GetFunctionConcurrencyCommand({ FunctionName })),
    ).catch(ifAbsent);
    if (!concurrency) return undefined;
    const { EventSourceMappings = [] } = await calling('lambda:ListEventSourceMappings', FunctionName, () =>
      lambda.send(new ListEventSourceMappingsCommand({ FunctionName })),
    );
    return {
      reservedConcurrency: concurrency.ReservedConcurrentExecutions,
      mappings: EventSourceMappings.map(({ UUID: uuid = '', EventSourceArn: source = '', State: state = '' }) => ({
        uuid,
        source,
        state,
      })),
    };
  }

  async accessEntries(clusterName: string): Promise<AccessEntry[]> {
    const client = new EKSClient(clientConfig(this.region));
    const principals: string[] = [];
    await calling('eks:ListAccessEntries', `cluster ${clusterName}`, async () => {
      for await (const page of paginateListAccessEntries({ client }, { clusterName }))
        principals.push(...(page.accessEntries ?? []));
    });
    return pLimit(AT_ONCE).map(principals, async (principalArn) => {
      const { accessEntry } = await calling('eks:DescribeAccessEntry', principalArn, () =>
        client.send(new DescribeAccessEntryCommand({ clusterName, principalArn })),
      );
      return { principal: principalArn, groups: accessEntry?.kubernetesGroups ?? [] };
    });
  }

  /** The names of the hooks on the stack's groups, and on those that are tagged as the cluster's. */
  async hooks({ cluster, groups }: StackOutput): Promise<Map<string, string[]>> {
    const client = new AutoScalingClient(clientConfig(this.region));
    const queries = [
      { Filters: [{ Name: 'tag-key', Values: [`kubernetes.io/cluster/${cluster}`] }] },
      ...(groups.length > 0 ? [{ AutoScalingGroupNames: groups }] : []),
    ];
    const found = await Promise.all(queries.map((query) => describeGroups(client, `cluster ${cluster}`, query)));
    const names = new Set(found.flat().map(({ AutoScalingGroupName = '' }) => AutoScalingGroupName));
    const lifecycle = new Lifecycle(this.region);
    const hooksOf = async (group: string): Promise<[string, string[]]> => [
      group,
      (await lifecycle.hooksOf(group)).map(({ name }) => name),
    ];
    return new Map(await pLimit(AT_ONCE).map([...names], hooksOf));
  }

  /** Has the sweep function try the cluster, with its own identity and from its own network. */
  async sweepCheck(FunctionName: string): Promise<SweepCheck> {
    const lambda = new LambdaClient(clientConfig(this.region, INVOCATION));
    const { Payload, FunctionError } = await calling('lambda:InvokeFunction', FunctionName, () =>
      lambda.send(new InvokeCommand({ FunctionName, Payload: JSON.stringify({ check: true }) })),
    );
    const answer = JSON.parse(Payload?.transformToString() || 'null') as
      | (SweepCheck & { errorMessage?: string })
      | null;
    if (FunctionError) return { error: answer?.errorMessage ?? FunctionError };
    if (!answer) throw new Fault(`The function ${FunctionName} gave no answer. Deploy this release of presurge.`);
    return answer;
  }
}

function ifAbsent(error: Error): undefined {
  const name = (error.cause as Error | undefined)?.name ?? '';
  if (!/ResourceNotFound|QueueDoesNotExist|NonExistentQueue/.test(name)) throw error;
  return undefined;
}
