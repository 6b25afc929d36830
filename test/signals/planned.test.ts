import { afterEach, describe, expect, it } from 'vitest';
import { TOPIC_ARN } from '../lab/aws/account.js';
import { healthEvent, rebalance, spotWarning } from '../lab/aws/events.js';
import type { LabNode } from '../lab/nodes.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { editRecord, reaches, recordOf, Stage, setPolicy, startAfresh, useCloud } from '../product/cluster.js';

const cloud = useCloud({ props: { topic: true, webhook: true } });
const HOUR = 3_600_000;
const REBOOT = 'AWS_EC2_INSTANCE_REBOOT_MAINTENANCE_SCHEDULED';

/** The brakes are cluster-wide, so each test starts with no nodes and no records. */
afterEach(async () => {
  const { lab } = cloud();
  await lab.api.request('DELETE', pathOf('Node'));
  await startAfresh(lab);
});

const oneReplica = (options?: Parameters<typeof Stage.set>[1]) => Stage.withWeb(cloud().lab, options);

const specOf = async (node: LabNode) => (await cloud().lab.api.get(pathOf('Node', undefined, node.name))).spec;
const marksOf = async (node: LabNode) => {
  const { unschedulable, taints = [] } = await specOf(node);
  return [...(unschedulable ? ['cordon'] : []), ...taints.map(({ effect }: any) => effect)].join();
};

/** Sweeps, as the schedule would, until the node's workflow has this state. */
async function sweptTo(node: LabNode, state: string, code?: string) {
  let isThere = false;
  const reached = reaches(cloud().lab, node, state, code).finally(() => {
    isThere = true;
  });
  await Promise.all([reached, until(async () => isThere || void (await cloud().stack.sweep()), 'the sweeps')]);
  return reached;
}

const soon = (node: LabNode, options = {}) =>
  healthEvent([node.instanceId], { startsAt: Date.now() + HOUR, ...options });

describe('a rebalance recommendation', () => {
  it('moves only what would fall to zero, and lifts its taint when no warning follows (field report 35)', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stage.scene.deployment('spread', { on: [stage.a, stage.b] });
    await stack.send(rebalance(stage.a.instanceId));
    const record = await reaches(lab, stage.a, 'done', 'protected');
    expect(await marksOf(stage.a)).toBe('NoSchedule');
    await stage.expectMoved('web');
    expect(await stage.nodesOf('spread')).toContain(stage.a.name);
    const [notice] = record.request.notices;
    expect(notice.expiresAt - notice.at).toBe(HOUR / 2);
    await editRecord(lab, stage.a, ({ request }) => {
      request.notices[0].expiresAt = Date.now();
    });
    await sweptTo(stage.a, 'done', 'released');
    expect(await marksOf(stage.a)).toBe('');
  });

  it('also moves what a budget holds, once another drainer has answered it', async () => {
    const { lab, stack } = cloud();
    const stage = await Stage.set(lab);
    await stage.scene.deployment('spread', { on: [stage.a, stage.b] });
    await stage.scene.budget('spread', { maxUnavailable: 0 });
    await stage.observe();
    await stack.send(rebalance(stage.a.instanceId));
    await reaches(lab, stage.a, 'done', 'protected');
    await stage.scene.cordon(stage.a);
    await stack.sweep();
    await stage.awaits('spread', 'moved');
    await stage.expectMoved('spread');
  });

  it('becomes a drain when the warning follows', async () => {
    const { lab, stack } = cloud();
    const stage = await Stage.set(lab);
    await stage.scene.deployment('spread', { on: [stage.a, stage.b] });
    await stage.observe();
    await stack.send(rebalance(stage.a.instanceId));
    await reaches(lab, stage.a, 'done', 'protected');
    await stack.send(spotWarning(stage.a.instanceId));
    await reaches(lab, stage.a, 'done', 'drained');
    expect(await marksOf(stage.a)).toBe('cordon');
    await stage.expectMoved('spread');
  });

  it('drains the node, or is ignored, as the policy says', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await setPolicy(lab, { signals: { rebalance: 'ignore' } });
    await stack.send(rebalance(stage.a.instanceId));
    await until(
      () => stack.logs.some((line: any) => line.message?.includes('ignores rebalance')),
      'the event to be dropped',
    );
    expect(await recordOf(lab, stage.a)).toBeUndefined();
    await setPolicy(lab, { signals: { rebalance: 'drain' } });
    await stack.send(rebalance(stage.a.instanceId));
    await reaches(lab, stage.a, 'done', 'drained');
    await stage.expectMoved('web');
  });

  it('over most of the cluster closes no more nodes than the cap, and holds up no deadline', async () => {
    const { lab, stack } = cloud();
    await setPolicy(lab, { nodes: { maxUnavailable: '20%' } });
    const stage = await Stage.set(lab);
    const nodes = [
      stage.a,
      ...(await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map((index) => stage.scene.node(`n${index}`)))),
    ];
    await Promise.all(nodes.map((node, index) => stage.scene.deployment(`app-${index}`, { on: node })));
    await stage.observe();
    await stack.send(...nodes.map(({ instanceId }) => rebalance(instanceId)));
    const codes = async () =>
      (await Promise.all(nodes.map((node) => recordOf(lab, node)))).map((record) => record?.status.verdict.code);
    const tally = async () =>
      ['protected', 'node-cap'].map((code) => codes().then((all) => all.filter((each) => each === code).length));
    await until(async () => (await Promise.all(await tally())).join() === '2,7', 'two nodes protected and seven held');
    const marks = await Promise.all(nodes.map(marksOf));
    expect(marks.toSorted().join()).toBe([...Array(2).fill('NoSchedule'), ...Array(7).fill('PreferNoSchedule')].join());
    const held = nodes[marks.indexOf('PreferNoSchedule')];
    await stack.send(spotWarning(held.instanceId));
    await reaches(lab, held, 'done', 'drained');
    await stage.expectUnharmed(...nodes.map((_, index) => `app-${index}`));
  });
});

