import fc from 'fast-check';
import { expect, it } from 'vitest';
import { InputError } from '../../shared/contract/errors.js';
import { formatDuration, parseDuration } from '../../shared/objects/durations.js';

it.each([
  ['0', 0],
  ['500ms', 500],
  ['1h30m', 5_400_000],
  ['1h 30m', 5_400_000],
  ['1.1s', 1100],
  ['7d', 604_800_000],
  [' 2H ', 7_200_000],
])('reads the duration %j', (text, expected) => expect(parseDuration(text)).toBe(expected));

it.each(['', '30', '-1s', '1h foo', '1h30', 'm', '5min', '1w', '1e3s', `${'9'.repeat(30)}d`])(
  'refuses the duration %j',
  (text) => {
    expect(() => parseDuration(text)).toThrow(InputError);
  },
);

it.each([
  [0, '0s'],
  [250, '250ms'],
  [1500, '1.5s'],
  [45_400, '45s'],
  [90_000, '1m 30s'],
  [5_415_000, '1h 30m'],
  [604_800_000, '7d'],
])('writes %i ms as %s', (ms, expected) => expect(formatDuration(ms)).toBe(expected));

it('reads back the durations it writes', () => {
  const property = fc.property(
    fc.nat(3599),
    (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000,
  );
  fc.assert(property, { seed: 1 });
});
