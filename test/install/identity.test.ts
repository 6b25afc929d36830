import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  CORDON_MARK,
  EXCLUDE_LABEL,
  EXCLUDED_BY_US,
  FIELD_MANAGER,
  GUARD_LABEL,
  GUARD_NAME_PREFIX,
  HANDOVER_MARK,
  HOME_NAMESPACE,
  LEASE_NAME,
  LEAVING_TAINT,
  POLICY_KEY,
  POLICY_NAME,
  WORKFLOW_MARK,
} from '../../shared/contract/names.js';
import { manifests } from '../../shared/install/manifests.js';
import { CLUSTER_PERMISSIONS, HOME_PERMISSIONS, resourcePath } from '../../shared/install/permissions.js';
import { KINDS } from '../../shared/objects/kinds.js';
import { policyTemplate } from '../../shared/policy/template.js';
import { type Reply, withQuery } from '../lab/api.js';
import { type Lab, type Scene, startLab } from '../lab/lab.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { installOn } from './apply.js';

let lab: Lab;
let scene: Scene;
let serial = 0;

beforeAll(async () => {
  lab = await startLab();
  await Promise.all([defineOpenKind('Rollout'), defineOpenKind('ScaledObject')]);
  await installOn(lab);
  scene = await lab.scene();
  await scene.node('home', { cpu: 64 });
});
afterAll(() => lab?.stop());

/** With no schema, so that a test can give it the fields of a future version. */
async function defineOpenKind(kind: 'Rollout' | 'ScaledObject') {
  const { apiVersion, plural } = KINDS[kind];
  const [group, name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name, served: true, storage: true, schema }];
  await lab.api.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  });
  await until(() => lab.api.find(`/apis/${apiVersion}/${plural}`), `${kind} to be served`);
}

function send(method: string, path: string, body?: object, contentType?: string) {
  return lab.apiAs('presurge').request(method, withQuery(path, { fieldManager: FIELD_MANAGER }), body, contentType);
}
const merge = (path: string, patch: object) => send('PATCH', path, patch, 'application/merge-patch+json');
const edit = (path: string, operations: object[]) => send('PATCH', path, operations, 'application/json-patch+json');
const unique = (stem: string) => `${stem}-${++serial}`;
const annotated = (annotations: object) => ({ metadata: { annotations } });
const labelled = (labels: object) => ({ metadata: { labels } });
const many = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`example.com/key-${index}`, 'value']));

async function allowed(request: Promise<Reply>) {
  const { status, body } = await request;
  expect(status, body.message).toBeLessThan(300);
  return body;
}

/** The reason tells a rule that said no from one that failed to evaluate. */
async function refused(request: Promise<Reply>, reason: string) {
  const { status, body } = await request;
  expect(body.message ?? 'allowed').toContain(reason);
  expect(status).toBe(403);
}

async function removeEntry(path: string, manager: string) {
  const { managedFields } = (await lab.api.get(path)).metadata;
  const index = managedFields.findIndex((entry: any) => entry.manager === manager);
  expect(index).not.toBe(-1);
  const entry = `/metadata/managedFields/${index}`;
  return edit(path, [
    { op: 'test', path: `${entry}/manager`, value: manager },
    { op: 'remove', path: entry },
  ]);
}

/** Controllers reorder the entries as they write status, which fails the patch's test. */
async function disown(path: string, manager = FIELD_MANAGER) {
  return until(async () => {
    const reply = await removeEntry(path, manager);
    return !(reply.status === 422 && !reply.body.message.includes('Admission')) && reply;
  }, 'managedFields to hold still');
}

async function expectOnlyOwnEntryRemovable(path: string) {
  await refused(disown(path, 'lab'), 'only its own entries');
  await refused(merge(path, { metadata: { managedFields: [{}] } }), 'only its own entries');
  const { metadata } = await allowed(disown(path));
  expect(metadata.managedFields.map((entry: any) => entry.manager)).not.toContain(FIELD_MANAGER);
}

