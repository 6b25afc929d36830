import { setTimeout as sleep } from 'node:timers/promises';
import type { UpdateInfo } from '../shared/aws/nodegroups.js';
import { messageOf } from '../shared/contract/errors.js';
import { sceneOf } from '../shared/engine/intake.js';
import { changeMembers, sweepUpgrades } from '../shared/engine/upgrades.js';
import type { NodegroupUpdate } from '../shared/notices/signal.js';
import { LIVE_RECORDS } from '../shared/store/layout.js';
import type { Workflow } from '../shared/workflows/record.js';
import { isOpen } from '../shared/workflows/state.js';
import { withoutUpgrade } from '../shared/workflows/upkeep.js';
import type { Session } from './connection.js';
import { Driver } from './driver.js';
import { EXIT } from './exit.js';
import { conclude, follow } from './follow.js';
import { acknowledgeInterruption } from './interrupt.js';
import { note } from './views/output.js';

const POLL_MS = 2_000;

/** Follows a node group update until EKS has ended it and every guard is gone. */
export async function followUpdateToEnd(
  session: Session,
  driver: Driver,
  update: Omit<NodegroupUpdate, 'kind' | 'at'>,
  started: Workflow[],
): Promise<number> {
  const { nodegroup, updateId } = update;
  const polling = new AbortController();
  let result: { info: UpdateInfo; at: number } | undefined;
  const polled = pollToEnd(driver, update, polling.signal).then((info) => {
    result = info && { info, at: Date.now() };
  });
  const followed = await follow(session, driver, started, {
    select: ({ request }) => request.notices.some(({ upgrade }) => upgrade?.updateId === updateId),
    // The pause lets the watch bring the records that the end of the update reopened.
    isOver: (workflows) => result !== undefined && Date.now() > result.at + 500 && !workflows.some(isOpen),
  }).finally(() => polling.abort());
  await polled;
  // With nothing to follow the update, guards would hold EKS up until it failed the update.
  const signals: readonly string[] = session.deployment?.signals ?? session.controls.signals?.split(',') ?? [];
  if (followed.isInterrupted && !(followed.isRemote && signals.includes('upgrade'))) {
    note('Taking the guards away, since nothing would serve them. EKS carries on unprotected.');
    followed.workflows = await withdrawUpgrade(session, followed.workflows, 'the command was interrupted');
  }
  const { status = 'InProgress', errors = [] } = result?.info ?? {};
  const code = conclude(session, followed, { update: { nodegroup, id: updateId, status, errors } });
  note(`The update of ${nodegroup} is ${status}.`);
  for (const error of errors) note(`  ${error.code}: ${error.message} ${error.resourceIds.join(' ')}`);
  return code === EXIT.interrupted ? code : status === 'Successful' ? EXIT.done : EXIT.stuck;
}

/** Undoes all that was done for an upgrade, and resolves when it is undone. */
export async function withdrawUpgrade(session: Session, workflows: Workflow[], why: string): Promise<Workflow[]> {
  acknowledgeInterruption();
  const driver = await Driver.start(session);
  const scene = await sceneOf(driver.engine)();
  const withdrawn = await changeMembers(driver.engine, scene, workflows, (each, _, now) =>
    withoutUpgrade(each, why, now),
  );
  return (await follow(session, driver, withdrawn)).workflows;
}

async function pollToEnd(
  { engine }: Driver,
  { cluster, nodegroup, updateId }: Omit<NodegroupUpdate, 'kind' | 'at'>,
  signal: AbortSignal,
): Promise<UpdateInfo | undefined> {
  const nodegroups = await engine.cloud.nodegroups(cluster);
  do {
    try {
      const info = await nodegroups.update(nodegroup, updateId);
      const { workflows } = await engine.records.list(LIVE_RECORDS);
      await sweepUpgrades(engine, cluster, await sceneOf(engine)(), workflows);
      if (info.status !== 'InProgress') return info;
    } catch (error) {
      engine.telemetry.log('warn', messageOf(error));
    }
  } while (await sleep(POLL_MS, true, { signal }).catch(() => false));
  return undefined;
}
