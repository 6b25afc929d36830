import { expect, it } from 'vitest';
import { Inventory } from '../../shared/objects/inventory.js';
import { knobStatesOf } from '../../shared/surge/knobs.js';

it.for([
  [3, 'ours'],
  [5, 'ours'],
  [6, 'lost'],
  [0, 'lost'],
] as const)('under a floor raised from 3 to 5, a count of %i by another writer is %s', ([replicas, hold]) => {
  const target = { kind: 'Rollout', name: 'web', uid: 'web' };
  const inventory = new Inventory();
  inventory.put('Rollout', { metadata: { ...target, namespace: 'shop', resourceVersion: '1' }, spec: { replicas } });
  const knobs = [
    { target, field: 'replicas', baseline: 3, peak: 5 },
    { target: { kind: 'HorizontalPodAutoscaler', name: 'web', uid: 'hpa' }, field: 'floor', baseline: 3, peak: 5 },
  ];
  expect(knobStatesOf(inventory, { knobs } as any, new Set())[0].hold).toBe(hold);
});