describe('the manifests', () => {
  it('grant rights last, after their limits and the mode', () => {
    const all = manifests({ mode: 'observe' });
    expect(all[0]?.kind).toBe('Namespace');
    expect(all.filter(({ kind }) => kind.endsWith('RoleBinding'))).toEqual(all.slice(-2));
    expect(all.find(({ kind }) => kind === 'ConfigMap')?.data).toEqual({ [POLICY_KEY]: policyTemplate('observe') });
  });

  it('put every write but an event under a policy that fails closed', () => {
    const operations: Record<string, string> = { create: 'CREATE', patch: 'UPDATE', delete: 'DELETE' };
    const confined = manifests({ mode: 'enforce' })
      .filter(({ spec }: any) => spec?.failurePolicy === 'Fail')
      .flatMap(({ spec }: any) => spec.matchConstraints.resourceRules);
    const unconfined = [...CLUSTER_PERMISSIONS, ...HOME_PERMISSIONS].filter((permission) => {
      const covered = confined
        .filter(
          (rule) => rule.apiGroups.includes(permission.group) && rule.resources.includes(resourcePath(permission)),
        )
        .flatMap((rule) => rule.operations);
      return permission.verbs.some((verb) => verb in operations && !covered.includes(operations[verb]));
    });
    expect(unconfined.map(resourcePath)).toEqual(['events']);
  });
});

describe('roles', () => {
  async function can(resourceAttributes: object) {
    const review = { spec: { resourceAttributes } };
    return (await allowed(send('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', review))).status
      .allowed;
  }

  it('grant each row of the table, and the home rows nowhere else', async () => {
    for (const { verbs, ...target } of CLUSTER_PERMISSIONS) {
      for (const verb of verbs) expect(await can({ ...target, verb }), `${verb} ${target.resource}`).toBe(true);
    }
    for (const { verbs, ...target } of HOME_PERMISSIONS) {
      for (const verb of verbs) {
        expect(await can({ ...target, verb, namespace: HOME_NAMESPACE })).toBe(true);
        expect(await can({ ...target, verb, namespace: 'kube-system' })).toBe(false);
      }
    }
  });

  it('keep Secrets unreadable', async () => {
    await scene.create('Secret', { metadata: { name: 'password' } });
    await refused(send('GET', scene.path('Secret', 'password')), 'cannot get');
    await refused(send('GET', pathOf('Secret')), 'cannot list');
    await refused(send('GET', pathOf('Secret', HOME_NAMESPACE)), 'cannot list');
  });

  it.each(['Pod', 'Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job', 'Rollout', 'Node'] as const)(
    'let it create no %s',
    (kind) => refused(send('POST', scene.path(kind), { metadata: { name: 'new' } }), 'cannot create'),
  );

  it('let it create no pod by server-side apply', async () => {
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'new' }, spec: scene.template('new').spec };
    await refused(send('PATCH', scene.path('Pod', 'new'), pod, 'application/apply-patch+yaml'), 'forbidden');
  });

  it.each([
    ['create', '', 'pods', 'exec'],
    ['get', '', 'pods', 'log'],
    ['patch', '', 'pods', 'ephemeralcontainers'],
    ['patch', '', 'pods', 'status'],
    ['deletecollection', '', 'pods', ''],
    ['get', '', 'nodes', 'proxy'],
    ['delete', '', 'nodes', ''],
    ['delete', 'apps', 'deployments', ''],
    ['patch', 'argoproj.io', 'rollouts', 'scale'],
    ['patch', 'policy', 'poddisruptionbudgets', 'status'],
    ['delete', 'admissionregistration.k8s.io', 'validatingadmissionpolicybindings', ''],
    ['patch', 'rbac.authorization.k8s.io', 'clusterroles', ''],
  ])('withhold %s on %s %s %s', async (verb, group, resource, subresource) => {
    expect(await can({ verb, group, resource, subresource })).toBe(false);
  });

  it('let it record events in any namespace', async () => {
    const involvedObject = { kind: 'Deployment', name: 'web', namespace: scene.namespace };
    await allowed(send('POST', scene.path('Event'), { metadata: { generateName: 'web-' }, involvedObject }));
  });
});

