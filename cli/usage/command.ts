import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../shared/contract/errors.js';
import { LONGEST_DURATION, parseDuration } from '../../shared/objects/durations.js';

export const REASON = ['--reason <text>', 'why; it is recorded beside who'] as const;

/** What every command takes. */
export interface CommonOptions {
  kubeconfig?: string;
  context?: string;
  output: 'text' | 'json';
}

export interface StackOptions {
  stack?: string;
  cluster?: string;
  region?: string;
}

/** A command's module. It gets its operands as one list, and returns the exit code. */
interface Implementation {
  run(operands: string[], options: never): Promise<number>;
}

/** Declares a command. Its code is loaded only when it runs, which keeps `--help` quick. */
export function command(
  program: Command,
  usage: string,
  { summary, examples, load }: { summary: string; examples: string[]; load: () => Promise<Implementation> },
): Command {
  const declared = program.command(usage).description(summary).allowExcessArguments(false);
  return declared
    .addOption(
      new Option('-o, --output <format>', 'json puts data on stdout and never prompts')
        .choices(['text', 'json'])
        .default('text'),
    )
    .addHelpText(
      'after',
      `\nExample${examples.length > 1 ? 's' : ''}:\n${examples.map((line) => `  presurge ${line}`).join('\n')}`,
    )
    .action(async () => {
      process.exitCode = await (await load()).run(declared.args, declared.optsWithGlobals() as never);
    });
}

export function withStack(declared: Command): Command {
  return declared
    .option('--stack <name>', 'the CloudFormation stack that serves the cluster')
    .option('--cluster <name>', "the cluster's EKS name, where the stack does not settle it")
    .option('--region <name>', 'the AWS region (default: from the AWS environment)');
}

export function withConfig(declared: Command): Command {
  return declared.option('--config <file>', "a policy file to use in place of the cluster's");
}

/** Milliseconds. Zero is refused, because it means "now" to some tools and "never" to others. */
export function duration(text: string): number {
  try {
    const milliseconds = parseDuration(text);
    if (milliseconds > 0 && milliseconds <= LONGEST_DURATION) return milliseconds;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
  throw new InvalidArgumentError('It must be longer than zero, and 365d at most.');
}
