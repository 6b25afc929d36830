import { satisfies } from './selectors.js';
import type { Taint, Toleration } from './types.js';

export function tolerates(tolerations: Toleration[] | undefined, taint: Taint): boolean {
  return tolerations?.some((toleration) => covers(toleration, taint)) ?? false;
}

function covers({ key, effect, operator, value }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  if (!operator || operator === 'Equal') return (value ?? '') === (taint.value ?? '');
  return satisfies({ key: taint.key, operator, values: [value ?? ''] }, taint.value ?? '');
}