describe('nodes', () => {
  const theirs = { key: 'dedicated', value: 'db', effect: 'NoExecute' };
  const tainted = (...taints: object[]) => ({ spec: { taints } });
  const cordon = { ...annotated({ [CORDON_MARK]: 'boot', [WORKFLOW_MARK]: 'w1' }), spec: { unschedulable: true } };
  const uncordon = { ...annotated({ [CORDON_MARK]: null, [WORKFLOW_MARK]: null }), spec: { unschedulable: null } };

  async function node(options = {}) {
    const { name } = await scene.node(unique('node'), { pods: 0, ...options });
    return pathOf('Node', undefined, name);
  }

  it('are cordoned and uncordoned, also twice over', async () => {
    const path = await node();
    for (const patch of [cordon, cordon, annotated({ [CORDON_MARK]: 'next-boot' }), uncordon, uncordon]) {
      await allowed(merge(path, patch));
    }
  });

  it('lose the mark after someone else has uncordoned them', async () => {
    const path = await node();
    await allowed(merge(path, cordon));
    await lab.api.patch(path, { spec: { unschedulable: null } });
    await allowed(merge(path, uncordon));
  });

  it("keep someone else's cordon", async () => {
    const path = await node();
    await lab.api.patch(path, { spec: { unschedulable: true } });
    await allowed(merge(path, annotated({ [WORKFLOW_MARK]: 'w1' })));
    await refused(merge(path, uncordon), 'only its own cordon');
    await refused(merge(path, { spec: { unschedulable: false } }), 'only its own cordon');
    await refused(merge(path, cordon), 'only as it cordons');
  });

  it('take and lose our taint beside others', async () => {
    const path = await node({ taints: [theirs] });
    await allowed(merge(path, tainted(theirs, { key: LEAVING_TAINT, effect: 'PreferNoSchedule' })));
    await allowed(merge(path, tainted({ key: LEAVING_TAINT, value: 'w1', effect: 'NoSchedule' }, theirs)));
    await allowed(merge(path, tainted(theirs)));
  });

  it('leave and rejoin load balancers', async () => {
    const path = await node();
    await allowed(merge(path, labelled({ [EXCLUDE_LABEL]: EXCLUDED_BY_US })));
    await allowed(merge(path, cordon));
    await allowed(merge(path, labelled({ [EXCLUDE_LABEL]: null })));
  });

  it.each(['true', ''])("keep someone else's exclusion of value '%s'", async (value) => {
    const path = await node({ labels: { [EXCLUDE_LABEL]: value } });
    await allowed(merge(path, cordon));
    await refused(merge(path, labelled({ [EXCLUDE_LABEL]: null })), 'only with the value');
    await refused(merge(path, labelled({ [EXCLUDE_LABEL]: EXCLUDED_BY_US })), 'only with the value');
  });

  it.each([
    ['a cordon without the mark', { spec: { unschedulable: true } }, 'only together with'],
    ['the mark without a cordon', annotated({ [CORDON_MARK]: 'boot' }), 'only as it cordons'],
    ['a new label', labelled({ pool: 'gpu' }), 'in metadata.labels'],
    ['a changed label', labelled({ 'kubernetes.io/os': 'windows' }), 'in metadata.labels'],
    ['a removed label', labelled({ 'kubernetes.io/os': null }), 'in metadata.labels'],
    ['another exclusion value', labelled({ [EXCLUDE_LABEL]: 'true' }), 'only with the value'],
    ['another annotation', annotated({ note: 'x' }), 'in metadata.annotations'],
    ['a finalizer', { metadata: { finalizers: ['example.com/hold'] } }, 'in metadata except'],
    ['a pod range', { spec: { podCIDR: '10.0.0.0/24' } }, 'in spec'],
    ['another taint', tainted(theirs, { key: 'other', effect: 'NoSchedule' }), 'no taint except'],
    ['a changed taint', tainted({ ...theirs, value: 'web' }), 'no taint except'],
    ['a removed taint', tainted(), 'no taint except'],
    ['NoExecute', tainted(theirs, { key: LEAVING_TAINT, effect: 'NoExecute' }), 'only with NoSchedule'],
  ])('refuse %s', async (_, patch, reason) => {
    await refused(merge(await node({ taints: [theirs] }), patch), reason);
  });

  it('are cordoned with 1,000 labels, 2,000 annotations and 200 taints', async () => {
    const taints = Object.keys(many(200)).map((key) => ({ ...theirs, key }));
    const path = await node({ labels: many(1000), annotations: many(2000), taints });
    await allowed(merge(path, cordon));
  });
});

