import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Lab, startLab } from './lab.js';
import { conditionOf, isReady, isTerminating, podPath } from './pods.js';
import { until } from './until.js';

const NEVER_MS = 3_600_000;
let lab: Lab;

beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

async function twoNodes() {
  const scene = await lab.scene();
  const [a, b] = await Promise.all([scene.node('a'), scene.node('b')]);
  return { scene, a, b };
}

const nodesOf = (pods) => pods.map((pod) => pod.spec.nodeName).sort();
const podThat = (pod, holds, description) =>
  until(async () => {
    const fresh = await lab.api.get(podPath(pod));
    return holds(fresh) && fresh;
  }, description);

describe.concurrent('a scene', () => {
  it('lands the pods of several workloads where asked, and leaves no pin or cordon', async () => {
    const { scene, a, b } = await twoNodes();
    const [web] = await Promise.all([
      scene.deployment('web', { replicas: 3, on: a, startMs: NEVER_MS }),
      scene.deployment('api', { on: [b, a, b] }),
      scene.statefulSet('db', { on: [b, a] }),
      scene.replicaSet('cache', { on: b }),
      scene.job('batch', { on: a }),
    ]);
    expect(nodesOf(await scene.pods('web'))).toEqual([a.name, a.name, a.name]);
    expect(nodesOf(await scene.pods('api'))).toEqual([a.name, b.name, b.name]);
    expect((await scene.get('Pod', 'db-0')).spec.nodeName).toBe(b.name);
    expect(await scene.podsOn(a)).toHaveLength(6);
    expect((await scene.pods()).filter(isReady)).toHaveLength(10);
    expect(web.spec.template.spec.nodeSelector).toEqual({ 'lab/pool': scene.pool });
    expect(web.spec.template.spec.nodeName ?? web.spec.template.spec.affinity).toBeUndefined();
    expect((await scene.list('Node')).map((node) => node.spec.unschedulable)).toEqual([undefined, undefined]);
  });

  it('leaves later pods to the real scheduler, within its own pool', async () => {
    const [{ scene, a, b }] = await Promise.all([twoNodes(), twoNodes()]);
    await scene.deployment('web', { on: a });
    await Promise.all([scene.cordon(a), scene.cordon(b)]);
    await scene.patch('Deployment', 'web', { spec: { replicas: 2 } });
    const isUnschedulable = (pod) => conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable';
    const pending = await until(async () => (await scene.pods('web')).find(isUnschedulable), 'a Pending pod');
    const c = await scene.node('c');
    expect((await podThat(pending, isReady, 'the pod to start')).spec.nodeName).toBe(c.name);
  });

  it('builds daemons, mirror pods, and paused and applied Deployments', async () => {
    const { scene, a, b } = await twoNodes();
    await scene.daemonSet('agent');
    expect(nodesOf((await scene.pods('agent')).filter(isReady))).toEqual([a.name, b.name]);
    const mirror = await scene.pod('proxy', { on: a, mirror: true });
    expect(mirror.metadata.annotations).toHaveProperty(['kubernetes.io/config.mirror']);
    const web = await scene.deployment('web', { paused: true, applyAs: 'flux', strategy: 'Recreate' });
    expect(web.spec).toMatchObject({ paused: true, strategy: { type: 'Recreate' } });
    expect(web.metadata.managedFields).toContainEqual(expect.objectContaining({ manager: 'flux', operation: 'Apply' }));
  });

  it('has budgets that refuse evictions and Services that route', async () => {
    const { scene, a } = await twoNodes();
    await scene.deployment('web', { on: a });
    const [pod] = await scene.pods('web');
    expect((await scene.budget('web', { minAvailable: 1 })).status.currentHealthy).toBe(1);
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.metadata.name } };
    expect((await lab.api.request('POST', `${podPath(pod)}/eviction`, eviction)).status).toBe(429);
    await scene.service('web');
    const endpoint = await until(async () => (await scene.list('EndpointSlice'))[0]?.endpoints?.[0], 'an endpoint');
    expect(endpoint).toMatchObject({ addresses: [pod.status.podIP], conditions: { ready: true } });
  });

  it("has an autoscaler that enforces its floor, and collects a deleted workload's pods", async ({ expect }) => {
    const { scene } = await twoNodes();
    await scene.deployment('web');
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const spec = { scaleTargetRef, minReplicas: 2, maxReplicas: 2 };
    await scene.create('HorizontalPodAutoscaler', { metadata: { name: 'web' }, spec });
    await expect.poll(() => scene.pods(), { timeout: 60_000 }).toHaveLength(2);
    await lab.api.delete(scene.path('Deployment', 'web'));
    await expect.poll(() => scene.pods(), { timeout: 60_000 }).toHaveLength(0);
  });
});