describe('an AWS Health scheduled change', () => {
  it('two weeks away only sets a time, once for all its copies, and is cancelled when closed', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    const [at, startsAt] = [Date.now() - 5_000, Math.floor(Date.now() / 1000) * 1000 + 14 * 24 * HOUR];
    const event = healthEvent([stage.a.instanceId, stage.b.instanceId], { at, startsAt });
    await stack.send(event, { ...event, region: 'us-west-2', detail: { ...event.detail, backupEvent: 'true' } });
    for (const node of [stage.a, stage.b]) {
      const { status, request } = await reaches(lab, node, 'scheduled');
      expect([status.until, request.notices.length, await marksOf(node)]).toEqual([startsAt - 24 * HOUR, 1, '']);
    }
    await stack.send(healthEvent([stage.a.instanceId], { startsAt, closed: true }));
    const { request } = await reaches(lab, stage.a, 'done', 'released');
    await stack.send(event);
    await stack.idle();
    expect((await recordOf(lab, stage.a)).request).toEqual(request);
  });

  it('is drained when its lead time comes, and its node is uncordoned after the reboot', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await setPolicy(lab, { signals: { healthLead: '1h' } });
    await stack.send(soon(stage.a, { code: REBOOT, startsAt: Date.now() + HOUR + 3_000, at: Date.now() - 9_000 }));
    await sweptTo(stage.a, 'done', 'drained');
    await stage.expectMoved('web');
    await stack.send(soon(stage.a, { code: REBOOT, startsAt: Date.now() - 2_000, endsAt: Date.now() + HOUR }));
    await until(
      async () => (await recordOf(lab, stage.a)).request.notices[0].deadline < Date.now(),
      'the window to begin',
    );
    await reaches(lab, stage.a, 'done', 'drained');
    await lab.kubelets.rebootNode(stage.a);
    await sweptTo(stage.a, 'done', 'released');
    expect(await marksOf(stage.a)).toBe('');
  });

  it("never lifts someone else's cordon", async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await stage.scene.cordon(stage.a);
    await stack.send(soon(stage.a, { at: Date.now() - 5_000 }));
    await reaches(lab, stage.a, 'done', 'drained');
    await stack.send(soon(stage.a, { closed: true }));
    await reaches(lab, stage.a, 'done', 'released');
    expect(await marksOf(stage.a)).toBe('cordon');
  });
});

