import { beforeAll, describe, expect, it } from 'vitest';
import { hookEvent, spotWarning, stateChange } from '../lab/aws/events.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { apiOutage, reaches, recordOf, Stage, setPolicy, useCloud } from '../product/cluster.js';

const GROUP = 'workers';
const ADOPTED = { group: 'legacy', name: 'old-drain-hook' };
const cloud = useCloud({
  props: { autoScalingGroups: [GROUP], launchHook: true, adoptedHooks: [ADOPTED] },
  visibilityFactor: 0.05,
});

beforeAll(() => {
  const { scaling } = cloud().aws;
  scaling.addHook(ADOPTED.group, ADOPTED.name, 'terminate', 30);
  scaling.addHook('managed', 'Terminate-LC-Hook');
});

/** A one-replica app on an instance that Auto Scaling has begun to terminate. */
async function terminating(group = GROUP, options = {}) {
  const { lab, aws } = cloud();
  const stage = await Stage.set(lab);
  await stage.scene.deployment('web', { on: stage.a, ...options });
  await stage.scene.budget('web', { minAvailable: 1 });
  await stage.observe();
  aws.scaling.addInstance(group, stage.a.instanceId);
  const [action] = aws.scaling.begin(stage.a.instanceId);
  return { stage, action };
}

const resultOf = (action: { result?: string }) => until(() => action.result, 'the hook to end');

describe.concurrent('a terminate hook', () => {
  it.for(['eventbridge', 'direct', 'sns'] as const)(
    'in the %s form is completed once the pods are gone (field report 25)',
    async (form) => {
      const { stage, action } = await terminating(GROUP, { stopMs: 2_000 });
      await cloud().stack.send(hookEvent(action, { form }));
      expect(await resultOf(action)).toBe('CONTINUE');
      await stage.expectMoved('web');
      expect(await stage.scene.podsOn(stage.a)).toEqual([]);
    },
  );

  it('that was adopted gets heartbeats for as long as the drain takes', async () => {
    const { stage, action } = await terminating(ADOPTED.group);
    const release = stage.hold('web');
    await cloud().stack.send(hookEvent(action));
    await until(() => action.heartbeats > 0, 'a heartbeat');
    expect(action.result).toBeUndefined();
    release();
    expect(await resultOf(action)).toBe('CONTINUE');
    await stage.expectMoved('web');
  });

  it('is completed when its time is up, with the pod stopped in order', async () => {
    const { stage, action } = await terminating();
    stage.hold('web');
    await cloud().stack.send(hookEvent(action, { at: Date.now() - 15 * 60_000 + 40_000 }));
    expect(await resultOf(action)).toBe('CONTINUE');
    expect(await stage.nodesOf('web')).not.toContain(stage.a.name);
  });

  it("that is someone else's drains the node and is never answered", async () => {
    const { lab, aws, stack } = cloud();
    const { stage, action } = await terminating('managed');
    await stack.send(hookEvent(action));
    await reaches(lab, stage.a, 'done');
    await stage.expectMoved('web');
    expect(aws.callsTo('autoscaling').filter(({ input }) => input.InstanceId === stage.a.instanceId)).toEqual([]);
  });

  it('joins the warnings for its instance in one workflow, under the earliest deadline (field report 36)', async () => {
    const { lab, stack } = cloud();
    const { stage, action } = await terminating();
    const release = stage.hold('web');
    const warning = spotWarning(stage.a.instanceId);
    await stack.send(hookEvent(action), warning, warning, hookEvent(action, { form: 'direct' }));
    await until(async () => (await recordOf(lab, stage.a))?.request.notices.length === 2, 'both notices');
    await until(
      async () => (await recordOf(lab, stage.a)).status.deadline === Date.parse(warning.time) + 120_000,
      'the earlier deadline',
    );
    release();
    expect(await resultOf(action)).toBe('CONTINUE');
    await stage.expectMoved('web');
    expect(stage.observer.workload('web').peakPods).toBe(2);
  });

  it('is released at once when its node is gone, or its instance never left the warm pool', async () => {
    const { aws, stack } = cloud();
    const actions = ['i-0aaaaaaaaaaaaaa01', 'i-0aaaaaaaaaaaaaa02'].flatMap((id) =>
      aws.scaling.begin(aws.scaling.addInstance(GROUP, id).id),
    );
    await stack.send(hookEvent(actions[0]), hookEvent(actions[1], { origin: 'WarmPool' }));
    expect(await Promise.all(actions.map(resultOf))).toEqual(['CONTINUE', 'CONTINUE']);
  });

  it('whose action has ended already counts as done', async () => {
    const { lab, stack } = cloud();
    const { stage, action } = await terminating();
    await stack.send(hookEvent({ ...action, token: '00000000-0000-4000-8000-000000000000' }));
    await reaches(lab, stage.a, 'done');
    expect(
      (await stack.queue('deadLetter').messages()).filter(({ body }) => body.includes(stage.a.instanceId)),
    ).toEqual([]);
  });

  it('is answered again after someone has aborted the workflow of an earlier one', async () => {
    const { lab, aws, stack } = cloud();
    const { stage, action } = await terminating();
    await stack.send(hookEvent(action, { destination: 'WarmPool' }));
    await resultOf(action);
    await presurge(lab, ['abort', stage.a.name, '--stack', stack.name], { env: aws.env });
    await stage.scene.deployment('later', { on: stage.a });
    const [next] = aws.scaling.begin(aws.scaling.addInstance(GROUP, stage.a.instanceId).id);
    await stack.send(hookEvent(next, { at: Date.now() + 1_000 }));
    expect(await resultOf(next)).toBe('CONTINUE');
    expect(await stage.nodesOf('later')).toEqual([stage.b.name]);
  });

  it('into a warm pool leaves a cordon that is lifted when the instance comes back', async () => {
    const { lab, stack } = cloud();
    const { stage, action } = await terminating();
    await stack.send(hookEvent(action, { destination: 'WarmPool', at: Date.now() - 2_000 }));
    await resultOf(action);
    await stack.send(stateChange(stage.a.instanceId, 'running'));
    await reaches(lab, stage.a, 'done', 'released');
    const { spec, metadata } = await stage.scene.get('Node', stage.a.name);
    expect([spec.unschedulable, metadata.annotations]).toEqual([undefined, undefined]);
  });
});

