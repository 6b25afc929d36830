import { describe, expect, it } from 'vitest';
import { DEFAULT_POLICY } from '../../shared/policy/defaults.js';
import { parsePolicy } from '../../shared/policy/parse.js';
import { isObserved, namespaceInScope, nodeInScope } from '../../shared/policy/scope.js';
import { settingsFor } from '../../shared/policy/settings.js';

const subject = { namespace: 'shop', labels: { app: 'web' }, annotations: [], count: 10 };
const annotated = (...annotations) => settingsFor(DEFAULT_POLICY, { ...subject, annotations });

describe("a workload's settings", () => {
  it('are the defaults, then the matching overrides in order, then the annotations in order', () => {
    const policy = parsePolicy(`
      workloads: {settle: 1s, minPods: 1}
      overrides:
      - {selector: app=web, maxSurge: 2, minPods: 2, jobTimeout: 3h}
      - {namespaces: [shop], maxSurge: 3}
      - {namespaces: [other], selector: app=web, maxSurge: 4}
      - {selector: app=api, maxSurge: 5}`);
    const annotations = [
      { 'presurge/min-pods': '3', 'presurge/method': 'Handover' },
      undefined,
      { 'presurge/min-pods': '4' },
    ];
    expect(settingsFor(policy, { ...subject, annotations })).toStrictEqual({
      settings: {
        ...DEFAULT_POLICY.workloads,
        method: 'handover',
        settle: 1000,
        maxSurge: 3,
        minPods: 4,
        jobTimeout: 10_800_000,
      },
      problems: [],
    });
    expect(policy.workloads.minPods).toBe(1);
  });

  it.each([
    ['max-surge', '0%', { maxSurge: 0 }, undefined],
    ['max-surge', '10', { maxSurge: 10 }, undefined],
    ['max-surge', '11', { maxSurge: '100%' }, /ceiling, 100%/],
    ['max-unavailable', '80%', { maxUnavailable: '50%' }, /ceiling/],
    ['max-unavailable', '0', {}, /is ignored.*at least 1/],
    ['min-pods', '9', { minPods: 5 }, /ceiling, 5/],
    ['surge-timeout', '2h', { surgeTimeout: 1_800_000 }, /ceiling, 30m/],
    ['settle', '45s', { settle: 45_000 }, undefined],
    ['job-timeout', 'soon', {}, /job-timeout is ignored/],
    ['method', 'evcit', { method: 'evict' }, /counts as evict/],
    ['maxSurge', '1', {}, /Did you mean "presurge\/max-surge"/],
    ['handed-over', 'a/b', {}, undefined],
  ])('take presurge/%s: %s as %j', (name, value, changes, problem) => {
    const annotations = { [`presurge/${name}`]: value };
    expect(annotated(annotations, annotations)).toEqual({
      settings: { ...DEFAULT_POLICY.workloads, ...changes },
      problems: problem ? [expect.stringMatching(problem)] : [],
    });
  });

  it('allow no surge outside the scope, whatever is annotated', () => {
    const policy = parsePolicy('scope: {excludeNamespaces: [shop]}');
    expect(settingsFor(policy, { ...subject, annotations: [{ 'presurge/method': 'replicas' }] }).settings.method).toBe(
      'evict',
    );
  });
});

describe('the scope', () => {
  it.each([
    ['', undefined, true, false],
    ['mode: observe', {}, true, true],
    ['scope: {nodes: pool=a}', { pool: 'a' }, true, false],
    ['{mode: observe, scope: {nodes: pool=a}}', { pool: 'b' }, false, true],
    ['scope: {nodes: pool=a, observeNodes: canary}', { pool: 'b', canary: '' }, false, true],
    ['scope: {nodes: pool=a, observeNodes: canary}', { pool: 'a', canary: '' }, true, true],
  ])('%j, for a node with %j: in scope %s, observed %s', (text, labels, inScope, observed) => {
    const [policy, node] = [parsePolicy(text), { metadata: { name: 'a', uid: 'a', labels } }];
    expect([nodeInScope(policy, node), isObserved(node, policy)]).toEqual([inScope, observed]);
  });

  it.each([
    ['{}', true],
    ['{namespaces: [shop]}', true],
    ['{namespaces: [other]}', false],
    ['{namespaces: [shop], excludeNamespaces: [shop]}', false],
  ])('%s covers shop: %s', (scope, expected) =>
    expect(namespaceInScope(parsePolicy(`scope: ${scope}`), 'shop')).toBe(expected),
  );
});
