/** A fresh cluster to try the commands on, with something for each to find. */
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { aligned } from '../../cli/views/text.js';
import type { Site } from '../bench/site.js';
import type { Cloud } from '../lab/aws/cloud.js';
import { spotWarning } from '../lab/aws/events.js';
import type { LabNode } from '../lab/lab.js';
import { BIN } from '../product/cli.js';
import { indented, paint, say, sayHeading } from './screen.js';
import { addNodes, NAMESPACE, openShop } from './shop.js';

/** No sweep runs here, so the command line does its own work unless it is given `--stack`. */
export async function openPlayground(cloud: Cloud, site: Site): Promise<void> {
  const { lab, stack } = cloud;
  await site.clear();
  const nodes = await addNodes(site, 3, [17, 42, 88, 105]);
  const [busy, blocked, spot, underused] = nodes as [LabNode, LabNode, LabNode, LabNode];
  await openShop(site, [busy, blocked, spot]);
  await site.add(
    [
      { name: 'ledger', replicas: 1, cpu: '900m', on: blocked, strategy: 'Recreate', budget: { minAvailable: 1 } },
      { name: 'search', replicas: 2, cpu: '400m', on: [busy, spot] },
      { name: 'images', replicas: 1, cpu: '400m', on: spot },
      { name: 'mailer', replicas: 1, on: underused },
    ],
    nodes,
  );
  const [environment, warning] = [join(lab.folder, 'env.sh'), join(lab.folder, 'spot-warning.mjs')];
  await writeFile(environment, shellEnvironment(cloud), { mode: 0o600 });
  await writeFile(warning, warningProgram(spot));
  // In the project's own folder, npx would build it again before every command.
  await mkdir(join(lab.folder, 'bin'));
  await symlink(BIN, join(lab.folder, 'bin/presurge'));
  const finished = stack.logs.find(({ workload, stage }) => !workload && stage === 'done')?.workflow;

  const commands = [
    [`kubectl get pods -n ${NAMESPACE} -o wide`, 'what runs where'],
    [`presurge report ${finished}`, 'the receipt for the drain above'],
    ['presurge audit', 'ledger blocks: it must not run twice'],
    ['presurge nodes', `${underused.name} is underused`],
    [`presurge plan ${busy.name}`, 'the forecast'],
    [`presurge drain ${busy.name}`, 'the drain, in your terminal'],
    [`presurge abort ${busy.name}`, 'takes the node back'],
    [`presurge drain ${blocked.name} --timeout=20s`, 'gets stuck on ledger'],
    ['presurge status', 'says why'],
    [`spot_warning | presurge emit - --stack ${stack.name}`, `${spot.name}, through SQS and Lambda`],
  ];
  sayHeading('The lab stays up, with a fresh shop, until you press Ctrl-C.');
  say(
    ...indented(
      aligned([
        ['kubeconfig', lab.kubeconfig()],
        ['kubectl', join(lab.bin, 'kubectl')],
      ]),
    ),
  );
  sayHeading('In another terminal:');
  say(
    `  . ${quoted(environment)}  ${paint.dim('# sets KUBECONFIG, puts kubectl and presurge on PATH, points AWS at loopback')}`,
  );
  say(...indented(aligned(commands.map(([command = '', why]) => [command, paint.dim(`# ${why}`)]))));
}

function shellEnvironment({ lab, aws }: Cloud): string {
  const variables = Object.entries({ ...aws.env, KUBECONFIG: lab.kubeconfig() });
  return [
    `for name in $(env | grep -o '^AWS_[A-Z0-9_]*'); do unset "$name"; done`,
    ...variables.map(([name, value]) => `export ${name}=${quoted(value)}`),
    `export PATH=${quoted(join(lab.folder, 'bin'))}:${quoted(lab.bin)}:"$PATH"`,
    `spot_warning() { node ${quoted(join(lab.folder, 'spot-warning.mjs'))}; }`,
    '',
  ].join('\n');
}

/** A saved warning would be past its deadline in two minutes. */
function warningProgram({ instanceId }: LabNode): string {
  return `console.log(JSON.stringify({ ...${JSON.stringify(spotWarning(instanceId))}, id: crypto.randomUUID(), time: new Date() }));\n`;
}

function quoted(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