describe('handovers', () => {
  let path: string;
  let replicaSet: any;
  let deployment: any;
  let bystander: any;
  let mark: string;
  const owned = (value: string | null, ...ownerReferences: object[]) => ({
    metadata: { ownerReferences, annotations: { [HANDOVER_MARK]: value } },
  });
  const dryRun = (patch: object) => merge(`${path}?dryRun=All`, patch);

  beforeAll(async () => {
    const { metadata } = await scene.deployment('shop', { podAnnotations: many(300) });
    const [pod] = await scene.pods('shop');
    const note = await scene.create('ConfigMap', { metadata: { name: 'note' } });
    path = scene.path('Pod', pod.metadata.name);
    [replicaSet] = pod.metadata.ownerReferences;
    deployment = { ...replicaSet, kind: 'Deployment', name: 'shop', uid: metadata.uid };
    bystander = { apiVersion: 'v1', kind: 'ConfigMap', name: 'note', uid: note.metadata.uid };
    mark = `${replicaSet.name}/${replicaSet.uid}`;
    await lab.api.patch(path, { metadata: { ownerReferences: [replicaSet, bystander] } });
  });

  it.each([
    ['an image', { op: 'replace', path: '/spec/containers/0/image', value: 'other' }, 'in the object'],
    ['a deadline', { op: 'add', path: '/spec/activeDeadlineSeconds', value: 1 }, 'in the object'],
    ['a label', { op: 'add', path: '/metadata/labels/tier', value: 'db' }, 'in metadata except'],
    ['an annotation', { op: 'add', path: '/metadata/annotations/note', value: 'x' }, 'in metadata.annotations'],
    ['a finalizer', { op: 'add', path: '/metadata/finalizers', value: ['example.com/hold'] }, 'in metadata except'],
  ])('cannot change %s', (_, operation, reason) => refused(edit(path, [operation]), reason));

  it('go only from a ReplicaSet to a Deployment or Rollout, under a true mark', async () => {
    const rollout = { ...deployment, apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };
    await allowed(dryRun(owned(mark, rollout, bystander)));
    for (const patch of [
      owned(null, deployment, bystander),
      owned(`${replicaSet.name}/other`, deployment, bystander),
      owned(mark, replicaSet, bystander),
      owned(mark, bystander),
      owned(mark, { ...deployment, kind: 'DaemonSet' }, bystander),
      owned(mark, { ...rollout, apiVersion: 'rollouts.kruise.io/v1beta1' }, bystander),
    ]) {
      await refused(dryRun(patch), 'may only hand a pod');
    }
    await refused(dryRun(owned(mark, deployment)), 'no owner reference except');
  });

  it('go back only to the marked ReplicaSet', async () => {
    await allowed(merge(path, owned(mark, deployment, bystander)));
    await allowed(merge(path, owned(mark, deployment, bystander)));
    for (const patch of [
      owned(null, { ...replicaSet, uid: 'other' }, bystander),
      owned(mark, replicaSet, bystander),
      owned(null, deployment, bystander),
      owned('other/other', deployment, bystander),
    ]) {
      await refused(dryRun(patch), 'may only hand a pod');
    }
    await allowed(merge(path, owned(null, replicaSet, bystander)));
  });

  it("leave a StatefulSet's pod alone", async () => {
    await scene.statefulSet('db');
    const [owner] = (await scene.get('Pod', 'db-0')).metadata.ownerReferences;
    await refused(merge(scene.path('Pod', 'db-0'), owned(`db/${owner.uid}`, deployment)), 'may only hand a pod');
  });
});

