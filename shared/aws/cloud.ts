import type { Cloud } from '../engine/engine.js';
import type { Lifecycle } from './lifecycle.js';
import type { Nodegroups } from './nodegroups.js';

/** The clients are loaded on first use: a spot drain, and most of the command line, needs neither. */
export function cloudOf(settings: Pick<Cloud, 'cluster' | 'signals' | 'hooks' | 'groups'>, region?: string): Cloud {
  let lifecycle: Promise<Lifecycle> | undefined;
  let nodegroups: Promise<Nodegroups> | undefined;
  return {
    ...settings,
    lifecycle: () => (lifecycle ??= import('./lifecycle.js').then((module) => new module.Lifecycle(region))),
    nodegroups: (cluster) =>
      (nodegroups ??= import('./nodegroups.js').then((module) => new module.Nodegroups(cluster, region))),
  };
}
