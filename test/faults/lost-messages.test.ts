import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { until } from '../lab/until.js';
import { brokenPromises, hasEnded } from './promises.js';
import { HOME, Rig } from './rig.js';
import { eventFor, SCENARIOS } from './scenarios.js';

let rig: Rig;
beforeAll(async () => {
  rig = await Rig.start();
});
afterAll(() => rig?.stop());

/** Makes the chain as old as waiting a minute would. */
async function age({ id }: any): Promise<void> {
  const path = `/api/v1/namespaces/${HOME}/configmaps/${id}`;
  const record = JSON.parse((await rig.lab.api.get(path)).data['record.json']);
  record.chain.dueAt -= 60_000;
  await rig.lab.api.patch(path, { data: { 'record.json': JSON.stringify(record) } });
}

describe('a workflow whose only step message is lost', () => {
  it.for(['replicas', 'hook'] as const)('is taken up by the sweep: %s', async (name) => {
    const scene = await rig.lab.scene();
    await scene.node('b');
    const staged = await SCENARIOS[name].stage(rig, scene);
    const run = { scene, observer: await scene.observe(), nodes: [staged.node], workloads: staged.workloads };
    rig.stack.intercept('steps', () => 'drop');
    await rig.stack.send(eventFor(staged));
    const record = await until(() => rig.recordOf(staged.node), 'the record');
    await rig.stack.idle();
    expect(rig.recordOf(staged.node).status.state).toBe('queued');
    rig.stack.intercept('steps');
    await age(record);
    await rig.stack.sweep();
    await until(() => hasEnded(rig, run), 'the workflow to end');
    expect(await brokenPromises(rig, run)).toEqual([]);
    await rig.stack.idle();
  });
});

describe('the judgement', () => {
  it('finds the outage, the missing workflow and the leftovers of a drain that is not careful', async () => {
    const scene = await rig.lab.scene();
    await scene.node('b');
    const { node, workloads } = await SCENARIOS.hook.stage(rig, scene);
    const run = { scene, observer: await scene.observe(), nodes: [node], workloads };
    expect((await rig.lab.kubectl(['drain', node.name])).code).toBe(0);
    await scene.patch('Deployment', 'web', { spec: { replicas: 3 } });
    await until(async () => (await scene.pods('web')).length === 3, 'the extra pods');
    const broken = await brokenPromises(rig, run, 0);
    expect(broken.map((fault) => fault.split(':')[0])).toEqual([
      'lost capacity',
      'too many pods',
      'not done',
      'hook unanswered',
      'left behind',
    ]);
  });
});