describe('the brakes', () => {
  it('take no new node while replacements are Pending, and the sweep retries a stuck one when a node joins', async () => {
    const { lab, stack } = cloud();
    await setPolicy(lab, { nodes: { maxUnavailable: 5 } });
    const stage = await oneReplica({ b: { cpu: '50m' } });
    await stack.send(soon(stage.a));
    await stage.awaits('web', 'no-capacity');
    await stack.send(soon(stage.b));
    await reaches(lab, stage.b, 'queued', 'replacements-pending');
    const lift = await stage.giveUpOn('web', 'no-capacity');
    await reaches(lab, stage.a, 'stuck');
    await lift();
    await stack.sweep();
    expect((await recordOf(lab, stage.a)).request.capacityRetries).toBe(0);
    await stage.scene.node('c');
    expect((await sweptTo(stage.a, 'done')).request.capacityRetries).toBe(1);
    await stage.expectMoved('web');
  });

  const hour = (offset: number) => `${String((new Date().getUTCHours() + offset) % 24).padStart(2, '0')}:00`;

  it.for([
    [
      'outside-window',
      () => setPolicy(cloud().lab, { nodes: { window: { start: hour(3), end: hour(4), timeZone: 'UTC' } } }),
    ],
    ['policy-invalid', () => setPolicy(cloud().lab, 'mdoe: enforce')],
    ['paused', () => presurge(cloud().lab, ['pause', '--reason', 'freeze'])],
  ] as const)('hold planned work (%s), and never a deadline', async ([code, apply]) => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await apply();
    await stack.send(soon(stage.a));
    await reaches(lab, stage.a, 'queued', code);
    expect([await marksOf(stage.a), stage.observer.workload('web').podsCreated]).toEqual(['PreferNoSchedule', 0]);
    await stack.send(spotWarning(stage.a.instanceId));
    await reaches(lab, stage.a, 'done', 'drained');
    await stage.expectMoved('web');
  });

  it("hold presurge's own drain, and not its assist of another drainer", async () => {
    const { lab, stack } = cloud();
    await setPolicy(lab, { nodes: { window: { start: hour(3), end: hour(4), timeZone: 'UTC' } } });
    const stage = await oneReplica();
    await stage.scene.budget('web', { minAvailable: 1 });
    await stack.send(soon(stage.a));
    await reaches(lab, stage.a, 'queued', 'outside-window');
    await stage.scene.cordon(stage.a);
    await stack.sweep();
    await stage.awaits('web', 'awaiting-drainer');
    expect(await stage.nodesOf('web')).toContain(stage.a.name);
    expect((await lab.kubectl(['drain', stage.a.name, '--timeout=60s'])).code).toBe(0);
    await stage.awaits('web', 'moved');
    await stage.expectMoved('web');
    expect((await recordOf(lab, stage.a)).status.state).toBe('queued');
    await presurge(lab, ['abort', stage.a.name, '--stack', stack.name], { env: cloud().aws.env });
  });

  it('an invalid policy raises its metric, names the line, and leaves deadlines on the last valid one', async () => {
    const { lab, stack } = cloud();
    const stage = await oneReplica();
    await setPolicy(lab, { workloads: { method: 'handover' } });
    await stack.sweep();
    await setPolicy(lab, 'mode: enforce\nworkloads:\n  methd: replicas\n');
    await stack.sweep();
    const metric = await until(() => stack.logs.find((line: any) => line.InvalidPolicy === 1), 'the metric');
    expect((metric as any)._aws.CloudWatchMetrics[0]).toMatchObject({
      Namespace: 'presurge',
      Dimensions: [['Cluster']],
    });
    expect(stack.logs.some((line: any) => /line 3.*method/is.test(line.message ?? ''))).toBe(true);
    await stack.send(spotWarning(stage.a.instanceId));
    expect((await reaches(lab, stage.a, 'done')).status.moves[0].method).toBe('handover');
  });

  it('a node outside the scope is ignored, and one in observe mode is only recorded', async () => {
    const { lab, stack } = cloud();
    await setPolicy(lab, { scope: { nodes: 'team!=other', observeNodes: 'trial=true' } });
    const stage = await oneReplica({ a: { labels: { trial: 'true' } }, b: { labels: { team: 'other' } } });
    await stack.send(spotWarning(stage.a.instanceId), spotWarning(stage.b.instanceId));
    await reaches(lab, stage.a, 'done', 'observed');
    await until(
      () => stack.logs.some((line: any) => line.message?.includes(`${stage.b.name} is outside`)),
      'the event to be dropped',
    );
    expect([await marksOf(stage.a), await marksOf(stage.b), await recordOf(lab, stage.b)]).toEqual(['', '', undefined]);
  });
});

describe('a spot storm with no spare room', () => {
  async function storm(secondsLeft: number) {
    const { lab, stack } = cloud();
    const stage = await Stage.set(lab, { b: { cpu: '50m' } });
    const nodes = [stage.a, ...(await Promise.all(['c', 'd'].map((name) => stage.scene.node(name))))];
    await stage.scene.deployment('web', { on: nodes });
    await stage.scene.budget('web', { maxUnavailable: 1 });
    await stage.scene.deployment('api', { on: stage.a });
    await stage.observe();
    // A node whose warning is late would take the others' replacements.
    const resume = stack.pause('steps');
    await stack.send(...nodes.map(({ instanceId }) => spotWarning(instanceId, { secondsLeft })));
    await until(
      async () => (await Promise.all(nodes.map((node) => recordOf(lab, node)))).every(Boolean),
      'the records',
    ).finally(resume);
    return { stage, allDone: () => Promise.all(nodes.map((node) => reaches(lab, node, 'done'))) };
  }

  it('loses nothing when new nodes arrive after half the notice', async () => {
    const { stage, allDone } = await storm(64);
    await Promise.all(['web', 'api'].map((app) => stage.awaits(app, 'no-capacity')));
    await stage.scene.node('new');
    await allDone();
    await stage.expectMoved('web', 'api');
  });

  it('stops each pod in order, and is whole again with no extra pod, when they arrive after twice the notice', async () => {
    const { stage, allDone } = await storm(39);
    await allDone();
    await stage.observer.caughtUp();
    expect(
      stage.observer
        .pods()
        .filter(({ node }) => node)
        .map(({ graceSeconds = 0 }) => graceSeconds >= 15),
    ).toEqual([true, true, true, true]);
    const late = await stage.scene.node('new');
    await until(
      () => stage.observer.workload('web').serving === 3 && stage.observer.workload('api').serving === 1,
      'the pods to serve',
    );
    expect([...(await stage.nodesOf('web')), ...(await stage.nodesOf('api'))]).toEqual(Array(4).fill(late.name));
    await stage.expectClean();
  });
});