describe.concurrent('the kubelets', () => {
  it('hold a pod with a broken image until it is fixed', async () => {
    const { scene, a } = await twoNodes();
    lab.kubelets.breakImage(scene.image('web'));
    const pod = await scene.pod('web', { on: a, wait: false });
    const { status } = await podThat(pod, (fresh) => fresh.status.containerStatuses, 'a container status');
    expect(status.phase).toBe('Pending');
    expect(status.containerStatuses[0].state.waiting.reason).toBe('ImagePullBackOff');
    lab.kubelets.fixImage(scene.image('web'));
    expect((await podThat(pod, isReady, 'the pod to start')).status.phase).toBe('Running');
  });

  it('wait for every readiness gate', async () => {
    const { scene, a } = await twoNodes();
    const podSpec = { readinessGates: [{ conditionType: 'example.com/healthy' }] };
    const pod = await scene.pod('manual', { on: a, podSpec, wait: false });
    const running = await podThat(pod, (fresh) => fresh.status.phase === 'Running', 'the containers');
    expect(conditionOf(running, 'Ready')).toMatchObject({ status: 'False', reason: 'ReadinessGatesNotReady' });
    const status = { conditions: [{ type: 'example.com/healthy', status: 'True' }] };
    await lab.api.patch(`${podPath(pod)}/status`, { status }, { type: 'strategic' });
    await podThat(pod, isReady, 'the gate to count');
    const timed = await scene.pod('timed', { on: a, podSpec, gateMs: 100 });
    expect(conditionOf(timed, 'example.com/healthy').status).toBe('True');
  });

  it('fail and pass a readiness probe', async () => {
    const { scene, a } = await twoNodes();
    const pod = await scene.pod('web', { on: a });
    await lab.kubelets.setReady(pod, false);
    const unready = await scene.get('Pod', 'web');
    expect([unready.status.phase, isReady(unready)]).toEqual(['Running', false]);
    await lab.kubelets.setReady(pod, true);
    expect(isReady(await scene.get('Pod', 'web'))).toBe(true);
  });

  it('finish Jobs, by time or on request', async ({ expect }) => {
    const { scene, a } = await twoNodes();
    await Promise.all([scene.job('timed', { on: a, runMs: 100 }), scene.job('manual', { on: a })]);
    await lab.kubelets.complete((await scene.pods('manual'))[0]);
    const succeeded = async () => (await scene.list('Job')).map((job) => job.status.succeeded);
    await expect.poll(succeeded, { timeout: 60_000 }).toEqual([1, 1]);
  });

  it('end a slow shutdown with the grace period, also a shortened one', async () => {
    const { scene, a } = await twoNodes();
    const pod = await scene.pod('slow', { on: a, stopMs: NEVER_MS });
    const observer = await scene.observe();
    await lab.api.delete(podPath(pod), { gracePeriodSeconds: 3600 });
    await lab.api.delete(podPath(pod), { gracePeriodSeconds: 1 });
    const gone = await until(() => observer.pods('slow').find(({ goneAt }) => goneAt), 'the pod to go');
    expect(gone.goneAt - gone.terminatingAt).toBeGreaterThan(900);
  });

  it('go silent on a dead node until it reboots', async () => {
    const { scene, a, b } = await twoNodes();
    const [stays, leaves, elsewhere] = await Promise.all([
      scene.pod('stays', { on: a }),
      scene.pod('leaves', { on: a }),
      scene.pod('elsewhere', { on: b, stopMs: 500 }),
    ]);
    await lab.kubelets.killNode(a.name);
    const dead = await scene.get('Node', a.name);
    expect(conditionOf(dead, 'Ready').status).toBe('Unknown');
    expect((await scene.podsOn(a)).map(isReady)).toEqual([false, false]);

    await lab.api.delete(podPath(leaves));
    await lab.api.delete(podPath(elsewhere));
    await until(async () => !(await lab.api.find(podPath(elsewhere))), 'a slower pod on a live node to go');
    expect(isTerminating(await scene.get('Pod', 'leaves'))).toBe(true);

    await lab.kubelets.rebootNode(a.name);
    const back = await scene.get('Node', a.name);
    expect([conditionOf(back, 'Ready').status, back.spec.taints]).toEqual(['True', undefined]);
    expect(back.status.nodeInfo.bootID).not.toBe(dead.status.nodeInfo.bootID);
    await podThat(stays, isReady, 'the pod to come back');
    expect(await lab.api.find(podPath(leaves))).toBeUndefined();
  });
});

