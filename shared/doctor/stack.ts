/** What the state of the stack's parts means. */
import { ACCESS_GROUP } from '../contract/names.js';
import type { StackOutput, SweepCheck } from '../contract/stack.js';
import { plural } from '../reasons/verdict.js';
import { fault, problemsOr, type Result, some, warning } from './finding.js';

export interface RuleState {
  isEnabled: boolean;
  /** ARNs. */
  targets: string[];
}

export interface FunctionState {
  reservedConcurrency?: number;
  mappings: { uuid: string; source: string; state: string }[];
}

export interface AccessEntry {
  principal: string;
  groups: string[];
}

type QueueName = keyof StackOutput['queues'];
type FunctionName = keyof StackOutput['functions'];

/** CloudFormation does not put back what was changed behind its back. */
const RESTORE = 'Put it back as the template has it, or destroy the stack and deploy it again.';
const SOURCES: Partial<Record<FunctionName, QueueName>> = { intake: 'events', step: 'steps' };
/** Open workflows keep a message each on the steps queue, so only a far greater number is a backlog. */
const BACKLOG = { events: 100, steps: 1_000 };

/** Here and below, undefined stands for a part that does not exist. */
export function judgeRules(stack: StackOutput, states: Record<string, RuleState | undefined>): Result[] {
  const problems = Object.entries(stack.rules).flatMap(([signal, name]) => {
    const state = states[signal];
    if (!state) return fault(`The ${signal} rule ${name} does not exist.`, RESTORE);
    const target = signal === 'sweep' ? stack.functions.sweep : queueNameOf(stack.queues.events);
    return [
      !state.isEnabled && fault(`The ${signal} rule is disabled.`, `aws events enable-rule --name ${name}`),
      !state.targets.some((arn) => isArnOf(target, arn)) &&
        fault(`The ${signal} rule ${name} does not target ${target}.`, RESTORE),
    ];
  });
  return problemsOr(`Enabled and on target: ${Object.keys(stack.rules).join(', ')}.`, problems);
}

export function judgeQueues(stackName: string, depths: Record<QueueName, number | undefined>): Result[] {
  const { events = 0, steps = 0, deadLetter = 0, undelivered = 0 } = depths;
  const replay = `\`presurge status --stack ${stackName}\` says why. Fix that, then \`presurge replay --all --stack ${stackName}\`.`;
  const backlog = "Look at the functions' errors and throttles on the dashboard.";
  return problemsOr(`${plural(events, 'event')} and ${plural(steps, 'step')} queued, and no dead letters.`, [
    ...Object.entries(depths).map(
      ([name, depth]) => depth === undefined && fault(`The ${name} queue does not exist.`, RESTORE),
    ),
    deadLetter > 0 && fault(`The dead-letter queue holds ${plural(deadLetter, 'message')}.`, replay),
    undelivered > 0 && fault(`EventBridge could not deliver ${plural(undelivered, 'event')}.`, replay),
    events > BACKLOG.events && warning(`${events} events are queued.`, backlog),
    steps > BACKLOG.steps && warning(`${steps} steps are queued.`, backlog),
  ]);
}

export function judgeFunctions(stack: StackOutput, states: Record<FunctionName, FunctionState | undefined>): Result[] {
  const problems = (Object.keys(stack.functions) as FunctionName[]).flatMap((key) => {
    const [name, state, source] = [stack.functions[key], states[key], SOURCES[key]];
    if (!state) return fault(`The ${key} function ${name} does not exist.`, RESTORE);
    const unthrottle = `aws lambda delete-function-concurrency --function-name ${name}`;
    return [
      state.reservedConcurrency === 0 && fault(`The ${key} function is throttled to zero.`, unthrottle),
      source && mappingProblem(`The ${key} function's mapping to the ${source} queue`, stack.queues[source], state),
    ];
  });
  return problemsOr('intake reads the events queue, step reads the steps queue, and none is throttled.', problems);
}

function mappingProblem(subject: string, queueUrl: string, { mappings }: FunctionState): Result | undefined {
  const mapping = mappings.find(({ source }) => isArnOf(queueNameOf(queueUrl), source));
  if (!mapping) return fault(`${subject} does not exist.`, RESTORE);
  if (mapping.state === 'Enabled') return undefined;
  const enable = `aws lambda update-event-source-mapping --uuid ${mapping.uuid} --enabled`;
  return fault(`${subject} is ${mapping.state.toLowerCase()}.`, enable);
}

export function judgeAccess({ cluster, roles }: StackOutput, entries: AccessEntry[]): Result[] {
  const problems = Object.entries(roles).map(([key, role]) => {
    const entry = entries.find(({ principal }) => principal === role);
    if (entry?.groups.includes(ACCESS_GROUP)) return undefined;
    const flags = `--cluster-name ${cluster} --principal-arn ${role} --kubernetes-groups ${ACCESS_GROUP}`;
    return entry
      ? fault(`The ${key} function is not in the group ${ACCESS_GROUP}.`, `aws eks update-access-entry ${flags}`)
      : fault(`The ${key} function has no access entry.`, `aws eks create-access-entry ${flags}`);
  });
  const others = entries
    .filter(({ principal, groups }) => groups.includes(ACCESS_GROUP) && !Object.values(roles).includes(principal))
    .map(({ principal }) => principal);
  return problemsOr(`The three functions, and nobody else, are in the group ${ACCESS_GROUP}.`, [
    ...problems,
    others.length > 0 &&
      warning(
        `A second presurge stack may serve this cluster. Also in the group ${ACCESS_GROUP}: ${some(others)}.`,
        'Keep one stack for each cluster: destroy the other, or delete these access entries.',
      ),
  ]);
}

export function judgeReach(answer: SweepCheck): Result[] {
  return problemsOr('The sweep function reaches the steps queue and the cluster, and has every permission there.', [
    'error' in answer
      ? fault(
          `The sweep function cannot use the cluster: ${answer.error}`,
          "Check the access entries. A private endpoint needs the stack's vpc option, and port 443 open to the functions.",
        )
      : answer.missing.length > 0 && fault(`The functions may not ${some(answer.missing)}.`, 'presurge install'),
    answer.queueError !== undefined &&
      fault(
        `The sweep function cannot queue a step: ${answer.queueError}`,
        "In a VPC the functions need a NAT gateway or an sqs endpoint. With a KMS key, check the key's policy.",
      ),
  ]);
}

function queueNameOf(url: string): string {
  return url.slice(url.lastIndexOf('/') + 1);
}

function isArnOf(name: string, arn: string): boolean {
  return arn.endsWith(`:${name}`);
}
