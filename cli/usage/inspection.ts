import type { Command } from 'commander';

export function addInspection(_program: Command): void {}
