import { expect, it } from 'vitest';
import { tolerates } from '../../shared/objects/tolerations.js';

it.each([
  [undefined, false],
  [[{ operator: 'Exists' }], true],
  [[{ operator: 'Exists', effect: 'NoExecute' }], false],
  [[{ key: 'tier', operator: 'Exists' }], true],
  [[{ key: 'other', operator: 'Exists' }], false],
  [[{ key: 'tier' }], false],
  [
    [
      { key: 'tier', value: '4' },
      { key: 'tier', value: '5', effect: 'NoSchedule' },
    ],
    true,
  ],
  [[{ key: 'tier', operator: 'Gt', value: '4' }], true],
  [[{ key: 'tier', operator: 'Lt', value: '4' }], false],
])('%j tolerates tier=5:NoSchedule: %s', (tolerations, expected) => {
  expect(tolerates(tolerations, { key: 'tier', value: '5', effect: 'NoSchedule' })).toBe(expected);
});

it('takes a missing value to be an empty one', () => {
  expect(tolerates([{ key: 'tier', operator: 'Equal', value: '' }], { key: 'tier', effect: 'NoExecute' })).toBe(true);
});
