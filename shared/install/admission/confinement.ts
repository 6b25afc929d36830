import type { Kind } from '../../objects/kinds.js';

export interface Check {
  /** CEL that must be true. */
  expression: string;
  message: string;
}

/** What presurge's identity may do with one sort of request. Each becomes a ValidatingAdmissionPolicy. */
export interface Confinement {
  name: string;
  /** All of one API group. */
  kinds: [Kind, ...Kind[]];
  subresource?: string;
  operations: ('CREATE' | 'UPDATE' | 'DELETE')[];
  /** CEL by name. One may use those before it. */
  variables?: Record<string, string>;
  checks: Check[];
}
