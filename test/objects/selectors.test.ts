import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../shared/contract/errors.js';
import { SelectorIndex } from '../../shared/objects/selector-index.js';
import { formatSelector, parseSelector } from '../../shared/objects/selector-text.js';
import { matches } from '../../shared/objects/selectors.js';

const key = fc.constantFrom('app', 'tier', 'constructor', 'example.com/in');
const value = fc.constantFrom('a', 'b', 'notin', '');
const labels = fc.dictionary(key, value);
const requirement = fc.oneof(
  fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), values: fc.array(value, { minLength: 1, maxLength: 3 }) }),
  fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
);
const selector = fc.record(
  { matchLabels: fc.dictionary(key, value, { maxKeys: 2 }), matchExpressions: fc.array(requirement, { maxLength: 2 }) },
  { requiredKeys: [] },
);

describe('a selector', () => {
  it.each([
    ['', undefined, true],
    ['app=web', { app: 'web' }, true],
    ['app == web , tier', { app: 'web', tier: '' }, true],
    ['app=web', { app: 'Web' }, false],
    ['app=', {}, false],
    ['app=', { app: '' }, true],
    ['app=a,app=b', { app: 'b' }, false],
    ['app!=web', {}, true],
    ['app!=web', { app: 'web' }, false],
    ['app in (a, b),!tier', { app: 'b' }, true],
    ['app notin(a,b)', { app: 'b' }, false],
    ['constructor', {}, false],
    ['!toString', {}, true],
  ])('%j on %j is %s', (text, given, expected) => {
    expect(matches(parseSelector(text), given)).toBe(expected);
  });

  it('selects nothing when absent, or when its operator is unknown', () => {
    expect(matches(undefined, { app: 'web' })).toBe(false);
    expect(matches({ matchExpressions: [{ key: 'app', operator: 'Like' }] }, { app: 'web' })).toBe(false);
  });

  it.each([
    'a=b,',
    ',',
    'a b',
    'a=b c',
    'a in (b',
    'a in b',
    '=b',
    'a=b=c',
    '!a=b',
    'a>1',
    'A.com/b',
    'a/b/c',
    '__proto__=x',
    `a=${'x'.repeat(64)}`,
  ])('refuses %j', (text) => expect(() => parseSelector(text)).toThrow(InputError));

  it('means the same after being written out and read back', () => {
    const property = fc.property(selector, labels, (written, given) => {
      expect(matches(parseSelector(formatSelector(written)), given)).toBe(matches(written, given));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('a selector index', () => {
  it('finds what trying every selector finds, in order', () => {
    const property = fc.property(fc.array(fc.option(selector, { nil: undefined })), labels, (selectors, given) => {
      const positions = [...selectors.keys()];
      const index = new SelectorIndex(positions, (position) => selectors[position]);
      expect(index.matching(given)).toEqual(positions.filter((position) => matches(selectors[position], given)));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('does not try selectors that share only a common label', () => {
    let tried = 0;
    const selectors = Array.from({ length: 1000 }, (_, n) => ({
      get matchLabels() {
        tried += 1;
        return { chart: 'common', app: `app-${n}` };
      },
    }));
    const index = new SelectorIndex(selectors, (each) => each);
    tried = 0;
    expect(index.matching({ chart: 'common', app: 'app-7' })).toHaveLength(1);
    expect(tried).toBe(1);
  });
});