describe.concurrent('a launch hook of ours', () => {
  it('is completed at its limit if the node never comes', async () => {
    const { aws, stack } = cloud();
    const [action] = aws.scaling.begin(aws.scaling.addInstance(GROUP, 'i-0bbbbbbbbbbbbbb02').id, 'launch');
    await stack.send(hookEvent(action, { at: Date.now() - 3_600_000 }));
    expect(await resultOf(action)).toBe('CONTINUE');
  });

  it('is completed when the new node is Ready, and not before', async () => {
    const { lab, aws, stack } = cloud();
    const instanceId = 'i-0bbbbbbbbbbbbbb01';
    const [action] = aws.scaling.begin(aws.scaling.addInstance(GROUP, instanceId).id, 'launch');
    await stack.send(hookEvent(action));
    await until(() => action.heartbeats > 0, 'a heartbeat');
    expect(action.result).toBeUndefined();
    await (await lab.scene()).node('new', { instanceId });
    expect(await resultOf(action)).toBe('CONTINUE');
  });
});

describe('on its own', () => {
  it('the sweep picks up an instance whose event was lost', async () => {
    const { stage, action } = await terminating();
    await cloud().stack.sweep();
    expect(await resultOf(action)).toBe('CONTINUE');
    await stage.expectMoved('web');
  });

  it('the sweep completes a launch whose event was lost, once the node is Ready', async () => {
    const { lab, aws, stack } = cloud();
    const instanceId = 'i-0bbbbbbbbbbbbbb03';
    const [action] = aws.scaling.begin(aws.scaling.addInstance(GROUP, instanceId).id, 'launch');
    await stack.sweep();
    expect(action.result).toBeUndefined();
    await (await lab.scene()).node('new', { instanceId });
    await stack.sweep();
    expect(action.result).toBe('CONTINUE');
  });

  it('observe mode releases the hook and changes nothing', async ({ onTestFinished }) => {
    const { lab, stack } = cloud();
    await setPolicy(lab, { mode: 'observe' });
    onTestFinished(() => void setPolicy(lab, {}));
    const { stage, action } = await terminating();
    const before = await lab.api.get(pathOf('Node', undefined, stage.a.name));
    await stack.send(hookEvent(action));
    expect(await resultOf(action)).toBe('CONTINUE');
    const { status } = await reaches(lab, stage.a, 'done', 'observed');
    expect(status.moves).toMatchObject([{ method: 'replicas', workload: { name: 'web' } }]);
    expect(await lab.api.get(pathOf('Node', undefined, stage.a.name))).toEqual(before);
    expect(stage.observer.workload('web').podsCreated).toBe(0);
  });

  it('an API outage keeps the hook alive and abandons nothing (field report 38)', async () => {
    const { lab, stack } = cloud();
    await setPolicy(lab, {});
    const { stage, action } = await terminating();
    const { over } = await apiOutage(lab, 6_000);
    await stack.send(hookEvent(action));
    await until(() => action.heartbeats > 0, 'a heartbeat');
    expect(action.result).toBeUndefined();
    await over;
    expect(await resultOf(action)).toBe('CONTINUE');
    expect(await stage.nodesOf('web')).toEqual([stage.b.name]);
  });
});
