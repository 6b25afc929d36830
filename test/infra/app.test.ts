import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { CONTEXT_KEYS } from '../../infra/context.js';
import { ENV, OUTPUT } from '../../shared/contract/stack.js';
import { ALL_CONTEXT, scratch, stacksIn, synthesized } from './stacks.js';

vi.setConfig({ testTimeout: 180_000 });
const ROOT = join(import.meta.dirname, '../..');
const folder = scratch();
afterAll(folder.remove);
const stacks = stacksIn(folder.path);

describe('the context', () => {
  it('reaches the props, with no lookups', () => {
    const stack = stacks.fromContext(ALL_CONTEXT);
    const template = synthesized(stack);
    expect(stack.node.root.synth().manifest.missing).toBeUndefined();
    expect(template.one('Lambda::Function', 'sweep')).toMatchObject({
      VpcConfig: { SubnetIds: ALL_CONTEXT.subnets.split(','), SecurityGroupIds: [ALL_CONTEXT.securityGroups] },
      Environment: {
        Variables: {
          [ENV.groups]: '["web-asg","batch-asg","demo-workers-asg"]',
          [ENV.hooks]: '["presurge-terminate-demo","presurge-launch-demo","demo-drain-hook"]',
          [ENV.topic]: ALL_CONTEXT.topic,
          [ENV.webhookSecret]: ALL_CONTEXT.webhookSecret,
        },
      },
    });
    expect(template.all('Logs::LogGroup')).toMatchObject([
      { KmsKeyId: ALL_CONTEXT.key, RetentionInDays: 7, DeletionPolicy: 'Delete' },
    ]);
    expect(template.one('CloudWatch::Alarm', 'SilentSweep').AlarmActions).toEqual([ALL_CONTEXT.alarmTopic]);
  });

  it('may hold JSON arrays and booleans, and keys of other tools', () => {
    const context = {
      cluster: 'my_cluster',
      signals: ['Spot', 'health'],
      dashboard: false,
      alarms: 'False',
      team: 'x',
    };
    const stack = stacks.fromContext(context);
    const template = synthesized(stack);
    expect(stack.stackName).toBe('presurge-my-cluster');
    expect(JSON.parse(template.outputs[0].Value)).toMatchObject({ cluster: 'my_cluster', signals: ['spot', 'health'] });
    expect(['CloudWatch::Alarm', 'CloudWatch::Dashboard'].flatMap(template.all)).toEqual([]);
  });

  it.each([
    [{ cluster: '' }, /Add -c cluster=NAME/],
    [{ cluster: 'a/b' }, /"a\/b" is not an EKS cluster name/],
    [{ singals: 'spot' }, /"singals"\. Did you mean "signals"/],
    [{ stackName: 'a b' }, /"a b" is not valid for -c stackName/],
    [{ hooks: 'drain' }, /"drain" is not valid for -c hooks.*GROUP:HOOK/],
    [{ dashboard: 'no' }, /"no" is not valid.*true or false/],
    [{ logRetention: '10' }, /"10" is not valid.*7, 14, 30/],
    [{ subnets: 'subnet-01' }, /-c vpc is missing/],
    [{ vpc: 'vpc-01' }, /-c subnets is missing/],
    [{ topic: 'alerts' }, /"alerts" is not valid for -c topic/],
    [{ webhookSecret: 'https://chat.example/hook' }, /^The value is not valid for -c webhookSecret/],
  ])('refuses %j', (context, message) => {
    expect(() => stacks.fromContext({ cluster: 'demo', ...context })).toThrow(message);
  });

  it('is documented key by key', () => {
    const page = readFileSync(join(ROOT, 'docs/deploying.md'), 'utf8');
    expect(CONTEXT_KEYS.filter((key) => !page.includes(`\`${key}=`))).toEqual([]);
  });
});

describe('cdk synth', () => {
  it('works with no credentials, and asks AWS nothing', async () => {
    const requests = [];
    const aws = createServer((request, response) => {
      requests.push(request.url);
      response.writeHead(403).end();
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void aws.close());
    await once(aws, 'listening');
    const env = {
      PATH: process.env.PATH,
      HOME: folder.path,
      AWS_REGION: 'eu-west-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ENDPOINT_URL: `http://127.0.0.1:${aws.address().port}`,
      CDK_DISABLE_CLI_TELEMETRY: 'true',
      CDK_DISABLE_VERSION_CHECK: 'true',
    };
    const args = ['synth', '-c', 'cluster=demo', '--json', '--strict', '--output', join(folder.path, 'cli')];
    const { stdout } = await promisify(execFile)(join(ROOT, 'node_modules/.bin/cdk'), args, { cwd: ROOT, env });
    expect(Object.values(JSON.parse(stdout).Outputs)).toMatchObject([{ Description: OUTPUT.description }]);
    expect(requests).toEqual([]);
  });
});
