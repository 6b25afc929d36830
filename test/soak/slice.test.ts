import { expect, it, onTestFinished } from 'vitest';
import { Rig } from '../faults/rig.js';
import { endCommands } from '../product/cli.js';
import { runChaos } from './chaos.js';
import { scriptFor } from './script.js';

// The faults that cost ten seconds or more each are left to `npm run soak`.
it('breaks no promise in a slice of the soak', { timeout: 400_000 }, async () => {
  const rig = await Rig.start();
  onTestFinished(async () => {
    endCommands();
    await rig.stop();
  });
  const episodes = ['step worker killed', 'SQS down', 'command line held the Lease beside Lambda'] as const;
  const { workflows, failures, injected } = await runChaos(rig, {
    seed: 1,
    workflows: 24,
    lanes: 12,
    episodes: [...episodes],
  });
  expect(failures.map(({ seed, broken }) => ({ seed, broken }))).toEqual([]);
  expect(workflows).toBeGreaterThanOrEqual(24);
  for (const kind of ['API', 'event', 'step message', 'meanwhile']) {
    expect(Object.keys(injected).filter((fault) => fault.startsWith(kind))).not.toEqual([]);
  }
});

it('makes the same trial from the same seed, and another from the next', () => {
  expect(scriptFor(5)).toEqual(scriptFor(5));
  expect(scriptFor(6).nodes).not.toEqual(scriptFor(5).nodes);
});
