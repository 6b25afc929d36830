import type { Command } from 'commander';
import { command, duration, REASON, withConfig, withStack } from './command.js';

/** The commands that look before anything happens, and the one that acts on what `nodes` shows. */
export function addInspection(program: Command): void {
  withConfig(
    command(program, 'plan [node...]', {
      summary: 'Forecast what a drain would do with each workload, and change nothing',
      examples: ['plan ip-10-0-1-17.ec2.internal', 'plan -l topology.kubernetes.io/zone=eu-west-1a --deadline=120s'],
      load: () => import('../commands/plan.js'),
    })
      .option('-l, --selector <labels>', 'plan for the nodes with these labels, all leaving at once')
      .option('--timeout <duration>', 'as if the drain had this long (default: 15m, by policy)', duration)
      .option('--deadline <duration>', 'as if the machines would be gone after this long', duration)
      .option('--force', 'as if bare pods, running Jobs and pods marked do-not-disrupt could be evicted')
      .option('--strict', 'exit with 3 for a gap too'),
  );
  withConfig(
    command(program, 'audit', {
      summary: 'List all that would block or weaken a drain of any node, each with its fix',
      examples: ['audit', 'audit -l eks.amazonaws.com/nodegroup=general --strict -o json'],
      load: () => import('../commands/audit.js'),
    })
      .option('-l, --selector <labels>', 'only the workloads on nodes with these labels')
      .option('--strict', 'exit with 3 for warnings too'),
  );
  withConfig(
    command(program, 'nodes', {
      summary: 'Show how full each node is and what keeps it from being removed',
      examples: ['nodes', 'nodes -l karpenter.sh/nodepool=default'],
      load: () => import('../commands/nodes.js'),
    }).option('-l, --selector <labels>', 'only the nodes with these labels'),
  );
  withStack(
    command(program, 'reclaim', {
      summary: 'Drain underused nodes whose pods fit elsewhere, so that the autoscaler can remove them',
      examples: ['reclaim --dry-run', 'reclaim --yes --wait'],
      load: () => import('../commands/reclaim.js'),
    })
      .option('-l, --selector <labels>', 'take only nodes with these labels')
      .option('-y, --yes', 'do not ask')
      .option('--dry-run', 'only list the nodes')
      .option('--wait', 'wait for the autoscaler, and uncordon the nodes that it does not remove')
      .option(...REASON),
  );
}
