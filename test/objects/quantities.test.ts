import fc from 'fast-check';
import { expect, it } from 'vitest';
import { InputError } from '../../shared/contract/errors.js';
import { parseQuantity } from '../../shared/objects/quantities.js';

it.each([
  ['2', 2],
  ['9m', 0.009],
  ['.5', 0.5],
  ['1.5Gi', 1610612736],
  ['1Ki', 1024],
  ['1k', 1000],
  ['128M', 128e6],
  ['1E', 1e18],
  ['1E3', 1000],
  ['12e-1', 1.2],
  ['100n', 1e-7],
  ['-1', -1],
])('reads the quantity %s', (text, expected) => expect(parseQuantity(text)).toBe(expected));

it.each(['', 'Gi', '1K', '1ki', '1GB', '1 Gi', '1.2.3', '1e', '0x10'])('refuses the quantity %j', (text) => {
  expect(() => parseQuantity(text)).toThrow(InputError);
});

it('gives one value for every spelling of a quantity', () => {
  const property = fc.property(fc.nat(1e6), (n) => {
    expect(parseQuantity(`${n}m`)).toBe(parseQuantity((n / 1000).toFixed(3)));
    expect(parseQuantity(`${n}Mi`)).toBe(parseQuantity(`${n * 1024}Ki`));
  });
  fc.assert(property, { seed: 1 });
});
