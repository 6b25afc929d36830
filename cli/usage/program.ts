import type { Command } from 'commander';
import { addInspection } from './inspection.js';
import { addReport } from './report.js';
import { addSetup } from './setup.js';
import { addWork } from './work.js';

export function addCommands(program: Command): Command {
  program
    .description('Drain Kubernetes nodes without losing capacity: start the replacement first.')
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', "the kubeconfig's context to use")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help for usage.')
    .addHelpText(
      'after',
      '\nExit codes: 0 done, 1 fault, 2 bad usage or input, 3 stuck or blockers found, 130 interrupted.',
    );
  for (const add of [addWork, addInspection, addReport, addSetup]) add(program);
  return program;
}
