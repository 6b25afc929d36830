import { expect, it } from 'vitest';
import { isOpen, nextOpening } from '../../shared/policy/window.js';

const window = (day, start, end, timeZone = 'UTC') => ({ days: [day], start, end, timeZone });

// 2027-01-03, 2027-03-28 and 2027-10-31 are Sundays; Berlin changes its clocks on the last two.
it.each([
  ['at its start', window('sun', '09:00', '17:00'), '2027-01-03T09:00Z', 'open'],
  ['just before', window('sun', '09:07', '17:00'), '2027-01-03T09:06:30Z', '2027-01-03T09:07Z'],
  ['at its end', window('sun', '09:00', '17:00'), '2027-01-03T17:00Z', '2027-01-10T09:00Z'],
  ['overnight into Monday', window('sun', '22:00', '04:00'), '2027-01-04T03:59Z', 'open'],
  ['on the morning before its night', window('sun', '22:00', '04:00'), '2027-01-03T03:00Z', '2027-01-03T22:00Z'],
  ['all day', window('sun', '00:00', '00:00'), '2027-01-03T23:59Z', 'open'],
  [
    'in a zone where it is already Monday',
    window('mon', '00:00', '01:00', 'Asia/Kathmandu'),
    '2027-01-03T12:00Z',
    '2027-01-03T18:15Z',
  ],
  [
    'across the start of summer time',
    window('sun', '09:00', '10:00', 'Europe/Berlin'),
    '2027-03-27T12:00Z',
    '2027-03-28T07:00Z',
  ],
  [
    'starting in the skipped hour',
    window('sun', '02:30', '04:00', 'Europe/Berlin'),
    '2027-03-27T12:00Z',
    '2027-03-28T01:00Z',
  ],
  [
    'wholly in the skipped hour',
    window('sun', '02:10', '02:50', 'Europe/Berlin'),
    '2027-03-21T12:00Z',
    '2027-04-04T00:10Z',
  ],
  ['in the repeated hour', window('sun', '02:10', '02:20', 'Europe/Berlin'), '2027-10-31T00:30Z', '2027-10-31T01:10Z'],
])('finds the opening %s', (_, given, time, expected) => {
  const now = Date.parse(time);
  expect(isOpen(given, now)).toBe(expected === 'open');
  expect(new Date(nextOpening(given, now))).toEqual(new Date(expected === 'open' ? now : expected));
});
