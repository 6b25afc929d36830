import { expect, it } from 'vitest';
import { Nodegroups } from '../../shared/aws/nodegroups.js';
import { InputError } from '../../shared/contract/errors.js';
import { loopbackAws } from './loopback.js';

async function setUp(changes = {}) {
  const aws = await loopbackAws();
  return { aws, general: aws.eks.addNodegroup('general', ['i-1', 'i-2'], changes), nodegroups: new Nodegroups('demo') };
}

it("tells old instances from current ones in this cluster's managed groups, in one call", async () => {
  const { aws, general, nodegroups } = await setUp();
  aws.eks.addNodegroup('spot', ['i-4']).group.mixed = true;
  aws.eks.addNodegroup('quiet', ['i-5']);
  aws.eks.addNodegroup('floating', ['i-6']).group.templateVersion = '$Latest';
  aws.scaling.group('foreign', { tags: { 'eks:cluster-name': 'other', 'eks:nodegroup-name': 'general' } });
  aws.scaling.addInstance('foreign', 'i-7');
  aws.scaling.group('unmanaged', { tags: { 'eks:cluster-name': 'demo' } });
  for (const name of ['general', 'spot']) aws.eks.startUpdate(name);
  aws.scaling.addInstance(general.group.name, 'i-3');
  const expected = [
    { nodegroup: 'general', old: ['i-1', 'i-2'], current: ['i-3'] },
    { nodegroup: 'spot', old: ['i-4'], current: [] },
    { nodegroup: 'quiet', old: [], current: ['i-5'] },
    { nodegroup: 'floating', old: [], current: ['i-6'] },
  ];
  expect(await nodegroups.outdated()).toEqual(expected);
  expect(aws.calls).toHaveLength(1);
  aws.scaling.pageSize = 2;
  expect(await nodegroups.outdated()).toEqual(expected);
});

it.each([
  [{}, { strategy: 'DEFAULT', maxUnavailable: 1 }],
  [{ maxUnavailable: 3 }, { strategy: 'DEFAULT', maxUnavailable: 3 }],
  [
    { updateStrategy: 'MINIMAL', maxUnavailablePercentage: 25 },
    { strategy: 'MINIMAL', maxUnavailable: '25%' },
  ],
])('reads the update settings %j', async (updateConfig, expected) => {
  const { nodegroups } = await setUp({ updateConfig });
  expect(await nodegroups.describe('general')).toEqual({ status: 'ACTIVE', ...expected });
});

it('finds the running version update in a paged history, and describes each old one only once', async () => {
  const { aws, general, nodegroups } = await setUp();
  expect(await nodegroups.activeUpdate('general')).toBeUndefined();
  expect(aws.callsTo('eks:ListUpdates')).toEqual([]);

  general.updates.push(...['a', 'b'].map((id) => ({ id, type: 'VersionUpdate', status: 'Successful' })), {
    id: 'c',
    type: 'ConfigUpdate',
    status: 'InProgress',
  });
  const { id } = aws.eks.startUpdate('general');
  aws.eks.pageSize = 2;
  aws.throttle('eks:ListUpdates', 1);
  expect([await nodegroups.activeUpdate('general'), await nodegroups.activeUpdate('general')]).toEqual([id, id]);
  expect(aws.callsTo('eks:DescribeUpdate').map(({ input }) => input.id)).toEqual(['a', 'b', 'c', id, id]);
});

it('starts an update and follows it to its errors', async () => {
  const { aws, nodegroups } = await setUp({ launchTemplate: { id: 'lt-1', version: '1' } });
  const requests = [];
  aws.eks.onUpdate = (_, { request }) => requests.push(request);
  const id = await nodegroups.start('general', { version: '1.35', launchTemplateVersion: '2' });
  expect(requests).toMatchObject([{ version: '1.35', launchTemplate: { id: 'lt-1', version: '2' } }]);
  await expect(nodegroups.start('general')).rejects.toThrow(/already being updated/);

  aws.eks.finishUpdate('general', 'Failed', [
    { errorCode: 'PodEvictionFailure', errorMessage: 'm', resourceIds: ['a'] },
  ]);
  expect(await nodegroups.update('general', id)).toEqual({
    status: 'Failed',
    type: 'VersionUpdate',
    errors: [{ code: 'PodEvictionFailure', message: 'm', resourceIds: ['a'] }],
  });
});

it('refuses an unknown group, and a template version for a group with no template', async () => {
  const { general, nodegroups } = await setUp();
  await expect(nodegroups.describe('a/b')).rejects.toThrow(/node group a\/b of cluster demo.*Check the name/);
  await expect(nodegroups.start('general', { launchTemplateVersion: '2' })).rejects.toThrow(InputError);
  expect(general.updates).toEqual([]);
});
