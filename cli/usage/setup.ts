import { type Command, Option } from 'commander';
import { command, withStack } from './command.js';

/** The commands that set a cluster up, check it and clear it. */
export function addSetup(program: Command): void {
  command(program, 'install', {
    summary: "Apply the namespace, roles, admission policies and policy that the stack's functions need",
    examples: ['install --observe', 'install --print > presurge.yaml', 'install --remove'],
    load: () => import('../commands/install.js'),
  })
    .option('--observe', 'start in observe mode, in which presurge records what it would do')
    .option('--print', 'write the manifests to stdout instead; needs no cluster')
    .addOption(
      new Option('--remove', "take them away, once nothing of presurge's is left").conflicts(['observe', 'print']),
    );
  withStack(
    command(program, 'doctor', {
      summary: 'Check a deployment from its rules to the cluster, and give the fix for each fault',
      examples: ['doctor --stack presurge-prod', 'doctor'],
      load: () => import('../commands/doctor.js'),
    }),
  );
  command(program, 'cleanup', {
    summary: 'Undo what no workflow stands behind, from the marks on the objects',
    examples: ['cleanup --dry-run', 'cleanup'],
    load: () => import('../commands/cleanup.js'),
  })
    .option('--dry-run', 'only list what would be undone')
    .option('--accept-counts', 'take each count whose baseline is lost as right, and stop reporting it');
}
