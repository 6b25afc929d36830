import { closest, distance } from 'fastest-levenshtein';
import { quote } from '../objects/quote.js';

/** The valid word that `written` most resembles, letter case and separators aside. */
export function nearest(written: string, valid: readonly string[]): { word: string; edits: number } {
  const plain = simplify(written.slice(0, 64));
  const words = valid.map(simplify);
  const best = closest(plain, words);
  return { word: valid[words.indexOf(best)] ?? best, edits: distance(plain, best) };
}

export function misspelling(kind: 'key' | 'value', written: string, valid: readonly string[]): string {
  const { word, edits } = nearest(written, valid);
  const suggestion = `Unknown ${kind} ${quote(written)}. Did you mean ${quote(word)}?`;
  return edits <= 2 ? suggestion : `${suggestion} The choices are ${valid.join(', ')}.`;
}

function simplify(word: string): string {
  return word.normalize('NFKC').toLowerCase().replace(/[-_ ]/g, '');
}
