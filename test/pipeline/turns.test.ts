import { expect, it } from 'vitest';
import { Turns } from '../../shared/engine/turns.js';
import { ApiError } from '../../shared/kube/errors.js';
import { Mirror } from '../../shared/kube/mirror.js';
import { until } from '../lab/until.js';

const REFUSED = new ApiError(429, {});

/** An eviction whose tries the test answers, under a budget whose status the test writes. */
function evicting(kind = 'ReplicaSet') {
  const mirror = new Mirror(undefined as any, { watch: false });
  let version = 0;
  const meta = (name: string) => ({ name, uid: name, namespace: 'shop', resourceVersion: String(++version) });
  const write = (status: object) => mirror.put('PodDisruptionBudget', { metadata: meta('budget'), status } as any);
  const pod: any = {
    metadata: { ...meta('web-0'), ownerReferences: [{ kind, controller: true }] },
    spec: { containers: [] },
  };
  mirror.put('Pod', pod);
  write({});
  const tries: { resolve(value?: unknown): void; reject(error: unknown): void; signal: AbortSignal }[] = [];
  const send = (signal: AbortSignal) => new Promise((resolve, reject) => tries.push({ resolve, reject, signal }));
  const turns = new Turns(mirror, () => {});
  const ended = turns.take({ budget: 'budget', pod, writesInFlight: 1, send });
  return { write, tries, ended, isFree: () => !turns.isTaken('budget') };
}

it('asks again after a collision, and drops the request that sleeps', async () => {
  const { write, tries, ended, isFree } = evicting();
  expect(isFree()).toBe(false);
  write({ currentHealthy: 5 });
  await until(() => tries.length === 2, 'a second try');
  tries[1].resolve();
  await ended;
  expect([tries[0].signal.aborted, isFree()]).toEqual([true, true]);
});

it.for([
  ['once the budget has been charged', 'ReplicaSet', { disruptedPods: { 'web-0': '2030-01-01T00:00:00Z' } }],
  ['while nobody writes the budget', 'ReplicaSet', undefined],
  ['for a pod whose successor gets its name', 'StatefulSet', { currentHealthy: 5 }],
] as const)('does not ask again %s', async ([, kind, status]) => {
  const { write, tries, ended, isFree } = evicting(kind);
  if (status) write(status);
  await until(isFree, 'the turn to end');
  tries[0].resolve();
  await ended;
  expect(tries).toHaveLength(1);
});

it.for([
  ['succeeds if the first try does', undefined, 'evicted'],
  ['is refused if both are', REFUSED, 'refused'],
  ['is in doubt if the first has no answer', new Error('no answer'), 'in doubt'],
] as const)('an eviction whose second try is refused %s', async ([, first, expected]) => {
  const { write, tries, ended } = evicting();
  write({ currentHealthy: 5 });
  await until(() => tries.length === 2, 'a second try');
  tries[1].reject(REFUSED);
  setImmediate(() => (first ? tries[0].reject(first) : tries[0].resolve()));
  const outcome = ended.then(
    () => 'evicted',
    (error) => (error === REFUSED ? 'refused' : 'in doubt'),
  );
  expect(await outcome).toBe(expected);
});
