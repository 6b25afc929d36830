import { InputError } from '../../shared/contract/errors.js';
import type { StackOutput } from '../../shared/contract/stack.js';
import { CHECKS, type Finding, fails } from '../../shared/doctor/finding.js';
import { checkCluster, checkStack, couldNotTell } from '../../shared/engine/checkup.js';
import { connect, deploymentOf } from '../connection.js';
import { EXIT } from '../exit.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { renderFindings } from '../views/findings.js';
import { print } from '../views/output.js';

type Options = CommonOptions & StackOptions;

export async function run(_: string[], options: Options): Promise<number> {
  const deployment = deploymentOf(options);
  const [ofStack, ofCluster] = await Promise.all([stackSide(deployment, options), clusterSide(deployment, options)]);
  const findings = [...ofStack, ...ofCluster];
  const all = CHECKS.flatMap((check): Finding[] => {
    const own = findings.filter((finding) => finding.check === check);
    return own.length > 0 ? own : [{ check, status: 'skipped', message: whySkipped(check, options) }];
  });
  const healthy = !all.some(fails);
  print(options, { healthy, findings: all }, (width) => renderFindings(all, width));
  return healthy ? EXIT.done : EXIT.stuck;
}

async function stackSide(deployment: Promise<StackOutput | undefined>, { stack, region }: Options): Promise<Finding[]> {
  try {
    const found = await deployment;
    if (!found || !stack) return [];
    const { Inspector } = await import('../../shared/aws/inspector.js');
    return await checkStack(new Inspector(region), stack, found);
  } catch (error) {
    if (error instanceof InputError) throw error;
    return [couldNotTell('stack', error)];
  }
}

async function clusterSide(deployment: Promise<StackOutput | undefined>, options: Options): Promise<Finding[]> {
  const hasStack = options.stack !== undefined;
  const cluster = (await deployment.catch(() => undefined))?.cluster ?? options.cluster;
  try {
    return await checkCluster(connect(options), { cluster, hasStack });
  } catch (error) {
    // With a stack there is something to check even without a kubeconfig.
    if (error instanceof InputError && !hasStack) throw error;
    return [couldNotTell('cluster', error)];
  }
}

function whySkipped(check: Finding['check'], { stack }: Options): string {
  if (CHECKS.indexOf(check) > CHECKS.indexOf('cluster')) return 'Needs the cluster.';
  return stack === undefined ? 'Needs --stack NAME.' : 'Needs the stack.';
}