describe('removing pods', () => {
  function evict(name: string, deleteOptions?: object) {
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name }, deleteOptions };
    return send('POST', `${scene.path('Pod', name)}/eviction`, eviction);
  }
  const remove = (name: string, options?: object) => send('DELETE', scene.path('Pod', name), options);

  const states = {
    running: (name: string) => scene.pod(name),
    unscheduled: (name: string) => scene.pod(name, { cpu: 1000, wait: false }),
    graceless: (name: string) => scene.pod(name, { podSpec: { terminationGracePeriodSeconds: 0 } }),
    finished: async (name: string) => {
      await scene.pod(name, { runMs: 1, podSpec: { restartPolicy: 'Never' } });
      await until(async () => (await scene.get('Pod', name)).status.phase === 'Succeeded', 'the pod to finish');
    },
  };

  describe.each([
    ['eviction', evict],
    ['deletion', remove],
  ])('by %s', (_, take) => {
    it.concurrent.each(Object.entries(states))('works on a pod that is %s', async (state, create) => {
      for (const options of [undefined, { gracePeriodSeconds: 1 }]) {
        const name = unique(state);
        await create(name);
        await allowed(take(name, options));
        await until(async () => !(await lab.api.find(scene.path('Pod', name))), 'the pod to go');
      }
    });

    it('can shorten a grace period, but never to zero', async () => {
      const { name } = (await scene.pod(unique('slow'), { stopMs: 60_000 })).metadata;
      await refused(take(name, { gracePeriodSeconds: 0 }), 'at least 1 second');
      await allowed(take(name));
      await refused(take(name, { gracePeriodSeconds: 0 }), 'at least 1 second');
      await allowed(take(name, { gracePeriodSeconds: 1 }));
    });
  });

  it("charges an eviction to the user's budget, and is held by it", async () => {
    await scene.pod('pair-a', { labels: { app: 'pair' } });
    await scene.pod('pair-b', { labels: { app: 'pair' } });
    await scene.budget('pair', { minAvailable: 1 });
    await allowed(evict('pair-a'));
    expect((await evict('pair-b')).status).toBe(429);
  });
});

describe.each([
  ['Deployment', 'deployment'],
  ['ReplicaSet', 'replicaSet'],
  ['StatefulSet', 'statefulSet'],
] as const)('a %s', (kind, build) => {
  let path: string;
  beforeAll(async () => {
    const name = unique('web');
    await scene[build](name, { applyAs: 'lab' });
    path = scene.path(kind, name);
  });

  it('is scaled up and back, and then disowned', async () => {
    for (const replicas of [2, 1]) await allowed(merge(`${path}/scale`, { spec: { replicas } }));
    await expectOnlyOwnEntryRemovable(path);
  });

  it('is never scaled to zero', async () => {
    for (const replicas of [0, null]) await refused(merge(`${path}/scale`, { spec: { replicas } }), 'to zero');
    await refused(merge(path, { spec: { replicas: 0 } }), 'to zero');
  });

  it('keeps its images, commands, volumes and metadata', async () => {
    const changes = { 'containers/0/image': 'other', 'containers/0/command': ['true'], volumes: [{ name: 'scratch' }] };
    for (const [field, value] of Object.entries(changes)) {
      await refused(edit(path, [{ op: 'add', path: `/spec/template/spec/${field}`, value }]), 'in spec except');
    }
    await refused(merge(path, annotated({ note: 'x' })), 'in metadata except');
    await refused(merge(path, labelled({ app: null })), 'in metadata except');
  });
});

