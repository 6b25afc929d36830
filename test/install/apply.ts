import { HOME_NAMESPACE, POLICY_NAME } from '../../shared/contract/names.js';
import { manifestPath } from '../../shared/install/manifest.js';
import { manifests } from '../../shared/install/manifests.js';
import type { Lab } from '../lab/lab.js';
import { pathOf } from '../lab/paths.js';
import { until } from '../lab/until.js';

/** Applies presurge's manifests, and resolves once the user `presurge` has its rights and their limits. */
export async function installOn(lab: Lab, { mode = 'enforce' }: { mode?: 'enforce' | 'observe' } = {}): Promise<void> {
  for (const manifest of manifests({ mode })) {
    await lab.api.patch(manifestPath(manifest), manifest, { type: 'apply', force: true });
  }
  const api = lab.apiAs('presurge');
  const policy = pathOf('ConfigMap', HOME_NAMESPACE, POLICY_NAME);
  await until(async () => {
    const reply = await api.request('DELETE', `${policy}?dryRun=All`);
    return reply.body.message?.includes('ValidatingAdmissionPolicy');
  }, 'the admission policies to be in force');
  await until(async () => (await api.request('GET', `${pathOf('Node')}?limit=1`)).status === 200, 'the cluster role');
}
