import { EKSClient, UpdateNodegroupVersionCommand } from '@aws-sdk/client-eks';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Aws, startAws } from '../aws/aws.js';
import { type Lab, startLab } from '../lab.js';
import { until } from '../until.js';
import { type NodegroupOptions, startNodegroup } from './nodegroup.js';

let lab: Lab;
let aws: Aws;
beforeAll(async () => {
  lab = await startLab();
  aws = await startAws({ lab });
});
afterAll(() => Promise.all([lab.stop(), aws.stop()]));

async function setUp(options: NodegroupOptions, { budget = false } = {}) {
  const scene = await lab.scene();
  const group = await startNodegroup({ aws, lab }, scene, { bootMs: 50, pauseMs: 10, ...options });
  const old = group.nodes.map(({ name }) => name);
  await scene.deployment('web', { on: old[0] });
  if (budget) await scene.budget('web', { minAvailable: 1 });
  return { scene, group, old, record: aws.eks.nodegroups.get(group.name) as any };
}

describe.concurrent('a node group update, left to itself', () => {
  test('replaces every node, with an outage for one replica without a budget', async () => {
    const { scene, group, old, record } = await setUp({ nodes: 4, zones: 2, maxUnavailable: 2 });
    const observer = await scene.observe();
    const request = { clusterName: aws.eks.cluster.name, nodegroupName: group.name };
    await new EKSClient({ endpoint: aws.url }).send(new UpdateNodegroupVersionCommand(request));
    const { status, order } = await group.finished();
    await observer.stop();
    expect([status, record.updates[0].status]).toEqual(['Successful', 'Successful']);
    expect(order.toSorted()).toEqual(old);
    expect(observer.workload('web').lowestServing).toBe(0);
    expect(group.peakNodes).toBe(8);
    expect(record.group.instances.map(({ templateVersion }) => templateVersion)).toEqual(['2', '2', '2', '2']);
    const nodes = await scene.list('Node');
    expect(nodes.map(({ metadata }) => metadata.labels['eks.amazonaws.com/nodegroup'])).toEqual(
      Array(4).fill(group.name),
    );
    expect(nodes.filter(({ metadata, spec }) => spec.unschedulable || old.includes(metadata.name))).toEqual([]);
  });

  test('fails on one replica under minAvailable 1, and leaves the node cordoned', async () => {
    const { scene, group, old, record } = await setUp({ nodes: 1, limitMs: 1000 }, { budget: true });
    group.update();
    expect(await group.finished()).toMatchObject({ status: 'Failed', failedOn: old[0] });
    expect(record.updates[0].errors).toMatchObject([{ errorCode: 'PodEvictionFailure', resourceIds: old }]);
    expect((await scene.get('Node', old[0])).spec.unschedulable).toBe(true);
    expect(await scene.podsOn(old[0])).toHaveLength(1);
  });

  test('deletes that pod when forced', async () => {
    const { scene, group, old } = await setUp({ nodes: 1, limitMs: 1000, scaleDown: 'emptiest' }, { budget: true });
    group.update({ force: true });
    expect((await group.finished()).status).toBe('Successful');
    expect(await scene.podsOn(old[0])).toEqual([]);
  });

  test('stops where it is when cancelled', async () => {
    const { scene, group, old, record } = await setUp({ nodes: 1 }, { budget: true });
    group.update();
    await until(async () => (await scene.get('Node', old[0])).spec.unschedulable, 'the cordon');
    group.cancel();
    await group.finished();
    expect(record.updates[0].status).toBe('Cancelled');
    expect(await scene.list('Node')).toHaveLength(3);
  });

  test('adds no node under MINIMAL, and takes its order from the seed', async () => {
    const orderOf = async (seed) => {
      const { group, old } = await setUp({ nodes: 5, strategy: 'MINIMAL', seed });
      group.update();
      const { order } = await group.finished();
      expect(group.peakNodes).toBe(5);
      return order.map((name) => old.indexOf(name));
    };
    const [first, again, other] = await Promise.all([7, 7, 8].map(orderOf));
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
  });
});
