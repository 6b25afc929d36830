/** The settings of a deployed stack's rules, functions and access entries. Changing them does not change delivery. */
import { arn } from './account.js';
import { AwsError, type Operations, page } from './protocol.js';
import type { Resources } from './resources.js';

export class Control {
  /** By name. */
  readonly rules = new Map<string, { State: string; Targets: { Arn: string }[] }>();
  /** By name. */
  readonly functions = new Map<string, { ReservedConcurrentExecutions?: number }>();
  /** By function name. */
  readonly mappings = new Map<string, { UUID: string; EventSourceArn: string; State: string }>();
  /** Kubernetes groups by principal. */
  readonly accessEntries = new Map<string, string[]>();

  readonly operations: Operations = {
    'events:DescribeRule': {
      resource: ({ Name }) => arn('events', `rule/${Name}`),
      run: ({ Name }) => ({ Name, State: found(this.rules, Name).State }),
    },
    'events:ListTargetsByRule': {
      resource: ({ Rule }) => arn('events', `rule/${Rule}`),
      run: ({ Rule }) => ({ Targets: found(this.rules, Rule).Targets }),
    },
    'lambda:GetFunctionConcurrency': {
      route: /^GET \/2019-09-30\/functions\/(?<name>[^/]+)\/concurrency$/,
      resource: ({ name }) => arn('lambda', `function:${name}`),
      run: ({ name }) => found(this.functions, name),
    },
    'lambda:ListEventSourceMappings': {
      route: /^GET \/2015-03-31\/event-source-mappings\/?$/,
      run: ({ FunctionName }) => ({ EventSourceMappings: [this.mappings.get(FunctionName) ?? []].flat() }),
    },
    'eks:ListAccessEntries': {
      route: /^GET \/clusters\/(?<cluster>[^/]+)\/access-entries$/,
      resource: ({ cluster }) => arn('eks', `cluster/${cluster}`),
      run: ({ nextToken }) => {
        const { items, next } = page([...this.accessEntries.keys()], 2, nextToken);
        return { accessEntries: items, nextToken: next };
      },
    },
    'eks:DescribeAccessEntry': {
      route: /^GET \/clusters\/(?<cluster>[^/]+)\/access-entries\/(?<principal>[^/]+)$/,
      resource: ({ cluster, principal }) => arn('eks', `access-entry/${cluster}/${principal.split(':').at(-1)}/5c1e`),
      run: ({ principal }) => ({ accessEntry: { kubernetesGroups: found(this.accessEntries, principal) } }),
    },
  };

  constructor(private readonly resources: Resources) {
    this.reset();
  }

  /** Puts everything back as the template has it. */
  reset(): void {
    const each = (type: string) => this.resources.ofType(`AWS::${type}`);
    for (const map of [this.rules, this.functions, this.mappings, this.accessEntries]) map.clear();
    for (const { name, properties } of each('Events::Rule')) this.rules.set(name, properties);
    for (const { name, properties } of each('Lambda::Function'))
      this.functions.set(name, { ReservedConcurrentExecutions: properties.ReservedConcurrentExecutions });
    for (const { name, properties } of each('Lambda::EventSourceMapping')) {
      const State = properties.Enabled === false ? 'Disabled' : 'Enabled';
      this.mappings.set(properties.FunctionName, { UUID: name, EventSourceArn: properties.EventSourceArn, State });
    }
    for (const { properties } of each('EKS::AccessEntry'))
      this.accessEntries.set(properties.PrincipalArn, properties.KubernetesGroups);
  }
}

function found<T>(map: Map<string, T>, name: string): T {
  if (!map.has(name)) throw new AwsError('ResourceNotFoundException', `${name} does not exist.`, 404);
  return map.get(name) as T;
}
