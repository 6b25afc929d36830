import { expect, it } from 'vitest';
import { utilisation } from '../../shared/capacity/utilisation.js';
import { node, pod } from './builders.js';

const daemon = { ownerReferences: [{ kind: 'DaemonSet', controller: true }] };
const annotated = (key) => ({ annotations: { [key]: 'true' } });

it.each([
  ['ordinary pods', [pod('a'), pod('a')], 0.5, 0.5],
  ['only DaemonSet pods', [pod('a', { cpu: '2520m', metadata: daemon })], 0.63, 0],
  ['DaemonSet pods that fill it', [pod('a', { cpu: '4', metadata: daemon })], 1, 0],
  [
    'a mirror pod and another',
    [pod('a', { cpu: '2', metadata: annotated('kubernetes.io/config.mirror') }), pod('a')],
    0.75,
    0.5,
  ],
  ['an annotated pod', [pod('a', { metadata: annotated('cluster-autoscaler.kubernetes.io/daemonset-pod') })], 0.25, 0],
  ["finished pods and other nodes' pods", [pod('a', { status: { phase: 'Failed' } }), pod('b'), pod('a')], 0.25, 0.25],
])('measures the cpu of a node with %s', (_, pods, all, movable) => {
  expect(utilisation(node('a'), pods)).toEqual({ all: { cpu: all, memory: 0 }, movable: { cpu: movable, memory: 0 } });
});

it('measures memory apart from cpu', () => {
  const pods = [pod('a', { containers: [{ resources: { requests: { memory: '12Gi' } } }] })];
  expect(utilisation(node('a'), pods).movable).toEqual({ cpu: 0, memory: 0.75 });
});
