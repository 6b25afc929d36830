import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { manifestPath } from '../../shared/install/manifest.js';
import { manifests } from '../../shared/install/manifests.js';
import { type Lab, startLab } from '../lab/lab.js';
import { pathOf } from '../lab/paths.js';
import { endCommands, presurge } from '../product/cli.js';
import { Stage, setPolicy } from '../product/cluster.js';

const ALL = manifests({ mode: 'observe' });
const HOME = 'presurge-system';
const POLICY = pathOf('ConfigMap', HOME, 'presurge-policy');
const RBAC = '/apis/rbac.authorization.k8s.io/v1';

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(async () => {
  endCommands();
  await lab?.stop();
});

const install = (...flags: string[]) => presurge(lab, ['install', ...flags]);
const present = async (on = lab) => {
  const found = await Promise.all(ALL.map((each) => on.api.find(manifestPath(each))));
  return found.filter((each) => each && !each.metadata.deletionTimestamp).map(({ kind }) => kind);
};

describe('install --print', () => {
  it('needs no cluster, and reads back the same as YAML 1.1 and as JSON', async () => {
    const { code, stdout } = await presurge(undefined, ['install', '--print', '--observe']);
    expect(code).toBe(0);
    expect(parseAllDocuments(stdout, { version: '1.1' }).map((each) => each.toJS())).toEqual(ALL);
    expect((await presurge(undefined, ['install', '--print', '--observe', '-o', 'json'])).json.items).toEqual(ALL);
  });

  it('cannot be combined with --remove', async () => {
    expect((await install('--print', '--remove')).code).toBe(2);
  });
});

describe('install, on one cluster from first to last', () => {
  it('changes nothing for an identity that could apply the objects but not grant their rights', async () => {
    const rules = [
      { apiGroups: [''], resources: ['namespaces', 'configmaps'], verbs: ['*'] },
      { apiGroups: ['admissionregistration.k8s.io'], resources: ['*'], verbs: ['*'] },
      { apiGroups: ['rbac.authorization.k8s.io'], resources: ['*'], verbs: ['get', 'create', 'patch'] },
    ];
    await lab.api.create(`${RBAC}/clusterroles`, { metadata: { name: 'half' }, rules });
    await lab.kubectl(['create', 'clusterrolebinding', 'half', '--clusterrole=half', '--group=nobody']);
    const { code, stderr } = await presurge(lab, ['install'], { user: 'nobody' });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/Nothing was changed.*attempting to grant/)]);
    expect(await present()).toEqual([]);
  });

  it('never lets the identity have its rights without their limits', async () => {
    let isRunning = true;
    const running = install('--observe', '-o', 'json').finally(() => {
      isRunning = false;
    });
    const attempt = () => lab.apiAs('presurge').request('DELETE', `${POLICY}?dryRun=All`);
    const statuses = new Set();
    while (isRunning) statuses.add((await Promise.all([attempt(), new Promise((go) => setTimeout(go, 20))]))[0].status);
    const { code, json } = await running;
    expect([code, json.mode, [...statuses]]).toEqual([0, 'observe', [403]]);
    expect((await attempt()).body.message).toContain('presurge-records');
    expect(await present()).toHaveLength(ALL.length);
    expect((await lab.kubectl(['get', 'validatingadmissionpolicies', '-o', 'name'])).stdout).not.toContain('probe');
  });

  it('puts the roles right when run again, and keeps an edited policy', async () => {
    await setPolicy(lab, 'mode: enforce # mine');
    await lab.api.patch(`${RBAC}/clusterroles/presurge`, { rules: [] });
    const { json } = await install('-o', 'json');
    const changed = json.objects.filter(({ outcome }) => outcome !== 'unchanged');
    expect(changed.map(({ kind, outcome }) => `${kind} ${outcome}`)).toEqual(['ConfigMap kept', 'ClusterRole updated']);
    expect((await lab.api.find(POLICY)).data['policy.yaml']).toBe('mode: enforce # mine');
  });

  it('refuses --observe over a policy that enforces, and says what to do', async () => {
    expect(await install('--observe')).toMatchObject({ code: 2, stderr: expect.stringContaining('edit configmap') });
  });

  it('is not removed while a node is held, and then is, bindings first and admission last', async () => {
    const stage = await Stage.set(lab);
    const { workflow } = await stage.drain();
    const refused = await install('--remove');
    expect([refused.code, refused.stdout]).toEqual([3, expect.stringContaining(`presurge abort ${workflow.id}`)]);
    expect(await present()).toHaveLength(ALL.length);

    await stage.run('abort', workflow.id);
    await lab.kubectl(['-n', HOME, 'delete', 'configmap', 'presurge-state']);
    await lab.kubectl(['-n', HOME, 'create', 'configmap', 'presurge-state', `--from-literal=sweptAt=${Date.now()}`]);
    const { code, stderr, json } = await install('--remove', '-o', 'json');
    expect([code, stderr]).toEqual([0, expect.stringContaining('A stack still sweeps')]);
    expect([...new Set(json.objects.map(({ kind }) => kind))].join(' ')).toMatch(
      /^ClusterRoleBinding RoleBinding .* Namespace ValidatingAdmissionPolicyBinding ValidatingAdmissionPolicy$/,
    );
    expect(await present()).toEqual([]);
  });
});

it('changes nothing on a cluster without admission policies', async ({ onTestFinished }) => {
  const old = await startLab({
    apiServerFlags: [
      '--runtime-config=admissionregistration.k8s.io/v1/validatingadmissionpolicies=false',
      '--disable-admission-plugins=ValidatingAdmissionPolicy',
    ],
  });
  onTestFinished(() => old.stop());
  expect(await presurge(old, ['install'])).toMatchObject({ code: 1, stderr: expect.stringContaining('1.30') });
  expect(await present(old)).toEqual([]);
});
