import { ApiError } from '../kube/errors.js';
import type { Write } from '../planner/actions.js';
import { DENIALS, type Refusal } from '../planner/snapshot.js';

/** A failure that may pass is taken for a lasting one after this long. */
const PASSING_MS = 3_000;

/** Only a refusal shows that a write did not happen. */
export function mayHaveLanded(error: unknown): boolean {
  return !(error instanceof ApiError && error.status < 500);
}

/** What a failed write means. Undefined for a lost race or a lost answer, which say nothing about the next try. */
export function refusalFrom(type: Write['type'], error: unknown, failingMs: number): Refusal | undefined {
  if (!(error instanceof ApiError) || error.status === 404 || error.status === 409) return undefined;
  // A JSON patch whose test fails has lost a race too.
  if (type === 'disown' && error.status === 422) return undefined;
  const causes = error.body.details?.causes?.map(({ reason }) => reason) ?? [];
  const byBudget =
    type === 'evict' && (causes.includes('DisruptionBudget') || error.body.details?.kind === 'poddisruptionbudget');
  // An API server that is starting refuses everyone until it has read its roles.
  const isEarly = /User ".*" cannot |not yet ready/.test(error.detail) && failingMs < PASSING_MS;
  const status = byBudget || isEarly || causes.includes('NamespaceTerminating') ? 429 : error.status;
  const isOverlap = error.detail.includes('more than one PodDisruptionBudget');
  const isPassing = !byBudget && !isOverlap && !DENIALS.includes(status) && failingMs < PASSING_MS;
  return { status, message: error.detail, byBudget, isPassing };
}
