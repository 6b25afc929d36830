import { describe, expect, it } from 'vitest';
import { reservationWarning, spotWarning, stateChange } from '../lab/aws/events.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { idOf, reaches, recordOf, Stage, useCloud } from '../product/cluster.js';

const cloud = useCloud({ visibilityFactor: 0.1 });

async function oneReplica(options: Parameters<typeof Stage.set>[1] = {}) {
  const stage = await Stage.withWeb(cloud().lab, options);
  await stage.scene.budget('web', { minAvailable: 1 });
  return stage;
}

const logged = (text: string) =>
  until(() => cloud().stack.logs.find((line: any) => line.message?.includes(text)), `a log line with ${text}`);

describe.concurrent('a warning through SQS and the built functions', () => {
  it.for([spotWarning, reservationWarning])('moves a one-replica app with no downtime (%o)', async (warning) => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    const event = warning(stage.a.instanceId);
    await stack.send(event);
    const { status } = await reaches(lab, stage.a, 'done', 'drained');
    await stage.expectMoved('web');
    expect(status.deadline).toBe(Date.parse(event.time) + 120_000);
    const stages = stack.logs.filter((line: any) => line.workflow === idOf(stage.a)).map((line: any) => line.stage);
    expect(stages).toEqual(expect.arrayContaining(['cordon', 'plan', 'surge', 'evict', 'finish', 'done']));
    const reasons = async (namespace: string, uid: string) =>
      (
        await lab.api.list(pathOf('Event', namespace), { fieldSelector: `involvedObject.uid=${uid},source=presurge` })
      ).map(({ reason }) => reason);
    await until(
      async () => (await reasons('default', stage.a.uid)).includes('PresurgeStarted'),
      'an Event on the node',
    );
    const { metadata } = await stage.scene.get('Deployment', 'web');
    await until(
      async () => (await reasons(metadata.namespace, metadata.uid)).includes('PresurgeMoved'),
      'an Event on the workload',
    );
  });

  it('makes one workflow and one surge when it comes twice, and changes nothing when it comes again later (field report 36)', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    const event = spotWarning(stage.a.instanceId);
    await stack.send(event, event);
    const done = await reaches(lab, stage.a, 'done');
    const taken = () =>
      stack.logs.filter((line: any) => line.workflow === done.id && line.message.startsWith('Took')).length;
    await stack.send(event);
    await until(() => taken() === 3, 'the third copy to be taken');
    expect((await recordOf(lab, stage.a)).request).toMatchObject({ revision: 1, notices: [{ trigger: 'spot' }] });
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(2);
  });

  it('is dropped when its deadline passed over a minute ago and the node is still Ready', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stack.send(spotWarning(stage.a.instanceId, { at: Date.now() - 300_000 }));
    await logged(`${stage.a.name}: its deadline passed over a minute ago`);
    expect(await recordOf(lab, stage.a)).toBeUndefined();
    expect((await stage.scene.get('Node', stage.a.name)).spec.unschedulable).toBeUndefined();
  });

  it("is dropped with one log line when it is about another cluster's instance", async () => {
    const { stack } = cloud();
    await stack.send(spotWarning('i-0ffffffffffffffff'));
    await logged('i-0ffffffffffffffff is not a node of this cluster');
    expect(stack.logs.filter((line) => JSON.stringify(line).includes('i-0ffffffffffffffff'))).toHaveLength(1);
  });

  it('for two nodes that share a Deployment adds the surges, and leaves nothing on either (field reports 39 and 40)', async () => {
    const { lab, stack } = cloud();
    const stage = await Stage.set(lab);
    const c = await stage.scene.node('c');
    await stage.scene.deployment('web', { on: [stage.a, c, c] });
    await stage.scene.budget('web', { minAvailable: 3 });
    await stage.observe();
    const release = stage.hold('web');
    await stack.send(spotWarning(stage.a.instanceId), spotWarning(c.instanceId));
    await until(
      async () => (await stage.nodesOf('web')).filter((node) => node === stage.b.name).length === 3,
      'three replacements on b',
    );
    expect((await stage.scene.get('Deployment', 'web')).spec.replicas).toBe(6);
    release();
    await Promise.all([stage.a, c].map((node) => reaches(lab, node, 'done')));
    await stage.expectMoved('web');
    expect(await stage.nodesOf('web')).toEqual([stage.b.name, stage.b.name, stage.b.name]);
  });

  it('finds its node by providerID, and never touches a later node with the same name (field report 37)', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica({ a: { name: 'i-0aaaaaaaaaaaaaaa1', instanceId: 'i-0aaaaaaaaaaaaaaa1' } });
    await lab.api.delete(pathOf('Node', undefined, stage.a.name));
    const successor = await stage.scene.node('a', { name: stage.a.name });
    await stack.send(spotWarning(stage.a.instanceId));
    await logged('i-0aaaaaaaaaaaaaaa1 is not a node of this cluster');
    expect((await stage.scene.get('Node', successor.name)).spec.unschedulable).toBeUndefined();
  });

  it('stops waiting, keeps the replacement and restores when the instance ends early', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    stage.hold('web');
    await stack.send(spotWarning(stage.a.instanceId));
    await stage.awaits('web', 'replacement-not-ready');
    await lab.kubelets.killNode(stage.a);
    await stack.send(stateChange(stage.a.instanceId, 'terminated'));
    await reaches(lab, stage.a, 'done', 'machine-gone');
    expect(await stage.nodesOf('web')).toEqual([stage.b.name]);
    await stage.expectClean();
  });

  it('to hibernate has no notice, so the pods are stopped at once', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stack.send(spotWarning(stage.a.instanceId, { action: 'hibernate' }));
    await reaches(lab, stage.a, 'done');
    expect(await stage.nodesOf('web')).not.toContain(stage.a.name);
    await stage.expectClean();
  });
});
