#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { Fault, InputError, messageOf } from '../shared/contract/errors.js';
import { EXIT } from './exit.js';
import { addCommands } from './usage/program.js';
import { printable } from './views/printable.js';

// The SDK is bundled, so its advice to upgrade Node is of no use to the user.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
// A reader that has gone, as with `| head`, is no reason to abandon a drain.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const program = addCommands(new Command('presurge').version(manifest.version).exitOverride());

program.parseAsync().catch((error: unknown) => {
  process.exitCode = exitCodeFor(error);
});

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  const text =
    error instanceof Fault ? error.message : `Unexpected fault: ${(error as Error).stack ?? messageOf(error)}`;
  process.stderr.write(`error: ${text.split('\n').map(printable).join('\n')}\n`);
  return error instanceof InputError ? EXIT.usage : EXIT.fault;
}
