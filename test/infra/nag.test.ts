import { Queue } from 'aws-cdk-lib/aws-sqs';
import { AwsSolutionsChecks } from 'cdk-nag';
import { afterAll, expect, it, vi } from 'vitest';
import { ALL_CONTEXT, scratch, stacksIn, synthesized } from './stacks.js';

vi.setConfig({ testTimeout: 120_000 });
const folder = scratch();
afterAll(folder.remove);
const stacks = stacksIn(folder.path);

function findings(stack) {
  synthesized(stack);
  return new AwsSolutionsChecks().validateScope(stack).violations.map(({ ruleName }) => ruleName);
}

it.each([
  ['the default stack', () => stacks.fromContext({ cluster: 'demo' })],
  ['the stack with every prop', () => stacks.allOptions()],
  ['the stack with every context key', () => stacks.fromContext(ALL_CONTEXT)],
])('cdk-nag finds nothing in %s', (_, create) => {
  expect(findings(create())).toEqual([]);
});

it("the waivers do not reach the user's own resources", () => {
  const stack = stacks.withProps();
  new Queue(stack, 'Careless');
  expect(findings(stack)).toContain('AwsSolutions-SQS3');
});
