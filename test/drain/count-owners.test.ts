import { describe, expect, it } from 'vitest';
import { startCountWriter } from '../lab/actors/count-writer.js';
import { autoscale } from '../lab/actors/hpa.js';
import { PAUSED, startKeda } from '../lab/actors/keda.js';
import { until } from '../lab/until.js';
import { Stage, useLab } from '../product/cluster.js';

const lab = useLab();

describe.concurrent('an autoscaled Deployment', () => {
  it.for([
    ['at its minimum', { min: 2, max: 5 }],
    ['above its minimum', { min: 1, max: 5 }],
    ['at its maximum', { min: 1, max: 2 }],
  ] as const)('under an HPA %s is handed over', async ([, bounds]) => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a, replicas: 2, startMs: 1_500 });
    const hpa = await autoscale(lab(), stage.scene, 'web', bounds);
    const { code, rows } = await stage.drain();
    expect([code, rows.web.method, rows.web.why.code]).toEqual([0, 'handover', 'count-autoscaled']);
    await stage.expectMoved('web');
    expect((await stage.scene.get('HorizontalPodAutoscaler', 'web')).spec).toEqual(hpa.spec);
  });

  it.for([false, true])(
    'under KEDA, paused by its user: %s, leaves the ScaledObject alone (field reports 9 and 10)',
    async (isPaused, { onTestFinished }) => {
      const stage = await Stage.set(lab());
      const keda = await startKeda(lab(), stage.scene);
      onTestFinished(keda.stop);
      await stage.scene.deployment('web', { on: [stage.a, stage.b, stage.b], startMs: 1_500 });
      await keda.scaledObject('web', { min: 1 });
      const before = await lab().api.patch(keda.path('web'), {
        metadata: { annotations: isPaused ? { [PAUSED]: 'true' } : {} },
      });
      const { code, rows } = await stage.drain();
      expect([code, rows.web.why.message]).toEqual([0, expect.stringContaining('KEDA')]);
      await stage.expectMoved('web');
      expect((await lab().api.get(keda.path('web'))).metadata.resourceVersion).toBe(before.metadata.resourceVersion);
    },
  );
});

describe.concurrent('a count that someone else writes', () => {
  it.for([
    ['knative', 'Knative'],
    ['argocd', 'Argo CD'],
    ['flux', 'Flux'],
    ['operator', 'Shop web'],
  ] as const)(
    'is never touched when its writer (%s) has left its marks',
    async ([style, writerName], { onTestFinished }) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('web', { on: stage.a });
      const writer = await startCountWriter(lab(), stage.scene, 'web', { style });
      onTestFinished(writer.stop);
      const { code, rows } = await stage.drain();
      expect([code, rows.web.method, rows.web.why.message]).toEqual([
        0,
        'handover',
        expect.stringContaining(writerName),
      ]);
      await stage.expectMoved('web');
      expect(writer.resets).toBe(0);
    },
  );

  it.for([0, 1_000])(
    'is raised only once when an unmarked writer resets it after %i ms (field report 8)',
    async (delayMs, { onTestFinished }) => {
      const stage = await Stage.set(lab());
      await stage.scene.deployment('web', { on: stage.a });
      const release = stage.hold('web');
      const writer = await startCountWriter(lab(), stage.scene, 'web', { delayMs });
      onTestFinished(writer.stop);
      const drain = stage.drain();
      await until(() => writer.resets > 0, 'the reset');
      await until(
        async () => (await stage.scene.podsOn(stage.a))[0].metadata.ownerReferences[0].kind === 'Deployment',
        'the handover',
      );
      release();
      const { code, rows } = await drain;
      expect([code, rows.web.method, rows.web.why.code]).toEqual([0, 'handover', 'count-contested']);
      expect(rows.web.why.message).toContain('nightly-script');
      await stage.expectMoved('web');
      expect(writer.resets).toBe(1);
    },
  );

  it('keeps the value that someone sets in mid-surge (field report 11)', async () => {
    const stage = await Stage.set(lab());
    await stage.scene.deployment('web', { on: stage.a });
    const release = stage.hold('web');
    const drain = stage.drain();
    await stage.grows('web', 2);
    await lab().kubectl(['scale', '-n', stage.scene.namespace, 'deployment/web', '--replicas=3']);
    release();
    expect((await drain).code).toBe(0);
    expect((await stage.scene.get('Deployment', 'web')).spec.replicas).toBe(3);
    expect(await stage.nodesOf('web')).toEqual([stage.b.name, stage.b.name, stage.b.name]);
    expect(stage.observer.workload('web').lowestServing).toBe(1);
    await stage.expectClean();
  });

  it.for(['auto', 'replicas'])(
    'by server-side apply takes another value without a conflict after the method %s (field report 7)',
    async (method) => {
      const stage = await Stage.set(lab());
      const { scene } = stage;
      await scene.deployment('web', { on: [stage.a, stage.b], applyAs: 'helm' });
      const { code, rows } = await stage.drain(stage.config({ workloads: { method } }));
      expect([code, rows.web.method]).toEqual([0, method === 'auto' ? 'handover' : 'replicas']);
      await stage.expectMoved('web');
      const spec = { replicas: 4, selector: { matchLabels: { app: 'web' } }, template: scene.template('web') };
      const manifest = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec };
      const applied = await lab().api.patch(scene.path('Deployment', 'web'), manifest, {
        type: 'apply',
        fieldManager: 'helm',
      });
      expect(applied.spec.replicas).toBe(4);
    },
  );
});

