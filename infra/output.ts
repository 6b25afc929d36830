import { CfnOutput, Stack } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import { OUTPUT, type StackOutput } from '../shared/contract/stack.js';
import type { Functions } from './functions.js';
import type { Queues } from './queues.js';
import type { Rules } from './rules.js';
import type { Settings } from './settings.js';

interface Deployment {
  settings: Settings;
  queues: Queues;
  functions: Functions;
  rules: Rules;
}

/** What the command line's `--stack` reads. */
export function createOutput(scope: Construct, { settings, queues, functions, rules }: Deployment): CfnOutput {
  const { cluster, signals, hooks, groups, hooksByGroup } = settings;
  const output: StackOutput = {
    version: OUTPUT.version,
    cluster,
    queues: named(queues, (queue) => queue.queueUrl),
    functions: named(functions, ({ handler }) => handler.functionName),
    roles: named(functions, ({ role }) => role.roleArn),
    rules: named(rules, (rule) => rule.ruleName),
    signals,
    hooks,
    groups,
    hooksByGroup,
  };
  return new CfnOutput(scope, 'Deployment', {
    description: OUTPUT.description,
    value: Stack.of(scope).toJsonString(output),
  });
}

function named<T extends object>(parts: T, name: (part: Required<T>[keyof T]) => string): { [K in keyof T]: string } {
  const entries = Object.entries(parts).map(([key, part]) => [key, name(part)]);
  return Object.fromEntries(entries);
}
