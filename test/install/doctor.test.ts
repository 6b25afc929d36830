import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import { idOf, Stage, setPolicy, useCloud } from '../product/cluster.js';
import { installOn } from './apply.js';

const HOME = 'presurge-system';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const cloud = useCloud({
  props: { autoScalingGroups: ['web'], adoptedHooks: [{ group: 'old', name: 'drain' }], operator: true },
});

async function doctor(flags = ['--stack', 'presurge'], env = {}) {
  const { lab, aws } = cloud();
  const { code, json } = await presurge(lab, ['doctor', '-o', 'json', ...flags], { env: { ...aws.env, ...env } });
  const problems = json.findings.filter(({ status }) => status !== 'ok' && status !== 'skipped');
  expect(problems.filter(({ status, fix }) => status !== 'unknown' && !fix)).toEqual([]);
  return {
    code,
    problems: problems.map(({ status, check, message, fix }) => `${status} ${check}: ${message} ${fix}`),
    skipped: json.findings.filter(({ status }) => status === 'skipped').map(({ check }) => check),
  };
}

const like = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

describe('doctor', () => {
  beforeAll(() => cloud().aws.scaling.addHook('old', 'drain'));
  afterEach(async () => {
    cloud().stack.control.reset();
    await cloud().stack.sweep();
  });

  it('only warns that no sweep has run yet just after an install', async () => {
    expect(await doctor()).toMatchObject({ code: 0, problems: like(/^warning sweep: No stack has swept/) });
  });

  it('passes a healthy deployment, with no more than grantOperate allows', async () => {
    expect(await doctor()).toEqual({ code: 0, problems: [], skipped: [] });
    expect(cloud().stack.deniedToOperator()).toEqual([]);
  });

  it('checks the cluster alone without --stack, and says what it skipped', async () => {
    const before = cloud().aws.calls.length;
    const skipped = ['stack', 'rules', 'queues', 'functions', 'hooks', 'access-entries', 'reach'];
    expect(await doctor([])).toEqual({ code: 0, problems: [], skipped });
    expect(cloud().aws.calls).toHaveLength(before);
  });

  it('names each broken link in AWS, with its fix', async () => {
    const { control, output } = cloud().stack;
    const { rules, functions, roles } = output;
    control.rules.delete(rules.spot);
    control.rules.get(rules.health).State = 'DISABLED';
    control.rules.get(rules.state).Targets = [{ Arn: 'arn:aws:sqs:eu-west-1:111122223333:other' }];
    control.rules.get(rules.sweep).Targets = [];
    control.mappings.get(functions.intake).State = 'Disabled';
    control.mappings.delete(functions.step);
    control.functions.set(functions.step, { ReservedConcurrentExecutions: 0 });
    control.functions.delete(functions.sweep);
    control.accessEntries.delete(roles.intake);
    control.accessEntries.set(roles.step, []);
    control.accessEntries.set('arn:aws:iam::111122223333:role/second-sweep', ['presurge']);
    const queues = [cloud().stack.queue('deadLetter'), cloud().stack.queue('undelivered')];
    for (const queue of queues) await queue.send('lost');
    const found = await doctor();
    for (const queue of queues) await queue.call('PurgeQueue');
    expect(found.code).toBe(3);
    expect(found.problems).toEqual(
      like(
        /^fault rules: The spot rule .* does not exist/,
        /^fault rules: The health rule is disabled. aws events enable-rule/,
        /^fault rules: The state rule .* does not target/,
        /^fault rules: The sweep rule .* does not target/,
        /^fault queues: The dead-letter queue holds 1 message.*replay --all --stack presurge/,
        /^fault queues: EventBridge could not deliver 1 event/,
        /^fault functions: The intake .* is disabled. aws lambda update-event-source-mapping/,
        /^fault functions: The step function is throttled/,
        /^fault functions: The step function's mapping .* does not exist/,
        /^fault functions: The sweep function .* does not exist/,
        /^fault access-entries: The intake .* aws eks create-access-entry/,
        /^fault access-entries: The step .* aws eks update-access-entry/,
        /^warning access-entries: A second presurge stack .*second-sweep/,
      ),
    );
  });

  it("finds an adopted hook that does not exist and one that nobody serves, but not EKS's own", async () => {
    const { scaling } = cloud().aws;
    const { hooks } = scaling.group('old');
    scaling.group('old', { hooks: [] });
    scaling.group('tagged', { tags: { 'kubernetes.io/cluster/demo': 'owned' } });
    for (const hook of ['Terminate-LC-Hook', 'forgotten']) scaling.addHook('tagged', hook);
    scaling.addHook('of-another-cluster', 'theirs');
    const { problems } = await doctor();
    scaling.group('old', { hooks });
    scaling.groups.delete('tagged');
    expect(problems).toEqual(
      like(/^fault hooks: The hook drain is not on the group old/, /^warning hooks: .*forgotten on tagged/),
    );
  });

  it('finds functions that cannot queue a step', async () => {
    const allow = cloud().aws.deny('sqs:SendMessage');
    expect(await doctor().finally(allow)).toMatchObject({ code: 3, problems: like(/^fault reach: .*cannot queue/) });
  });

  it('does not pass what it could not tell', async () => {
    const allow = cloud().aws.deny('events');
    const found = await doctor().finally(allow);
    expect(found).toMatchObject({ code: 3, problems: like(/^unknown rules: .*events:DescribeRule.*IAM policy/) });
    expect(await doctor(['--stack', 'typo'])).toMatchObject({ code: 3, problems: like(/^unknown stack: .*not exist/) });
  });

  it('checks AWS when the cluster is out of reach, for the command and for the functions', async () => {
    const { aws, lab, stack } = cloud();
    aws.attach({ url: 'https://127.0.0.1:1', caPem: lab.caPem });
    await stack.setEnv({});
    const found = await doctor(undefined, { KUBECONFIG: '/nonexistent' });
    aws.attach(lab);
    await stack.setEnv({});
    expect(found).toEqual({
      code: 3,
      problems: like(/^fault reach: .*Cannot reach the cluster/, /^unknown cluster: .*no kubeconfig/),
      skipped: ['roles', 'admission', 'policy', 'sweep', 'drainers', 'workflows'],
    });
  });

  it("does not judge another cluster in the stack's name", async () => {
    const { problems } = await doctor(['--cluster', 'prod']);
    expect(problems).toEqual(like(/^fault cluster: .*demo, not to prod/));
  });

  it('names each broken link in the cluster, with its fix', async () => {
    const { lab } = cloud();
    const stage = await Stage.set(lab);
    const { scene, a, b } = stage;
    const labelled = (name: string) => ({ 'app.kubernetes.io/name': name });
    const containers = [{ name: 'c', image: 'c', env: [{ name: 'INTERRUPTION_QUEUE', value: 'q' }] }];
    await Promise.all([
      scene.pod('bare', { on: a }),
      scene.pod('nth', { on: b, labels: labelled('aws-node-termination-handler') }),
      scene.pod('karpenter', { on: b, labels: labelled('karpenter'), podSpec: { containers } }),
    ]);
    await lab.api.patch(pathOf('ConfigMap', HOME, 'presurge-state'), { data: { sweptAt: `${Date.now() - 600_000}` } });
    await stage.drain();
    await setPolicy(lab, 'version: 1\nmode: enforse');
    await lab.kubectl(['delete', 'clusterrolebinding/presurge', 'validatingadmissionpolicy/presurge-scales']);
    const matchResources = { objectSelector: { matchLabels: { never: 'true' } } };
    await lab.api.patch(`${ADMISSION}/validatingadmissionpolicybindings/presurge-nodes`, { spec: { matchResources } });
    await until(async () => (await lab.apiAs('presurge').request('GET', pathOf('Node'))).status === 403, 'the 403');
    const { code, problems } = await doctor();
    await installOn(lab);
    expect(code).toBe(3);
    expect(problems).toEqual(
      like(
        /^fault reach: The functions may not get nodes.* presurge install/,
        /^fault roles: Missing: ClusterRoleBinding presurge/,
        /^fault admission: Missing: ValidatingAdmissionPolicy presurge-scales/,
        /^fault admission: Edited.*ValidatingAdmissionPolicyBinding presurge-nodes/,
        /^fault policy: .*line 2/s,
        /^fault sweep: The last sweep was 10m/,
        /^warning drainers: Node Termination Handler/,
        /^warning drainers: Karpenter/,
        new RegExp(`^fault workflows: Stuck: ${idOf(a)}`),
      ),
    );
  });
});
