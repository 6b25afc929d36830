import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { runCrashing } from './crashes.js';
import { Rig } from './rig.js';
import { SCENARIOS } from './scenarios.js';

let rig: Rig;
beforeAll(async () => {
  rig = await Rig.start();
});
afterAll(() => rig?.stop());

// `npm run soak` gives each write a run of its own. Here one run meets a crash at each of its own writes in turn.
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
    const isCommon = (write: string) => /^intake|Lease|events|records (queued|running|done)/.test(write);
    const at = (write: string, nth: number) => nth === 1 && (name === 'replicas' || !isCommon(write));
    const { broken, crashes } = await runCrashing(rig, name, { moment, at });
    expect(broken).toEqual([]);
    expect(crashes).toEqual(expect.arrayContaining(involves));
  });
});

describe('a worker that is killed while it holds the Lease', () => {
  it('is followed by another once the Lease has run out', async () => {
    const at = (write: string, nth: number) => write === 'step evicts' && nth === 1;
    const { broken, crashes } = await runCrashing(rig, 'replicas', { moment: 'after', at, waitOutLease: true });
    expect([broken, crashes]).toEqual([[], ['step evicts']]);
  });
});
