/** A managed node group update, by EKS alone and with presurge. Minutes of AWS's time are seconds here. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LabNodegroup, NodegroupOptions } from '../lab/actors/nodegroup.js';
import type { Cloud } from '../lab/aws/cloud.js';
import { nodegroupUpdate } from '../lab/aws/events.js';
import { byCommandLine } from './drains.js';
import type { Ending } from './trial.js';

export const SWEEP_MS = 2_000;

/** The first boot is all the time that presurge has to set guards. A node's limit allows a few pod starts. */
export function shortenedTimes(startMs: number): NodegroupOptions {
  return { bootMs: 6_000, pauseMs: 500, retryMs: 500, limitMs: 10_000 + 4 * startMs };
}

export function byEksAlone(group: LabNodegroup): Promise<Ending> {
  group.update();
  return endingOf(group);
}

export async function withTheStack({ stack }: Cloud, group: LabNodegroup): Promise<Ending> {
  await stack.send(nodegroupUpdate(group.name, group.update().id));
  const ending = endingOf(group);
  // The last sweep comes after the update's end, and withdraws what is left of it.
  for (let isOver = false; !isOver; await stack.sweep()) {
    isOver = await Promise.race([ending.then(() => true), sleep(SWEEP_MS, false)]);
  }
  return ending;
}

export async function withTheCommandLine({ lab, aws }: Cloud, group: LabNodegroup): Promise<Ending> {
  const command = byCommandLine(lab, ['upgrade', group.name, '--cluster', aws.eks.cluster.name], aws.env);
  const update = endingOf(group);
  update.catch(() => {});
  const ending = await command;
  return ending.failure ? ending : { ...ending, ...(await update) };
}

async function endingOf(group: LabNodegroup): Promise<Ending> {
  const { failedOn } = await group.finished();
  return { doneAt: Date.now(), failure: failedOn && `PodEvictionFailure on ${failedOn}` };
}
