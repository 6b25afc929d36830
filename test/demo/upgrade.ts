/** A managed node group upgrade, with presurge and without. */
import { warmUp } from '../bench/drains.js';
import type { Site } from '../bench/site.js';
import { runTrial } from '../bench/trial.js';
import { byEksAlone, SWEEP_MS, shortenedTimes, withTheStack } from '../bench/upgrades.js';
import { type LabNodegroup, startNodegroup } from '../lab/actors/nodegroup.js';
import type { Cloud } from '../lab/aws/cloud.js';
import type { LogLine } from '../lab/aws/lambda.js';
import { compare } from './comparison.js';
import { paint, say, sayHeading } from './screen.js';
import { describeShop, openShop } from './shop.js';
import { showingSteps } from './steps.js';

export async function upgradeDemo(cloud: Cloud, site: Site, startSeconds: number): Promise<boolean> {
  const times = shortenedTimes(startSeconds * 1000);
  const setUp = async (name: string): Promise<LabNodegroup> => {
    const group = await startNodegroup(cloud, site.scene, { name, nodes: 3, ...times });
    await openShop(site, group.nodes);
    return group;
  };
  // EKS takes minutes to reach its first drain. In shortened time, a cold start would weigh far too much.
  await warmUp(cloud.stack, site);
  await site.clear();
  const blue = await setUp('blue');
  sayHeading(`A shop on a managed node group of three nodes. Its pods take ${startSeconds} s to start.`);
  say(
    ...describeShop(site),
    paint.dim(
      `  Time is shortened: EKS gives a node ${Number(times.limitMs) / 1000} s to drain, not 15 min, and the sweep runs every ${SWEEP_MS / 1000} s.`,
    ),
  );

  sayHeading("1. presurge: the update's CloudTrail event goes to SQS, and the Lambda bundles take it");
  const upgrade = () => showingSteps(cloud.stack, () => withTheStack(cloud, blue), isMilestone);
  const presurge = await runTrial(site, [...blue.nodes], upgrade);
  sayOutcome(presurge.failure);

  await site.clear();
  const green = await setUp('green');
  sayHeading('2. The same set-up again: EKS alone');
  const alone = await runTrial(site, [...green.nodes], () => byEksAlone(green));
  sayOutcome(alone.failure);
  return compare(presurge, 'EKS alone', alone);
}

function isMilestone({ workload, stage }: LogLine): boolean {
  return !workload || ['surge', 'finish'].includes(stage);
}

function sayOutcome(failure: string | undefined): void {
  say(failure ? paint.red(`  The update failed: ${failure}.`) : paint.green('  The update succeeded.'));
}
