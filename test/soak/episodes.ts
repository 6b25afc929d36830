import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../lab/until.js';
import { presurge } from '../product/cli.js';
import type { Dice } from './dice.js';
import type { Grounds } from './grounds.js';

/** Resolves with whether the fault really took place. */
type Episode = (grounds: Grounds, dice: Dice) => Promise<boolean>;

const happens = (condition: () => unknown, withinMs: number): Promise<boolean> =>
  until(condition, 'a fault to take hold', withinMs).then(Boolean, () => false);

function killing(name: string): Episode {
  return async ({ rig }) => {
    const isBusy = await happens(() => rig.busy(name).length > 0, 3_000);
    if (isBusy) await rig.kill(name);
    return isBusy;
  };
}

export const EPISODES = {
  'step worker killed': killing('step'),
  'intake worker killed': killing('intake'),
  'sweep worker killed': killing('sweep'),

  async 'Lease holder frozen until another took over'({ rig }, dice) {
    const isAtWork = async (): Promise<unknown> => rig.busy('step').length > 0 && (await rig.leaseHolder());
    if (!(await happens(isAtWork, 5_000))) return false;
    await sleep(dice.between(0, 500));
    const frozen = rig.busy('step');
    for (const worker of frozen) worker.freeze();
    const holder = await rig.leaseHolder();
    const isReplaced = async (): Promise<boolean> => ![undefined, holder].includes(await rig.leaseHolder());
    const wasReplaced = holder !== undefined && (await happens(isReplaced, 18_000));
    await sleep(dice.between(0, 1_500));
    for (const worker of frozen) worker.resume();
    return wasReplaced;
  },

  async 'command line held the Lease beside Lambda'({ rig }, dice) {
    const watch = presurge(undefined, ['watch'], { env: { KUBECONFIG: rig.proxy.kubeconfig() } });
    const isHolding = async (): Promise<boolean> => (await rig.leaseHolder())?.startsWith('cli@') ?? false;
    // Lambda hands the Lease from slice to slice, so the command line gets it only in a gap.
    const resume = rig.stack.pause('steps');
    if (!(await happens(isHolding, 1_000))) await rig.kill('step');
    const held = await happens(isHolding, 8_000).finally(resume);
    if (held) await sleep(dice.between(2_000, 5_000));
    watch.child.kill('SIGINT');
    await watch;
    return held;
  },

  async 'SQS down'({ rig: { aws, stack } }, dice) {
    const since = aws.calls.length;
    const ends = [aws.down('sqs'), stack.pause('events'), stack.pause('steps')];
    await sleep(dice.between(2_000, 5_000));
    // Deliveries come back first, so that their sends fail.
    for (const end of ends.splice(1)) end();
    await sleep(2_000);
    ends[0]();
    return aws.calls.slice(since).some(({ operation, error }) => operation.startsWith('sqs') && error);
  },

  async 'controllers fell behind'({ rig }, dice) {
    const thaw = rig.lab.freezeControllers();
    await sleep(dice.between(1_000, 6_000));
    thaw();
    return true;
  },

  async 'API server restarted'(grounds, dice) {
    await grounds.withoutApi(() => grounds.rig.lab.restartApiServer({ downMs: dice.between(0, 1_000) }));
    return true;
  },
} satisfies Record<string, Episode>;

export type EpisodeName = keyof typeof EPISODES;

/** After a restart the controllers take many seconds to find their way back, so it is the rarest. */
export const PROGRAMME: EpisodeName[] = [
  ...(Object.keys(EPISODES) as EpisodeName[]),
  ...Array<EpisodeName>(5).fill('step worker killed'),
  ...Array<EpisodeName>(2).fill('controllers fell behind'),
  ...Array<EpisodeName>(2).fill('intake worker killed'),
  'Lease holder frozen until another took over',
  'command line held the Lease beside Lambda',
  'SQS down',
];

export async function runEpisodes(grounds: Grounds, dice: Dice, names: EpisodeName[], end: AbortSignal): Promise<void> {
  while (names.length > 0) {
    for (const name of dice.shuffled(names)) {
      if (!(await sleep(dice.between(1_000, 6_000), true, { signal: end }).catch(() => false))) return;
      grounds.episodes.push({ at: Date.now(), name });
      if (await EPISODES[name](grounds, dice)) grounds.count(name);
    }
  }
}
