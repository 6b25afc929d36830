import type { Command } from 'commander';
import { command, duration, REASON, withConfig, withStack } from './command.js';

/** The commands that start, follow and steer workflows. */
export function addWork(program: Command): void {
  withStack(
    withConfig(
      command(program, 'drain [node...]', {
        summary: 'Empty nodes, starting each replacement first',
        examples: ['drain ip-10-0-1-17.ec2.internal', 'drain -l topology.kubernetes.io/zone=eu-west-1a --timeout=30m'],
        load: () => import('../commands/drain.js'),
      })
        .option('-l, --selector <labels>', 'drain the nodes with these labels')
        .option(
          '--timeout <duration>',
          'when the drain is undone and counts as stuck (default: 15m, by policy)',
          duration,
        )
        .option(
          '--deadline <duration>',
          'when the machine will be gone; pods still there are removed just before',
          duration,
        )
        .option('--force', 'also evict bare pods, running Jobs and pods marked do-not-disrupt')
        .option(...REASON),
    ),
  );
  withStack(
    withConfig(
      command(program, 'emit <file>', {
        summary: 'Feed one AWS event to the pipeline and follow it (- reads standard input)',
        examples: ['emit spot-warning.json', 'emit spot-warning.json --stack presurge-prod'],
        load: () => import('../commands/emit.js'),
      }).option('--hook <name>', 'without --stack: a lifecycle hook that presurge is to complete'),
    ),
  );
  command(program, 'watch', {
    summary: 'Assist other drainers and keep workflows going, until interrupted',
    examples: ['watch'],
    load: () => import('../commands/watch.js'),
  });
  withStack(
    command(program, 'upgrade <nodegroup>', {
      summary: 'Audit, set guards, start a managed node group update and follow it',
      examples: ['upgrade general --cluster prod --kubernetes-version 1.35'],
      load: () => import('../commands/upgrade.js'),
    })
      .option('--kubernetes-version <version>', "the version to update to (default: the control plane's)")
      .option('--release-version <version>', 'the AMI release to update to (default: the latest)')
      .option('--launch-template-version <version>', "the version of the group's launch template to update to")
      .option('--skip-audit', 'start even if the audit finds blockers'),
  );
  withStack(
    command(program, 'status [id]', {
      summary: 'Show what each workflow waits for, or one workflow (by id or node) with its history',
      examples: ['status', 'status wf-3f2a9c01d4 --watch'],
      load: () => import('../commands/status.js'),
    })
      .option('-w, --watch', 'keep showing changes')
      .option('--all', 'list every finished workflow, not only the latest'),
  );
  withStack(
    command(program, 'replay [id...]', {
      summary: 'Resume stuck or stalled workflows (by id or node) and follow them',
      examples: ['replay wf-3f2a9c01d4', 'replay --all --stack presurge-prod --dry-run'],
      load: () => import('../commands/replay.js'),
    })
      .option('--all', 'every stuck or stalled workflow, and with --stack every dead letter')
      .option('-y, --yes', 'do not ask before replaying --all')
      .option('--dry-run', 'only list what would be replayed')
      .option(...REASON),
  );
  withStack(
    command(program, 'abort <id>', {
      summary: "Undo a workflow (by id or node): its surges, its guards and presurge's cordon",
      examples: ['abort wf-3f2a9c01d4 --reason "wrong node"'],
      load: () => import('../commands/abort.js'),
    }).option(...REASON),
  );
  command(program, 'pause', {
    summary: 'Hold planned work across the cluster; deadlines still run',
    examples: ['pause --reason "release freeze"'],
    load: () => import('../commands/pause.js'),
  }).option(...REASON);
  command(program, 'resume', {
    summary: 'Let planned work go on after a pause',
    examples: ['resume'],
    load: () => import('../commands/resume.js'),
  }).option(...REASON);
}
