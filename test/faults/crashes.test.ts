import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { runCrashing } from './crashes.js';
import { Rig } from './rig.js';
import { SCENARIOS } from './scenarios.js';

let rig: Rig;
beforeAll(async () => {
  rig = await Rig.start();
});
afterAll(() => rig?.stop());

/** The writes of every workflow, whatever its method. */
const COMMON = /^intake|Lease|events|configmaps|sqs|records (queued|running|done)/;

// `npm run soak -- --crashes` gives each write a run of its own. Here a run meets several crashes in turn, but not
// all: the queue gives up on a message that fails that often.
describe('a worker that is killed at one write after another', () => {
  it.for([
    ['replicas', 'before'],
    ['replicas', 'after'],
    ['handover', 'after'],
    ['floor', 'after'],
    ['guards', 'after'],
    ['hook', 'before'],
  ] as const)('loses no capacity and leaves nothing behind: %s, %s each write', async ([name, moment]) => {
    const { involves } = SCENARIOS[name];
    const at = (write: string, nth: number) => nth === 1 && !COMMON.test(write);
    const { broken, crashes } = await runCrashing(rig, name, { moment, at });
    expect(broken).toEqual([]);
    expect(crashes).toEqual(expect.arrayContaining(involves));
  });

  it('recovers when the writes of intake, the Lease and the record lose their replies', async () => {
    const chosen = [
      'intake records queued',
      'intake PATCH nodes',
      'intake sqs:SendMessageBatch',
      'step takes the Lease',
      'step records done',
    ];
    const at = (write: string, nth: number) => nth === 1 && chosen.includes(write);
    const { broken, crashes } = await runCrashing(rig, 'hook', { moment: 'after', at });
    expect(broken).toEqual([]);
    expect(crashes).toEqual(
      expect.arrayContaining(['intake records queued', 'step takes the Lease', 'step records done']),
    );
  });
});

describe('a worker that is killed while it holds the Lease', () => {
  it('is followed by another once the Lease has run out', async () => {
    const at = (write: string, nth: number) => write === 'step evicts' && nth === 1;
    const { broken, crashes } = await runCrashing(rig, 'replicas', { moment: 'after', at, waitOutLease: true });
    expect([broken, crashes]).toEqual([[], ['step evicts']]);
  });
});