describe('Rollouts and autoscalers', () => {
  const canary = (fields: object | null) => ({ strategy: { canary: fields } });
  const scaleTargetRef = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'absent' };

  async function create(kind: 'Rollout' | 'ScaledObject' | 'HorizontalPodAutoscaler', spec: object) {
    const { apiVersion, plural } = KINDS[kind];
    const name = unique('app');
    const path = `/apis/${apiVersion}/namespaces/${scene.namespace}/${plural}/${name}`;
    await lab.api.patch(path, { apiVersion, kind, metadata: { name }, spec }, { type: 'apply' });
    return path;
  }
  const rollout = (spec = {}) =>
    create('Rollout', { template: scene.template('app'), future: 1, ...canary({ steps: [{ pause: {} }] }), ...spec });

  it("set and remove a Rollout's count and floor", async () => {
    const path = await rollout();
    for (const count of [2, null, 3]) {
      await allowed(merge(path, { spec: { replicas: count, ...canary({ minPodsPerReplicaSet: count }) } }));
    }
    await expectOnlyOwnEntryRemovable(path);
  });

  it("cannot empty a Rollout's managedFields, which the API server takes for no change", async () => {
    const { metadata } = await allowed(disown(await rollout(), 'lab'));
    expect(metadata.managedFields).toMatchObject([{ manager: 'lab' }]);
  });

  it('disown a Rollout that its owner has scaled to zero', async () => {
    const path = await rollout();
    await allowed(merge(path, { spec: canary({ minPodsPerReplicaSet: 2 }) }));
    await lab.api.patch(path, { spec: { replicas: 0 } });
    await allowed(disown(path));
  });

  it('scale a blue-green Rollout, and give it no canary', async () => {
    const path = await rollout({ strategy: { blueGreen: { activeService: 'app' } } });
    await allowed(merge(path, { spec: { replicas: 2 } }));
    await refused(merge(path, { spec: canary({ minPodsPerReplicaSet: 2 }) }), 'canary strategy');
  });

  it('scale a very large Rollout', async () => {
    const env = Object.keys(many(5000)).map((name) => ({ name, value: 'x'.repeat(100) }));
    const path = await rollout({ template: { spec: { containers: [{ name: 'main', env }] } } });
    await allowed(merge(path, { spec: { replicas: 2 } }));
    await allowed(disown(path));
  });

  it.each([
    ['zero replicas', { spec: { replicas: 0 } }, 'to zero'],
    [
      'an image',
      { spec: { template: { spec: { containers: [{ name: 'main', image: 'other' }] } } } },
      'in spec except',
    ],
    ['a pause', { spec: { paused: true } }, 'in spec except'],
    ['a change to an unknown field', { spec: { future: 2 } }, 'in spec except'],
    ['the removal of an unknown field', { spec: { future: null } }, 'in spec except'],
    ['other steps', { spec: canary({ steps: [] }) }, 'in spec.strategy.canary'],
    ['another strategy', { spec: { strategy: { blueGreen: {} } } }, 'in spec.strategy except'],
    ['a status', { status: { abort: true } }, 'in the object'],
  ])('refuse a Rollout %s', async (_, patch, reason) => refused(merge(await rollout(), patch), reason));

  it("move only an autoscaler's bounds, in either API version", async () => {
    const path = await create('HorizontalPodAutoscaler', { scaleTargetRef, minReplicas: 1, maxReplicas: 2 });
    await allowed(merge(path, { spec: { minReplicas: 3, maxReplicas: 3 } }));
    await allowed(merge(path, { spec: { minReplicas: 1, maxReplicas: 2 } }));
    for (const version of [path, path.replace('/v2/', '/v1/')]) {
      await refused(merge(version, { spec: { scaleTargetRef: { name: 'other' } } }), 'in spec except');
    }
    await expectOnlyOwnEntryRemovable(path);
  });

  it("move only a ScaledObject's bounds, and its maximum never to zero", async () => {
    const path = await create('ScaledObject', { scaleTargetRef, triggers: [{ type: 'cron' }] });
    for (const [minReplicaCount, maxReplicaCount] of [
      [2, 2],
      [null, null],
      [0, 1],
    ]) {
      await allowed(merge(path, { spec: { minReplicaCount, maxReplicaCount } }));
    }
    await refused(merge(path, { spec: { maxReplicaCount: 0 } }), 'to zero');
    await refused(merge(path, { spec: { triggers: [] } }), 'in spec except');
    await refused(merge(path, annotated({ 'autoscaling.keda.sh/paused-replicas': '0' })), 'in metadata except');
    await expectOnlyOwnEntryRemovable(path);
  });
});