describe('the sweep', () => {
  it('sends one digest for a storm, and goes on when the webhook fails, without logging its address', async () => {
    const { lab, aws, stack } = cloud();
    const stage = await oneReplica();
    const nodes = [stage.a, ...(await Promise.all(['c', 'd'].map((name) => stage.scene.node(name))))];
    await stack.send(...nodes.map(({ instanceId }) => spotWarning(instanceId)));
    const ends = await Promise.all(nodes.map(async (node) => (await reaches(lab, node, 'done')).status.endedAt));
    await until(() => Date.now() > Math.max(...ends) + 1_100, 'the ends to be due for a digest');
    const before = [aws.published.length, aws.webhook.posts.length];
    aws.webhook.answer = 500;
    await stack.sweep();
    aws.webhook.answer = 200;
    await stack.sweep();
    expect(aws.published.slice(before[0])).toMatchObject([
      { topicArn: TOPIC_ARN, subject: expect.stringContaining('3 done') },
    ]);
    expect(aws.webhook.posts.length).toBeGreaterThan(before[1]);
    expect(JSON.stringify(stack.logs)).not.toContain(new URL(aws.webhook.url).pathname);
  });

  it('expires finished records', async () => {
    const { lab, stack } = cloud();
    await setPolicy(lab, { records: { retention: '1s' } });
    const stage = await oneReplica();
    await stack.send(spotWarning(stage.a.instanceId));
    await reaches(lab, stage.a, 'done');
    await lab.api.delete(pathOf('Node', undefined, stage.a.name));
    await until(async () => void (await stack.sweep()) || !(await recordOf(lab, stage.a)), 'the record to expire');
  });

  it.for(['replicas', 'handover'])(
    'undoes a surge (%s) and a guard whose workflow record was deleted',
    async (method) => {
      const { lab, stack } = cloud();
      await setPolicy(lab, { workloads: { method } });
      const stage = await oneReplica({ a: { labels: { 'eks.amazonaws.com/nodegroup': 'general' } } });
      stage.hold('web');
      const drain = presurge(lab, ['emit', stage.file('event.json', JSON.stringify(spotWarning(stage.a.instanceId)))]);
      await stage.awaits('web', 'replacement-not-ready');
      expect(await stage.scene.list('PodDisruptionBudget')).toHaveLength(1);
      drain.child.kill('SIGKILL');
      await drain;
      await lab.api.delete(pathOf('Lease', 'presurge-system', 'presurge'));
      await lab.api.delete(pathOf('ConfigMap', 'presurge-system', (await recordOf(lab, stage.a)).id));
      await sweptTo(stage.a, 'done', 'tidied');
      await stack.idle();
      await stage.grows('web', 1);
      await stage.expectUnharmed('web');
      expect(await marksOf(stage.a)).toBe('cordon');
    },
  );

  it('makes the same few requests when idle, however many nodes there are', async () => {
    const { lab, aws, stack } = cloud();
    const scene = await lab.scene();
    const cost = async () => {
      await stack.idle();
      const before = [lab.requests('presurge').length, aws.calls.length];
      await stack.sweep();
      const isLogged = () =>
        lab
          .requests('presurge')
          .slice(before[0])
          .some(({ verb, name }) => verb === 'patch' && name === 'presurge-state');
      await until(isLogged, 'the audit log');
      return [
        lab.requests('presurge').length - before[0],
        aws.calls.slice(before[1]).filter(({ accessKeyId }) => accessKeyId).length,
      ];
    };
    await stack.sweep();
    const few = await cost();
    await Promise.all(Array.from({ length: 30 }, (_, index) => scene.node(`n${index}`)));
    expect(await cost()).toEqual(few);
    expect(few[0] + few[1]).toBeLessThanOrEqual(10);
  });
});
