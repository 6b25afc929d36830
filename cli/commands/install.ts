import { stringify } from 'yaml';
import { InputError } from '../../shared/contract/errors.js';
import { EDIT_POLICY, HOME_NAMESPACE, POLICY_NAME } from '../../shared/contract/names.js';
import { surveyLeftovers } from '../../shared/engine/cleanup.js';
import { install, readInstalled, uninstall } from '../../shared/engine/installation.js';
import { type Manifest, manifest } from '../../shared/install/manifest.js';
import { manifests } from '../../shared/install/manifests.js';
import type { Kube } from '../../shared/kube/client.js';
import { type Leftover, subjectOf } from '../../shared/leftovers/leftover.js';
import { controlsOf, isSweepFresh, loadControls } from '../../shared/store/controls.js';
import { type Connection, connect } from '../connection.js';
import { EXIT } from '../exit.js';
import type { CommonOptions } from '../usage/command.js';
import { renderChanges } from '../views/installation.js';
import { leftoverSummaryOf, renderLeftovers } from '../views/leftovers.js';
import { note, print } from '../views/output.js';
import { wrapped } from '../views/text.js';

interface Options extends CommonOptions {
  observe?: boolean;
  print?: boolean;
  remove?: boolean;
}

export async function run(_: string[], options: Options): Promise<number> {
  const items = manifests({ mode: options.observe ? 'observe' : 'enforce' });
  if (options.remove) return remove(connect(options), items, options);
  if (options.print) print(options, { apiVersion: 'v1', kind: 'List', items }, () => items.map(documentOf));
  else await apply(connect(options), items, options);
  return EXIT.done;
}

/** Kubernetes reads YAML 1.1, where more words need quotes than in 1.2. */
function documentOf(item: Manifest): string {
  return `---\n${stringify(item, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false }).trimEnd()}`;
}

async function apply({ kube }: Connection, items: Manifest[], options: Options): Promise<void> {
  if (options.observe) await refuseEnforcingPolicy(kube);
  const objects = await install(kube, items, note);
  const { policy, policyError } = await loadControls(kube);
  if (policyError) note(`warning: ${policyError}`);
  const mode =
    policy.mode === 'observe'
      ? `observe mode. To let presurge act, set "mode: enforce" with \`${EDIT_POLICY}\``
      : 'enforce mode';
  print(options, { mode: policy.mode, objects }, (width) => [
    ...wrapped(`Installed, in ${mode}.`, '', width),
    '',
    ...renderChanges(objects),
    '',
    'Next: presurge doctor --stack NAME',
  ]);
}

/** Going ahead would give the functions their rights while the user believes that they only observe. */
async function refuseEnforcingPolicy(kube: Kube): Promise<void> {
  const stored = await readInstalled(kube, manifest('ConfigMap', { name: POLICY_NAME, namespace: HOME_NAMESPACE }));
  if (!stored || controlsOf(stored, undefined).policy.mode === 'observe') return;
  throw new InputError(
    'The cluster has a policy that is not in observe mode, and install never overwrites a policy. ' +
      `Nothing was changed. Set "mode: observe" with \`${EDIT_POLICY}\`, or leave out --observe.`,
  );
}

async function remove(connection: Connection, items: Manifest[], options: Options): Promise<number> {
  const { kube } = connection;
  const leftovers = [...(await surveyLeftovers(connection)), ...(await lodgersOf(kube))];
  if (leftovers.length > 0) {
    print(options, { objects: [], leftovers: leftovers.map(leftoverSummaryOf) }, (width) => [
      ...wrapped(
        'Nothing was removed. Settle these first; `presurge cleanup` takes those marked "to undo".',
        '',
        width,
      ),
      ...renderLeftovers(leftovers, width),
    ]);
    return EXIT.stuck;
  }
  if (isSweepFresh(await loadControls(kube), kube.now()))
    note('warning: A stack still sweeps this cluster, and will fail from now on. Remove it with `npx cdk destroy`.');
  const objects = await uninstall(kube, items);
  const summary = objects.some(({ outcome }) => outcome === 'removed') ? 'Removed.' : 'presurge is not installed.';
  print(options, { objects, leftovers: [] }, () => [summary, '', ...renderChanges(objects)]);
  return EXIT.done;
}

/** presurge runs no pod, so any pod in its namespace is someone else's. */
async function lodgersOf(kube: Kube): Promise<Leftover[]> {
  const { items } = await kube.list('Pod', { namespace: HOME_NAMESPACE });
  const message = "It is not presurge's, and would be deleted with the namespace. Move it elsewhere.";
  return items.map(({ metadata }) => ({ type: 'pod', state: 'manual', subject: subjectOf('Pod', metadata), message }));
}
