import fc from 'fast-check';
import { expect, it } from 'vitest';
import { InputError } from '../../shared/contract/errors.js';
import { resolveAmount } from '../../shared/objects/amounts.js';

it.each([
  [3, 10, 3, 3],
  ['3', 10, 3, 3],
  ['25%', 10, 3, 2],
  ['7%', 100, 7, 7],
  ['29%', 100, 29, 29],
  ['10%', 1, 1, 0],
  ['50%', 0, 0, 0],
])('resolves %j of %i to %i up and %i down', (amount, total, up, down) => {
  expect([resolveAmount(amount, total, 'up'), resolveAmount(amount, total, 'down')]).toEqual([up, down]);
});

it.each(['', '%', '-1', '1.5', 'half'])('refuses the amount %j', (text) => {
  expect(() => resolveAmount(text, 10, 'up')).toThrow(InputError);
});

it('splits a total into a share rounded up and the rest rounded down', () => {
  const property = fc.property(fc.nat(100), fc.nat(5000), (percent, total) => {
    expect(resolveAmount(`${percent}%`, total, 'up') + resolveAmount(`${100 - percent}%`, total, 'down')).toBe(total);
  });
  fc.assert(property, { seed: 1 });
});
