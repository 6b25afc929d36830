/** The main job: a spot warning, answered by presurge and then by kubectl drain. */
import { wrapped } from '../../cli/views/text.js';
import { bySpotWarnings, kubectlArguments } from '../bench/drains.js';
import type { Site } from '../bench/site.js';
import { runTrial, type Trial } from '../bench/trial.js';
import type { Cloud } from '../lab/aws/cloud.js';
import type { LabNode } from '../lab/lab.js';
import { compare } from './comparison.js';
import { paint, say, sayHeading, WIDTH } from './screen.js';
import { addNodes, describeShop, openShop } from './shop.js';
import { showingSteps } from './steps.js';

export async function spotDemo(cloud: Cloud, site: Site, startSeconds: number): Promise<boolean> {
  const node = await setUp(site, 1);
  sayHeading(`A shop on three nodes. Its pods take ${startSeconds} s to start, and ${node.name} runs one of each.`);
  say(...describeShop(site));

  sayHeading(`1. presurge: a spot warning for ${node.name} goes to SQS, and the Lambda bundles take it`);
  const { stack } = cloud;
  const drain = () => showingSteps(stack, () => bySpotWarnings(stack, [node]));
  const presurge = await runTrial(site, [node], drain);

  await site.clear();
  return compare(presurge, 'kubectl drain', await drainWithKubectl(site, Math.ceil(2 * startSeconds + 4)));
}

async function setUp(site: Site, subnet: number): Promise<LabNode> {
  const nodes = await addNodes(site, subnet);
  await openShop(site, nodes);
  return nodes[0] as LabNode;
}

async function drainWithKubectl(site: Site, timeoutSeconds: number): Promise<Trial> {
  const node = await setUp(site, 2);
  const args = kubectlArguments(node, timeoutSeconds);
  sayHeading(`2. The same set-up again: kubectl ${args.join(' ')}`);
  return runTrial(site, [node], async () => {
    const { code, stdout, stderr } = await site.lab.kubectl(args);
    const evictions = stdout.split('\n').filter((line) => line.endsWith(' evicted'));
    const refusal = stderr.split('\n').find((line) => line.startsWith('error'));
    say(...evictions.map((line) => `  ${line}`), ...(refusal ? wrapped(refusal, '  ', WIDTH) : []).map(paint.red));
    return { failure: code === 0 ? undefined : `kubectl exited with ${code}` };
  });
}