describe('budgets', () => {
  const NOT_OURS = 'may write only budgets named';
  let owner: object;
  const path = (name?: string) => scene.path('PodDisruptionBudget', name);
  const guard = (metadata = {}, spec = {}) => ({
    metadata: {
      name: unique(`${GUARD_NAME_PREFIX}api`),
      labels: { [GUARD_LABEL]: '' },
      ownerReferences: [owner],
      ...metadata,
    },
    spec: {
      selector: { matchLabels: { app: 'api' } },
      minAvailable: 1,
      unhealthyPodEvictionPolicy: 'AlwaysAllow',
      ...spec,
    },
  });

  beforeAll(async () => {
    const { metadata } = await scene.replicaSet('api');
    owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'api', uid: metadata.uid };
  });

  it.each(['ReplicaSet', 'StatefulSet'])('of our own, for a %s, are created, changed and deleted', async (kind) => {
    const name = unique('guarded');
    const { uid } = (await scene[kind === 'ReplicaSet' ? 'replicaSet' : 'statefulSet'](name)).metadata;
    const { metadata } = await allowed(
      send('POST', path(), guard({ ownerReferences: [{ ...owner, kind, name, uid }] })),
    );
    await allowed(merge(path(metadata.name), { spec: { minAvailable: 2 } }));
    await refused(merge(path(metadata.name), labelled({ [GUARD_LABEL]: null })), NOT_OURS);
    await allowed(send('DELETE', path(metadata.name)));
  });

  it('are created only in the shape of a guard', async () => {
    for (const budget of [guard({ name: 'plain' }), guard({ labels: {} })]) {
      await refused(send('POST', path(), budget), NOT_OURS);
    }
    for (const budget of [
      guard({}, { minAvailable: '100%' }),
      guard({}, { minAvailable: undefined, maxUnavailable: 0 }),
      guard({}, { unhealthyPodEvictionPolicy: undefined }),
      guard({ ownerReferences: [] }),
      guard({ ownerReferences: [{ ...owner, controller: true }] }),
      guard({ ownerReferences: [{ ...owner, kind: 'Deployment' }] }),
    ]) {
      await refused(send('POST', path(), budget), 'a guard needs');
    }
  });

  it.each([
    ['nothing', { name: 'theirs', labels: {} }],
    ['only the name', { labels: {} }],
    ['only the label', { name: 'labelled' }],
  ])('that share %s with a guard are neither edited, claimed nor deleted', async (_, metadata) => {
    const { name } = (await lab.api.create(path(), guard(metadata))).metadata;
    await refused(merge(path(name), { spec: { minAvailable: 0 } }), NOT_OURS);
    await refused(merge(path(name), labelled({ [GUARD_LABEL]: '' })), NOT_OURS);
    await refused(send('DELETE', path(name)), NOT_OURS);
  });
});

describe('the home namespace', () => {
  const records = pathOf('ConfigMap', HOME_NAMESPACE);
  const leases = pathOf('Lease', HOME_NAMESPACE);

  it('takes records', async () => {
    await allowed(send('POST', records, { metadata: { name: 'record' } }));
    await allowed(merge(`${records}/record`, { data: { step: 'evict' } }));
    await allowed(send('DELETE', `${records}/record`));
  });

  it('keeps the policy read-only, also while there is none', async () => {
    const policy = `${records}/${POLICY_NAME}`;
    const reason = 'may not create, change or delete';
    await allowed(send('GET', policy));
    await refused(merge(policy, { data: { [POLICY_KEY]: 'mode: enforce' } }), reason);
    await refused(send('DELETE', policy), reason);
    await refused(send('DELETE', records), 'cannot deletecollection');
    await lab.api.delete(policy);
    await refused(send('POST', records, { metadata: { name: POLICY_NAME } }), reason);
    await installOn(lab);
  });

  it('takes one Lease', async () => {
    await allowed(send('POST', leases, { metadata: { name: LEASE_NAME } }));
    await allowed(merge(`${leases}/${LEASE_NAME}`, { spec: { holderIdentity: 'step' } }));
    await refused(send('POST', leases, { metadata: { name: 'other' } }), 'no Lease except');
  });
});

it('leaves other users free to do what presurge may not', async () => {
  const api = lab.apiAs('operator');
  const { name } = await scene.node('free', { pods: 0 });
  await scene.deployment('free');
  await scene.budget('free', { minAvailable: 1 });
  const pod = scene.path('Pod', (await scene.pod('loose')).metadata.name);
  const changes: [string, object][] = [
    [scene.path('Node', name), labelled({ pool: 'gpu' })],
    [pod, labelled({ tier: 'db' })],
    [`${scene.path('Deployment', 'free')}/scale`, { spec: { replicas: 0 } }],
    [scene.path('Deployment', 'free'), { spec: { paused: true } }],
    [scene.path('PodDisruptionBudget', 'free'), { spec: { minAvailable: 0 } }],
    [pathOf('ConfigMap', HOME_NAMESPACE, POLICY_NAME), { data: { [POLICY_KEY]: policyTemplate('observe') } }],
  ];
  for (const [path, patch] of changes) await allowed(api.request('PATCH', path, patch, 'application/merge-patch+json'));
  await allowed(api.request('DELETE', pod, { gracePeriodSeconds: 0 }));
});
