import { expect, test } from 'vitest';
import { refusalFrom } from '../../shared/engine/refusals.js';
import { ApiError } from '../../shared/kube/errors.js';

// At the cut-off a pod is deleted for any refusal that is not passing.
test.each([
  ['throttling', 429, {}, 0, true],
  ['a server error', 500, {}, 0, true],
  ['a refused token', 401, {}, 0, true],
  ['a server that is starting', 403, { message: 'User "presurge" cannot create' }, 0, true],
  ['a server error that lasts', 500, {}, 5_000, false],
  ['a webhook', 403, { message: 'admission webhook denied the request' }, 0, false],
  ['a budget', 429, { details: { causes: [{ reason: 'DisruptionBudget' }] } }, 0, false],
  ['two budgets', 500, { message: 'This pod has more than one PodDisruptionBudget' }, 0, false],
])('an eviction that meets %s', (_, status, body, failingMs, isPassing) => {
  expect(refusalFrom('evict', new ApiError(status, body), failingMs)).toMatchObject({ isPassing });
});
