import { InputError } from '../../shared/contract/errors.js';
import { inspect } from '../../shared/engine/inspect.js';
import { type Scene, sceneOf } from '../../shared/engine/intake.js';
import { announceUpgrade, followUpdate, nodesOf, upgradeOf } from '../../shared/engine/upgrades.js';
import { audit } from '../../shared/inspection/audit.js';
import { MINUTE } from '../../shared/objects/durations.js';
import type { Node } from '../../shared/objects/types.js';
import { isObserved } from '../../shared/policy/scope.js';
import { plural } from '../../shared/reasons/verdict.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { isOpen } from '../../shared/workflows/state.js';
import { openSession, type Session } from '../connection.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { follow } from '../follow.js';
import { followUpdateToEnd, withdrawUpgrade } from '../updates.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { auditReportOf, renderAudit } from '../views/audit.js';
import { note, print } from '../views/output.js';

interface Options extends CommonOptions, StackOptions {
  kubernetesVersion?: string;
  releaseVersion?: string;
  launchTemplateVersion?: string;
  skipAudit?: boolean;
}

/** If this process dies before the update starts, the guards go after this long. */
const PENDING_MS = 5 * MINUTE;

export async function run([nodegroup = '']: string[], options: Options): Promise<number> {
  const session = await openSession(options);
  const cluster = session.deployment?.cluster ?? options.cluster ?? session.controls.cluster;
  if (!cluster) throw new InputError("Give the cluster's EKS name with --cluster, or its stack with --stack.");
  const first = await Driver.start(session);
  const nodegroups = await first.engine.cloud.nodegroups(cluster);
  const [running, generations, scene] = await Promise.all([
    nodegroups.activeUpdate(nodegroup),
    nodegroups.outdated(),
    sceneOf(first.engine)(),
  ]);
  const { old = [], current = [] } = generations.find((each) => each.nodegroup === nodegroup) ?? {};
  const nodes = nodesOf(scene, [...old, ...current]);
  if (nodes.length === 0 && old.length + current.length > 0) {
    throw new InputError(
      `None of the instances of ${nodegroup} is a node of the kubeconfig's cluster. Pass the right --context.`,
    );
  }
  if (running) note(`Joining the update of ${nodegroup} that is under way.`);
  const at = session.kube.now();
  const updateId = running ?? (await start(session, first, { cluster, nodegroup, scene, nodes }, options));
  if (typeof updateId === 'number') return updateId;
  const driver = await Driver.start(session);
  const update = { kind: 'nodegroup-update', cluster, nodegroup, updateId, at: running ? 0 : at } as const;
  const taken = await followUpdate(driver.engine, await sceneOf(driver.engine)(), update);
  return followUpdateToEnd(session, driver, update, 'workflows' in taken ? taken.workflows : []);
}

/** Returns the update's id, or the exit code if it was not started. */
async function start(
  session: Session,
  driver: Driver,
  group: { cluster: string; nodegroup: string; scene: Scene; nodes: Node[] },
  options: Options,
): Promise<string | number> {
  const { cluster, nodegroup, scene, nodes } = group;
  const { engine } = driver;
  if (scene.controls.policyError) throw new InputError(scene.controls.policyError);
  const observed = nodes.find((node) => isObserved(node, scene.controls.policy));
  if (observed) {
    throw new InputError(
      `${observed.metadata.name} is in observe mode, so the update would run with no guards. ` +
        'Set the policy to enforce, or start the update in EKS for presurge to observe.',
    );
  }
  if (!options.skipAudit && !(await passesAudit(session, nodes))) return EXIT.stuck;
  const nodegroups = await engine.cloud.nodegroups(cluster);
  const info = await nodegroups.describe(nodegroup);
  if (info.strategy === 'MINIMAL')
    note(`warning: ${nodegroup} has the strategy MINIMAL, which adds no nodes. Replacements need room elsewhere.`);
  note(`Setting guards on ${plural(nodes.length, 'node')}.`);
  const upgrade = upgradeOf(scene, nodegroup, info);
  const pending = await announceUpgrade(engine, scene, nodes, upgrade, PENDING_MS);
  try {
    const { isInterrupted } = await follow(session, driver, pending, {
      isOver: (workflows) => workflows.every(isGuarded),
    });
    if (isInterrupted)
      return await withdrawUpgrade(session, pending, 'the update was not started').then(() => EXIT.interrupted);
    const { kubernetesVersion: version, releaseVersion, launchTemplateVersion } = options;
    return await nodegroups.start(nodegroup, {
      version,
      releaseVersion,
      launchTemplateVersion,
    });
  } catch (error) {
    await withdrawUpgrade(session, pending, 'the update was not started');
    throw error;
  }
}

async function passesAudit({ kube, options }: Session, nodes: Node[]): Promise<boolean> {
  const report = auditReportOf(audit(await inspect(kube), nodes), { nodes: nodes.length });
  if (report.passed) {
    note(`The audit found no blocker, and ${plural(report.warnings, 'warning')}. \`presurge audit\` has the details.`);
    return true;
  }
  print(options, { audit: report }, (width) => renderAudit(report, width, 'blocker'));
  note('Nothing was changed. Clear the blockers, or add --skip-audit to start all the same.');
  return false;
}

function isGuarded(workflow: Workflow): boolean {
  const { request, status } = workflow;
  return !isOpen(workflow) || (request.revision === status.revision && status.verdict.code !== 'planning');
}
