import { chmodSync, readFileSync } from 'node:fs';
import { createServer as createWebServer } from 'node:http';
import { createServer } from 'node:net';
import { delimiter } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { spotWarning } from '../lab/aws/events.js';
import { type Lab, startLab } from '../lab/lab.js';
import { pathOf } from '../lab/paths.js';
import { presurge, type Result } from '../product/cli.js';
import { Stage } from '../product/cluster.js';

// Nothing is installed here: the command line needs no set-up.
let lab: Lab;
let stage: Stage;
beforeAll(async () => {
  lab = await startLab();
  stage = await Stage.withWeb(lab);
});
afterAll(() => lab?.stop());

async function expectRefusal({ code, stdout, stderr }: Result, exitCode: number, message: RegExp) {
  expect({ code, stdout, stderr }).toEqual({ code: exitCode, stdout: '', stderr: expect.stringMatching(message) });
  expect(stderr).not.toMatch(/\n\s+at |Unexpected fault/);
  expect(await lab.api.find(pathOf('Namespace', undefined, 'presurge-system'))).toBeUndefined();
  expect((await stage.scene.get('Node', stage.a.name)).spec.unschedulable).toBeUndefined();
}

function kubeconfig(name: string, change: (config: any) => void): string {
  const config = parse(readFileSync(lab.kubeconfig(), 'utf8'));
  change(config);
  return stage.file(name, JSON.stringify(config));
}

async function closedPort(): Promise<number> {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as { port: number };
  await new Promise((resolve) => server.close(resolve));
  return port;
}

describe.concurrent('bad input gives one message with the cause and the fix, and changes nothing', () => {
  it.for<[string, () => string[], RegExp]>([
    ['an unknown node', () => ['drain', 'nowhere'], /"nowhere" not found.*kubectl get nodes/],
    ['one misspelt node of two', () => ['drain', stage.a.name, `${stage.b.name}x`], /Did you mean scene-\d+-b/],
    ['a path for a name', () => ['drain', '../namespaces/default'], /not found/],
    ['no node', () => ['drain'], /Name a node/],
    ['an empty selector', () => ['drain', '-l', ''], /every node/],
    ['a selector that matches nothing', () => ['drain', '-l', 'no=such'], /No node matches/],
    ['a broken selector', () => ['drain', '-l', 'a in (b'], /selector/],
    ['an unknown flag', () => ['drain', stage.a.name, '--forse'], /unknown option.*--force/s],
    ['a duration with no unit', () => ['drain', stage.a.name, '--timeout=15'], /give each number a unit/],
    ['a zero deadline', () => ['drain', stage.a.name, '--deadline=0s'], /longer than zero/],
    ['an endless deadline', () => ['drain', stage.a.name, '--deadline=99999999d'], /365d at most/],
    ['an unknown format', () => ['status', '-o', 'yaml'], /text, json/],
    ['an unknown command', () => ['drian'], /drain/],
    [
      'a misspelt policy key',
      () => ['drain', stage.a.name, stage.config({ mdoe: 'observe' })],
      /policy\.json.*line 1.*mode/is,
    ],
    ['an event that is not JSON', () => ['emit', stage.file('bad.json', 'i-123')], /bad\.json.*JSON/],
    ['a missing file', () => ['emit', '/no/such.json'], /Cannot read \/no\/such\.json/],
    ['an endless file', () => ['emit', '/dev/zero'], /larger than 8 MiB/],
    ['an unknown workflow', () => ['replay', 'wf-0123456789'], /no workflow.*status/],
    ['an unknown context', () => ['status', '--context', 'prod'], /"prod".*--context/],
    ['a missing kubeconfig', () => ['status', '--kubeconfig', '/no/such'], /no kubeconfig at \/no\/such/],
  ])('%s', async ([, args, message]) => {
    await expectRefusal(await presurge(lab, args()), 2, message);
  });

  it('a missing permission', async () => {
    await expectRefusal(
      await presurge(lab, ['drain', stage.a.name], { user: 'nobody' }),
      1,
      /may not .*patch nodes.*install --print/,
    );
  });

  it.for(['drain', 'emit'])('an unreachable cluster (%s)', async (command) => {
    const port = await closedPort();
    const file = kubeconfig(`${command}-down`, ({ clusters }) =>
      Object.assign(clusters[0].cluster, { server: `https://127.0.0.1:${port}` }),
    );
    const operand =
      command === 'drain' ? stage.a.name : stage.file('event.json', JSON.stringify(spotWarning(stage.a.instanceId)));
    await expectRefusal(
      await presurge(lab, [command, operand, '--kubeconfig', file]),
      1,
      /Cannot reach the cluster at https:\/\/127.*ECONNREFUSED/,
    );
  });

  it('a web server in place of the cluster', async ({ onTestFinished }) => {
    const server = createWebServer((_, response) => response.end('<html>Sign in</html>'));
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void server.close());
    const cluster = {
      server: `http://127.0.0.1:${(server.address() as { port: number }).port}`,
      'insecure-skip-tls-verify': true,
    };
    const file = kubeconfig('web', ({ clusters }) => Object.assign(clusters[0], { cluster }));
    await expectRefusal(await presurge(lab, ['status', '--kubeconfig', file]), 1, /no API server/);
  });

  it('a wrong token, which is not shown', async () => {
    const file = kubeconfig('wrong', ({ users }) => Object.assign(users[0], { user: { token: 'secret-token' } }));
    const result = await presurge(lab, ['drain', stage.a.name, '--kubeconfig', file]);
    await expectRefusal(result, 1, /refused the credentials/);
    expect(result.stderr).not.toContain('secret-token');
  });

  it('a broken kubeconfig, whose lines are not shown', async () => {
    const result = await presurge(lab, [
      'status',
      '--kubeconfig',
      stage.file('broken', 'users:\n- user: {token: secret-token\n  x: ['),
    ]);
    await expectRefusal(result, 2, /Cannot read the kubeconfig/);
    expect(result.stderr).not.toContain('secret-token');
  });
});

describe('the cluster is found as kubectl finds it', () => {
  it('in the first file of KUBECONFIG that names it', async () => {
    const other = kubeconfig('other', (config) => {
      config.clusters[0].cluster.server = 'https://127.0.0.1:1';
      config['current-context'] = 'elsewhere';
    });
    const env = { KUBECONFIG: ['/no/such', lab.kubeconfig(), other].join(delimiter) };
    expect(await presurge(lab, ['status', '-o', 'json'], { env })).toMatchObject({ code: 0 });
  });

  it('through an exec plugin, run once for a whole drain on a cluster with no set-up', async () => {
    const credential = {
      apiVersion: 'client.authentication.k8s.io/v1',
      kind: 'ExecCredential',
      status: { token: lab.token('operator') },
    };
    const runs = stage.file('runs', '');
    const command = stage.file('plugin', `#!/bin/sh\necho run >> '${runs}'\necho '${JSON.stringify(credential)}'\n`);
    chmodSync(command, 0o755);
    const file = kubeconfig('exec', ({ users }) =>
      Object.assign(users[0], { user: { exec: { apiVersion: credential.apiVersion, command } } }),
    );
    expect((await presurge(lab, ['drain', stage.a.name], { env: { KUBECONFIG: file } })).code).toBe(0);
    await stage.expectMoved('web');
    expect(readFileSync(runs, 'utf8')).toBe('run\n');
  });
});
