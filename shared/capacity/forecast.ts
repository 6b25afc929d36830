import type { Inventory } from '../objects/inventory.js';
import { Baseline, type Cluster } from './baseline.js';
import { Overlay } from './overlay.js';
import { Trial } from './trial.js';

export type { Fit } from './fit.js';
export type { Cluster, Trial };

/** Forecasts what the default scheduler would do with replacements. Trials do not affect each other. */
export class Forecast {
  private readonly baseline: Baseline;

  constructor(cluster: Cluster) {
    this.baseline = new Baseline(cluster);
  }

  trial(leavingNodeNames: Iterable<string>): Trial {
    const leaving = [...leavingNodeNames].flatMap((name) => this.baseline.hostsByName.get(name) ?? []);
    return new Trial(new Overlay(this.baseline, new Set(leaving)));
  }
}

export function clusterIn(inventory: Inventory): Cluster {
  return {
    nodes: [...inventory.all('Node')],
    pods: [...inventory.all('Pod')],
    quotas: [...inventory.all('ResourceQuota')],
    claims: [...inventory.all('PersistentVolumeClaim')],
    volumes: [...inventory.all('PersistentVolume')],
  };
}
