import { writeFile } from 'node:fs/promises';
import { Argument, Command } from 'commander';
import { numberBetween, runProgram, withCloud } from '../bench/program.js';
import { Site } from '../bench/site.js';
import { pictureOf } from './picture.js';
import { openPlayground } from './playground.js';
import { paint, say, transcript } from './screen.js';
import { NAMESPACE } from './shop.js';
import { spotDemo } from './spot.js';
import { upgradeDemo } from './upgrade.js';

const DEMOS = {
  spot: { run: spotDemo, startSeconds: 8, command: 'npm run demo' },
  upgrade: { run: upgradeDemo, startSeconds: 3, command: 'npm run demo -- upgrade' },
};

interface Options {
  keep?: boolean;
  podStart?: number;
  svg?: string;
}

async function demo(name: keyof typeof DEMOS, { keep, podStart, svg }: Options, program: Command): Promise<void> {
  if (keep && name === 'upgrade')
    program.error('error: --keep goes with the spot demo only: after a sweep, commands leave their work to the stack.');
  const { run, command } = DEMOS[name];
  const startSeconds = podStart ?? DEMOS[name].startSeconds;
  say(paint.dim('Starting the lab: a real Kubernetes control plane with simulated kubelets, and AWS on loopback.'));
  await withCloud({ startMs: startSeconds * 1000, stopMs: 200 }, async (cloud) => {
    const site = await Site.open(cloud.lab, NAMESPACE);
    if (!(await run(cloud, site, startSeconds))) process.exitCode = 1;
    if (svg) await writeFile(svg, pictureOf([`$ ${command}`, ...transcript], `The output of ${command}`));
    if (!keep) return;
    await openPlayground(cloud, site);
    await new Promise(() => {});
  });
}

await runProgram(
  new Command('npm run demo --')
    .description('Show presurge at work on a local lab. Exits with 1 if it loses capacity.')
    .addArgument(new Argument('[demo]', 'what happens to the nodes').choices(Object.keys(DEMOS)).default('spot'))
    .option('--keep', 'leave the lab up afterwards, to try the commands on')
    .option('--pod-start <seconds>', 'how long a pod takes to start (default: 8; upgrade: 3)', numberBetween(0.1, 60))
    .option('--svg <file>', 'save a picture of the output')
    .action(demo),
);
