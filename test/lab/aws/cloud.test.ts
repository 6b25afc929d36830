import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { eksAccess } from '../../../shared/aws/cluster-access.js';
import { Api } from '../api.js';
import { startCloud } from './cloud.js';

const PROBE = fileURLToPath(new URL('probe.cjs', import.meta.url));
let cloud;

beforeAll(async () => {
  cloud = await startCloud({ bundles: { intake: PROBE, step: PROBE, sweep: PROBE } });
});
afterAll(() => cloud?.stop());

async function whoAmI(env) {
  for (const [name, value] of Object.entries<string>(env)) if (name.startsWith('AWS_')) vi.stubEnv(name, value);
  const { server, ca, token } = await eksAccess('demo').resolve();
  const api = new Api(server, ca, token);
  return api.request('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', {}).finally(() => api.close());
}

it("signs a function's credentials in to the real API server as presurge", async () => {
  const { body } = await whoAmI((await cloud.stack.sweep()).env);
  expect(body.status.userInfo).toMatchObject({ username: 'presurge', groups: ['presurge', 'system:authenticated'] });
  expect(cloud.aws.callsTo('eks')).toMatchObject([{ caller: 'sweep' }]);
  expect(cloud.stack.deniedCalls()).toEqual([]);
});

it('refuses a token signed with the wrong secret', async () => {
  expect((await whoAmI({ ...cloud.aws.env, AWS_SECRET_ACCESS_KEY: 'wrong' })).status).toBe(401);
});
