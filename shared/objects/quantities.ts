import { InputError } from '../contract/errors.js';
import { quote } from './quote.js';

const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const POWER_OF_TEN: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** A Kubernetes quantity in its base unit: `250m` is 0.25 and `1Ki` is 1024. */
export function parseQuantity(text: string): number {
  const match = QUANTITY.exec(text);
  if (!match) throw new InputError(`${quote(text)} is not a quantity: write it like 250m, 2 or 1.5Gi.`);
  const [, digits, binary, decimal, exponent] = match;
  if (binary) return Number(digits) * 1024 ** ('KMGTPE'.indexOf(binary) + 1);
  // Multiplying would round twice: 9 * 0.001 is not 0.009.
  return Number(`${digits}e${decimal ? POWER_OF_TEN[decimal] : (exponent ?? 0)}`);
}