describe.concurrent('the observer', () => {
  it('sees the outage that kubectl drain causes', async () => {
    const { scene, a, b } = await twoNodes();
    await Promise.all([scene.deployment('web', { on: a, startMs: 500 }), scene.deployment('calm', { on: b })]);
    const observer = await scene.observe();
    expect((await lab.kubectl(['drain', a.name])).code).toBe(0);
    await until(() => observer.pods('web')[1]?.readyAt, 'the replacement');
    await observer.stop();

    const web = observer.workload('web');
    expect(web).toMatchObject({ initialServing: 1, lowestServing: 0, serving: 1, peakPods: 1, podsCreated: 1 });
    expect(web.secondsAtZero).toBeGreaterThan(0.49);
    expect(observer.pods('web')).toMatchObject([
      { node: a.name, leftBy: 'eviction', graceSeconds: 30 },
      { node: b.name },
    ]);
    expect(observer.workload('calm')).toMatchObject({ lowestServing: 1, secondsAtZero: 0, podsCreated: 0 });
    expect(lab.requests('operator')).toContainEqual(
      expect.objectContaining({ verb: 'create', subresource: 'eviction', namespace: scene.namespace, code: 201 }),
    );
  });

  it('follows each template through a rolling update that loses nothing', async () => {
    const { scene, a } = await twoNodes();
    await scene.deployment('web', { on: a });
    const observer = await scene.observe();
    await scene.patch('Deployment', 'web', { spec: { template: { metadata: { annotations: { version: '2' } } } } });
    await until(() => observer.pods('web')[0].goneAt, 'the old pod to go');
    const [before, after] = observer.pods('web');
    expect(before.leftBy).toBe('deletion');
    expect(observer.workload('web')).toMatchObject({ lowestServing: 1, peakPods: 2, podSecondsMissing: 0 });
    expect(observer.templates('web')).toMatchObject({
      [before.hash]: { initialServing: 1, serving: 0 },
      [after.hash]: { initialServing: 0, serving: 1 },
    });
  });

  it('does not count a Ready pod before minReadySeconds, and is current after caughtUp', async () => {
    const { scene, a } = await twoNodes();
    await scene.deployment('web', { on: a, minReadySeconds: 500, wait: false });
    const observer = await lab.observe();
    await until(() => observer.pods('web', scene.namespace)[0].readyAt, 'the pod to be Ready');
    await observer.caughtUp();
    expect(observer.workload('web', scene.namespace).serving).toBe(0);

    await lab.api.delete(podPath((await scene.pods('web'))[0]), { gracePeriodSeconds: 7 });
    await observer.caughtUp();
    expect(observer.pods('web', scene.namespace)[0]).toMatchObject({ graceSeconds: 7, leftBy: 'deletion' });
    expect(() => observer.workload('wbe')).toThrow('no pod labelled app=wbe');
  });
});

describe('the API server', () => {
  it('gives rights to the operator only, and audits presurge', async () => {
    const statusFor = async (user) => (await lab.apiAs(user).request('GET', '/api/v1/nodes')).status;
    expect(await Promise.all(['operator', 'presurge', 'nobody'].map(statusFor))).toEqual([200, 403, 403]);
    expect(lab.requests('presurge')).toMatchObject([{ verb: 'list', resource: 'nodes', code: 403 }]);
  });

  it('has every change reported once by a watch that it keeps dropping', async () => {
    const scene = await lab.scene();
    const seen = [];
    const path = `${scene.path('ConfigMap')}?timeoutSeconds=1`;
    const watch = await lab.api.watch(path, ({ object }) => seen.push(object.metadata.resourceVersion));
    const written = [(await scene.create('ConfigMap', { metadata: { name: 'counter' } })).metadata.resourceVersion];
    const end = Date.now() + 1500;
    await until(async () => {
      const { metadata } = await scene.patch('ConfigMap', 'counter', { data: { count: `${written.length}` } });
      written.push(metadata.resourceVersion);
      return Date.now() > end;
    }, 'the first watch to have timed out');
    await until(() => seen.includes(written.at(-1)), 'the last change');
    watch.stop();
    expect([seen, watch.relists]).toEqual([written, 0]);
  });

  it('comes back from a restart with its watches and kubelets', async () => {
    const { scene, a } = await twoNodes();
    const events = [];
    await scene.create('ConfigMap', { metadata: { name: 'before' } });
    const watch = await lab.api.watch(scene.path('ConfigMap'), ({ type, object }) =>
      events.push(`${type} ${object.metadata.name}`),
    );
    // A write that the watch does not hear of puts its position out of the new server's reach.
    await scene.node('c');
    const restart = lab.restartApiServer({ downMs: 300 });
    await until(() => lab.api.get('/version').then(() => false, Boolean), 'the server to be down');
    await restart;

    await lab.api.delete(scene.path('ConfigMap', 'before'));
    await scene.create('ConfigMap', { metadata: { name: 'after' } });
    await until(() => events.length >= 3, 'the watch to resume');
    expect(events).toEqual(['ADDED before', 'DELETED before', 'ADDED after']);
    expect(watch.relists).toBeGreaterThan(0);
    expect((await scene.deployment('web', { on: a })).status.availableReplicas).toBe(1);
  });
});
