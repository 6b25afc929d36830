#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { Fault, InputError, messageOf } from '../shared/contract/errors.js';
import { EXIT } from './exit.js';
import { addInspection } from './usage/inspection.js';
import { addReport } from './usage/report.js';
import { addSetup } from './usage/setup.js';
import { addWork } from './usage/work.js';
import { printable } from './views/printable.js';

// The SDK is bundled, so its advice to upgrade Node is of no use to the user.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
// A reader that has gone, as with `| head`, is no reason to abandon a drain.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const program = new Command('presurge')
  .description('Drain Kubernetes nodes without losing capacity: start the replacement first.')
  .version(manifest.version)
  .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, or ~/.kube/config)')
  .option('--context <name>', "the kubeconfig's context to use")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Add --help for usage.')
  .addHelpText(
    'after',
    '\nExit codes: 0 done or nothing to do, 1 fault, 2 bad usage or input, 3 stuck or blockers found.',
  )
  .exitOverride();
for (const add of [addWork, addInspection, addReport, addSetup]) add(program);

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  const text =
    error instanceof Fault ? error.message : `Unexpected fault: ${(error as Error).stack ?? messageOf(error)}`;
  process.stderr.write(`error: ${text.split('\n').map(printable).join('\n')}\n`);
  return error instanceof InputError ? EXIT.usage : EXIT.fault;
}
