import type { Command } from 'commander';
import { command } from './command.js';

export function addReport(program: Command): void {
  command(program, 'report <id>', {
    summary: 'Show what a workflow (by id or node) cost each workload in availability',
    examples: ['report wf-3f2a9c01d4', 'report ip-10-0-1-17.ec2.internal --html report.html'],
    load: () => import('../commands/report.js'),
  }).option('--html <file>', 'also write one self-contained page, with timelines');
}
