import { expect, test } from 'vitest';
import { maxSurgeOf, roleOf } from '../../shared/rollouts/state.js';
import { ABORTED, basic, blueGreen, PROMOTED, routed, SETS } from './builders.js';

test.each([
  ['a canary in flight', basic(4, 25), 'canary stable old'],
  ['a promoted canary', basic(4, 25, {}, PROMOTED), 'stable old old'],
  ['a first revision', basic(4, 25, {}, { stableRS: undefined }), 'stable old old'],
  ['an aborted canary', routed(4, 25, {}, ABORTED), 'aborted stable old'],
  ['a preview', blueGreen(2), 'preview active old'],
  ['an aborted preview', blueGreen(2, {}, ABORTED), 'aborted active old'],
  ['a switched Service', blueGreen(2, {}, { blueGreen: { activeSelector: 'newest' } }), 'active stable old'],
  ['a Rollout with no status', { ...basic(4, 25), status: undefined }, 'old old old'],
])('names the roles in %s', (_, rollout, roles) => {
  expect(SETS.map((set) => roleOf(rollout, set)).join(' ')).toBe(roles);
});

test.each([
  ['defaults to a quarter', basic(4, 25), '25%'],
  ['is a quarter for blue-green', blueGreen(4), '25%'],
  ['of zero holds without a router', basic(4, 25, { maxSurge: 0 }), 0],
  ['of zero is void with a router', routed(4, 25, { maxSurge: 0 }), '25%'],
  ['of 0% is void with a router', routed(4, 25, { maxSurge: '0%' }), '25%'],
  ['above zero holds with a router', routed(4, 25, { maxSurge: 2 }), 2],
])('maxSurge %s', (_, rollout, amount) => {
  expect(maxSurgeOf(rollout)).toBe(amount);
});
