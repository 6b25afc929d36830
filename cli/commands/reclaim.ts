import { InputError } from '../../shared/contract/errors.js';
import { inspect } from '../../shared/engine/inspect.js';
import { releaseFailed, startReclaim } from '../../shared/engine/reclaim.js';
import { Mirror } from '../../shared/kube/mirror.js';
import { formatDuration } from '../../shared/objects/durations.js';
import type { Node } from '../../shared/objects/types.js';
import { plural } from '../../shared/reasons/verdict.js';
import { chooseNodes } from '../../shared/reclaim/choice.js';
import { released } from '../../shared/reclaim/notices.js';
import { isSweepFresh } from '../../shared/store/controls.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { connect, openSession, type Session, signature } from '../connection.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { conclude, follow } from '../follow.js';
import { inspectNodes } from '../inspection.js';
import { interruption } from '../interrupt.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { nodeRowOf, renderSelection } from '../views/nodes.js';
import { confirm, note, print } from '../views/output.js';

interface Options extends CommonOptions, StackOptions {
  selector?: string;
  yes?: boolean;
  dryRun?: boolean;
  wait?: boolean;
  reason?: string;
}

export async function run(_: string[], options: Options): Promise<number> {
  const connection = connect(options);
  const { kube } = connection;
  const { picture, nodes } = await inspectNodes(kube, options);
  if (picture.policyError) throw new InputError(picture.policyError);
  const { chosen, kept } = chooseNodes(picture, nodes);
  const listing = { chosen: chosen.map(nodeRowOf), kept: kept.map(nodeRowOf) };
  const isOnlyListed = options.dryRun || chosen.length === 0;
  if (isOnlyListed || options.output === 'text') print(options, listing, (width) => renderSelection(listing, width));
  if (isOnlyListed) return EXIT.done;
  const [session, by] = await Promise.all([openSession(options, connection), signature(kube, options.reason)]);
  if (!(await confirm(`Drain ${plural(chosen.length, 'node')}?`, options))) return EXIT.done;
  // The question may have stood for long.
  const listed = chosen.map(({ node }) => node);
  const taken = options.yes ? listed : await stillReclaimable(session, listed);
  const driver = await Driver.start(session);
  const followed = await follow(session, driver, await startReclaim(driver.engine, taken, by));
  const code = conclude(session, followed, listing);
  if (followed.isInterrupted) return code;
  await release(session, followed.workflows);
  const drained = followed.workflows.filter(({ status }) => status.verdict.code === 'drained');
  if (drained.length === 0) return code;
  if (options.wait) return Math.max(code, await awaitRemoval(session, drained));
  advise(session, drained);
  return code;
}

async function stillReclaimable({ kube }: Session, listed: Node[]): Promise<Node[]> {
  const picture = await inspect(kube);
  const present = listed.flatMap(({ metadata }) => picture.inventory.find('Node', metadata.uid) ?? []);
  const taken = chooseNodes(picture, present).chosen.map(({ node }) => node);
  if (taken.length < listed.length)
    throw new InputError('The cluster has changed since the list was made. Run it again.');
  return taken;
}

/** Uncordons the nodes whose reclaim has failed, as a sweep would. */
async function release(session: Session, workflows: Workflow[]): Promise<void> {
  const { policy } = session.controls;
  if (workflows.every((workflow) => released(workflow, policy, session.kube.now()) === workflow)) return;
  const driver = await Driver.start(session);
  await follow(session, driver, await releaseFailed(driver.engine, workflows, policy));
}

async function awaitRemoval(session: Session, drained: Workflow[]): Promise<number> {
  const { kube, controls } = session;
  const { removalTimeout } = controls.policy.reclaim;
  note(`Waiting up to ${formatDuration(removalTimeout)} for the autoscaler.`);
  const interrupted = interruption();
  const mirror = new Mirror(kube, { watch: true });
  const staying = (): Workflow[] => drained.filter(({ node }) => mirror.inventory.find('Node', node.uid));
  try {
    await mirror.load(drained.map(({ node }) => ({ kind: 'Node', name: node.name })));
    // The cluster's clock is known only to the second.
    await mirror.until(() => staying().length === 0, Math.min(removalTimeout + 1000, 2 ** 31 - 1), interrupted);
    if (mirror.failure) throw mirror.failure;
  } finally {
    mirror.close();
  }
  if (interrupted.aborted) {
    advise(session, staying());
    return EXIT.interrupted;
  }
  await release(session, staying());
  for (const { node } of staying()) note(`Nobody removed ${node.name}, so it is back in service.`);
  if (staying().length > 0) return EXIT.stuck;
  note(`The autoscaler removed ${plural(drained.length, 'node')}.`);
  return EXIT.done;
}

function advise({ controls, kube, deployment }: Session, drained: Workflow[]): void {
  const limit = formatDuration(controls.policy.reclaim.removalTimeout);
  if (deployment || isSweepFresh(controls, kube.now())) {
    note(`The sweep uncordons any node that the autoscaler has not removed in ${limit}.`);
    return;
  }
  note('No stack sweeps this cluster, so a node that nobody removes stays cordoned.');
  note(`  To uncordon after ${limit}:  presurge watch`);
  for (const { id } of drained) note(`  To uncordon now:  presurge abort ${id}`);
}
