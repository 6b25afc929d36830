/** Runs cfn-lint, which must be on PATH, over the default stack and the stacks with every option. */
import { spawnSync } from 'node:child_process';
import type { App } from 'aws-cdk-lib/core';
import { ALL_CONTEXT, REGION, scratch, stacksIn } from './stacks.js';

// CDK makes a function depend on its role, which the function also names. The repetition does no harm.
const REDUNDANT_DEPENDS_ON = 'W3005';

const folder = scratch();
try {
  const stacks = stacksIn(folder.path);
  const templates = [stacks.fromContext({ cluster: 'demo' }), stacks.allOptions(), stacks.fromContext(ALL_CONTEXT)].map(
    (stack) => (stack.node.root as App).synth().getStackArtifact(stack.artifactId).templateFullPath,
  );
  const options = ['--regions', REGION, '--ignore-checks', REDUNDANT_DEPENDS_ON];
  const { status, error } = spawnSync('cfn-lint', [...options, '--', ...templates], { stdio: 'inherit' });
  if (error) console.error(`cfn-lint did not start (${error.message}). Install it with "pip install cfn-lint".`);
  if (status === 0) console.log(`cfn-lint found nothing in ${templates.length} templates.`);
  process.exitCode = status ?? 1;
} finally {
  folder.remove();
}