describe.concurrent('a write that the cluster refuses', () => {
  async function forbid(stage: Stage, resources: string[], prefix: string) {
    const { namespace: name } = stage.scene;
    const path = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
    const spec = {
      matchConstraints: {
        resourceRules: [{ apiGroups: ['', 'apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources }],
      },
      validations: [
        {
          expression: `request.userInfo.username != 'presurge' || request.namespace != '${name}' || !request.name.startsWith('${prefix}')`,
          message: 'This workload is frozen.',
          reason: 'Forbidden',
        },
      ],
    };
    await lab().api.create(`${path}ies`, { metadata: { name }, spec });
    await lab().api.create(`${path}ybindings`, {
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    });
    const probe = ['scale', '-n', name, `deployment/${prefix}`, '--replicas=2', '--dry-run=server'];
    await until(
      async () => (await lab().kubectl(probe, { user: 'presurge' })).stderr.includes('frozen'),
      'the policy to be in force',
    );
  }

  const scalings = (stage: Stage) =>
    lab()
      .requests('presurge')
      // The probes above are kubectl's, under the same identity.
      .filter(({ userAgent }) => userAgent === 'presurge')
      .filter(
        ({ namespace, name, subresource, code }) =>
          namespace === stage.scene.namespace && name === 'frozen' && subresource === 'scale' && code === 403,
      ).length;

  it('is tried once, and that workload moves by the other method (field report 5)', async () => {
    const stage = await Stage.set(lab());
    await Promise.all(['frozen', 'web'].map((app) => stage.scene.deployment(app, { on: stage.a })));
    await forbid(stage, ['deployments/scale'], 'frozen');
    const { code, rows } = await stage.drain();
    expect([code, rows.frozen.method, rows.frozen.why.code, rows.web.method]).toEqual([
      0,
      'handover',
      'write-refused',
      'replicas',
    ]);
    await stage.expectMoved('frozen', 'web');
    expect(scalings(stage)).toBe(1);
  });

  it('leaves the pod in place, and says so, when both methods are refused', async () => {
    const stage = await Stage.set(lab());
    await Promise.all(['frozen', 'web'].map((app) => stage.scene.deployment(app, { on: stage.a })));
    await forbid(stage, ['deployments/scale', 'pods'], 'frozen');
    const { code, workflow } = await stage.drain();
    expect([code, workflow.reason.code, workflow.reason.message]).toEqual([
      3,
      'write-refused',
      expect.stringContaining('ValidatingAdmissionPolicy'),
    ]);
    await stage.expectMoved('web');
    await stage.expectUnharmed('frozen');
  });
});
