import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { InputError } from '../../shared/contract/errors.js';
import { DEFAULT_POLICY } from '../../shared/policy/defaults.js';
import { parsePolicy } from '../../shared/policy/parse.js';
import { policyTemplate } from '../../shared/policy/template.js';

const full = readFileSync('test/fixtures/v1/policy.yaml', 'utf8');
const configMap = (text) =>
  stringify({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'presurge-policy' },
    data: { 'policy.yaml': text },
  });

function refusalOf(text) {
  try {
    parsePolicy(text);
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
  return 'accepted';
}

describe('a valid policy', () => {
  it('opens whole in version 1', () => {
    const [s, m, h] = [1000, 60_000, 3_600_000];
    expect(parsePolicy(full)).toStrictEqual({
      version: 1,
      mode: 'observe',
      scope: {
        namespaces: ['shop', 'batch'],
        excludeNamespaces: ['batch'],
        nodes: { matchExpressions: [{ key: 'pool', operator: 'In', values: ['general', 'spot'] }] },
        observeNodes: { matchLabels: { canary: 'true' } },
      },
      workloads: {
        method: 'handover',
        maxSurge: '25%',
        maxUnavailable: 2,
        minPods: 1,
        surgeTimeout: 5 * m,
        settle: 10 * s,
        jobTimeout: 20 * m,
      },
      overrides: [
        {
          namespaces: ['shop'],
          selector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['ledger', 'till'] }] },
          method: 'replicas',
          maxSurge: 0,
          maxUnavailable: '20%',
          minPods: 2,
          surgeTimeout: 90 * s,
          settle: 500,
          jobTimeout: 0,
        },
      ],
      ceilings: { maxSurge: 4, maxUnavailable: 3, minPods: 3, surgeTimeout: 20 * m, settle: 2 * m, jobTimeout: 2 * h },
      drain: {
        timeout: 25 * m,
        deleteAtCutOff: false,
        volumeDetachTimeout: m,
        deregistration: 45 * s,
        settleWithoutGate: 20 * s,
        capacityRetries: 5,
      },
      nodes: {
        maxUnavailable: 2,
        window: { days: ['sat', 'sun'], start: '22:00', end: '04:30', timeZone: 'Europe/Berlin' },
      },
      signals: {
        rebalance: 'drain',
        protectFor: 10 * m,
        terminateTimeout: 30 * m,
        launchTimeout: 5 * m,
        healthLead: 48 * h,
        assist: false,
        assistTimeout: 5 * m,
        karpenterDrift: true,
      },
      guards: { enabled: false, limit: 14 * m, capacityWait: m },
      reclaim: { enabled: true, threshold: 0.35, maxNodes: 2, removalTimeout: 15 * m, cooldown: 12 * h },
      records: { retention: 720 * h },
    });
  });

  it.each([
    '',
    '# nothing yet\n',
    '---\n',
    '{}',
    'scope:\n  # namespaces: [a]\noverrides:\n',
    policyTemplate('enforce'),
  ])('is the defaults when it is %j', (text) => expect(parsePolicy(text)).toStrictEqual(DEFAULT_POLICY));

  it.each([
    ['a BOM and CRLF', `\uFEFF${full.replaceAll('\n', '\r\n')}`],
    ['JSON indented with tabs', JSON.stringify(parse(full), null, '\t')],
    ['CR alone', full.replaceAll('\n', '\r')],
    ['no-break spaces', full.replaceAll(' ', '\u00A0')],
    ['JSON with a comment line', `// ours\n${JSON.stringify(parse(full))}`],
    ['whole numbers with a point', full.replaceAll(': 2\n', ': 2.0\n')],
    ['document markers', `---\n${full}---\n`],
    [
      'other letter case',
      full.replace('observe\n', 'Observe\n').replace('operator: In', 'operator: IN').replace('sat,', 'Saturday,'),
    ],
    ['YAML 1.1 booleans', full.replaceAll(': false', ': No').replaceAll(': true', ': on')],
    ['no quotes', full.replaceAll('"', '')],
    ['a ConfigMap around it', configMap(full)],
    ['a ConfigMap in JSON', JSON.stringify(parse(configMap(full)))],
    ['a ConfigMap among other manifests', `kind: Namespace\n---\n${configMap(full)}`],
  ])('reads the same with %s', (_, text) => expect(parsePolicy(text)).toEqual(parsePolicy(full)));

  it('keeps label values as they were written', () => {
    const { scope } = parsePolicy('scope: {nodes: {matchLabels: {release: 1.10, spot: True, rack: 007}}}');
    expect(scope.nodes).toEqual({ matchLabels: { release: '1.10', spot: 'True', rack: '007' } });
  });

  it('may share settings through anchors and merge keys', () => {
    const { overrides } = parsePolicy('overrides:\n- &slow {settle: 1s}\n- {<<: *slow, minPods: 2}');
    expect(overrides).toEqual([{ settle: 1000 }, { settle: 1000, minPods: 2 }]);
  });

  it('results from switching on the examples in the template', () => {
    const policy = parsePolicy(policyTemplate('observe').replace(/^# /gm, ''));
    expect(policy).toMatchObject({
      mode: 'observe',
      overrides: [{ settle: 45_000 }],
      nodes: { window: { end: '04:00' } },
    });
  });
});

describe('an invalid policy', () => {
  it('has every problem listed by line', () => {
    expect(
      refusalOf('mode: obsrve\nworkloads:\n  max_surge: 1\n  setle: 1s\nguards:\n  limit: 15m\nmode: obsrve\n').split(
        '\n',
      ),
    ).toEqual([
      'The policy is not valid:',
      '  line 3: workloads: Unknown key "max_surge". Did you mean "maxSurge"?',
      '  line 4: workloads: Unknown key "setle". Did you mean "settle"?',
      '  line 6: guards.limit: "15m" is too long: write 14m or less.',
      '  line 7: "mode" is already set on line 1: keep one of them.',
      '  line 7: mode: Unknown value "obsrve". Did you mean "observe"?',
    ]);
  });

  const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`).join('\n');
  it.each([
    ['version: 2\nnewKey: 1', /:\n {2}line 1: This is a version 2 policy.*upgrade presurge\.$/],
    ['version: one', /not a policy version/],
    ['mode: ｏｂｓｅｒｖｅ', /Did you mean "observe"/],
    ['```yaml\nmode: observe\n```', /:\n {2}line 1: [^\n]*`[^\n]*$/],
    ['mode:', /mode: Needs a value/],
    ['mode: [observe]', /Must be a single value/],
    ['observe', /line 1: Must be a mapping/],
    ['__proto__: {mode: observe}', /Unknown key "__proto__"/],
    ['drain: {timeout: 900}', /give each number a unit/],
    ['drain: {timeout: 0s}', /too short/],
    ['drain: {capacityRetries: -1}', /not a count/],
    ['nodes: {maxUnavailable: 0%}', /would let nothing move/],
    ['workloads: {maxUnavailable: 0}', /would let nothing move/],
    ['ceilings: {maxUnavailable: 101%}', /100% is the most/],
    ['reclaim: {threshold: 0.5}', /not a percentage/],
    ['scope: {namespaces: shop}', /Must be a list/],
    ['scope:\n  namespaces:\n  - shop\n  - team-*', /line 4: scope.namespaces\[1\].*without patterns/],
    ['scope: {nodes: ""}', /Is empty/],
    ['scope: {nodes: {pool: spot}}', /Unknown key "pool".*matchLabels/],
    ['scope: {nodes: {matchExpressions: [{key: a, operator: In}]}}', /need values/],
    ['overrides: [{namespaces: []}]', /Is empty/],
    ['nodes: {window: {start: "25:00", end: "01:00"}}', /not a time of day/],
    ['nodes: {window: {start: 1:00, end: 2:00, timeZone: Europe/Berln}}', /such as Europe\/Berlin/],
    ['mode: observe\n---\nmode: enforce', /line 3: A second document/],
    ['scope:\n\tnodes: a', /line 2: Tabs/],
    ['mode: {{ .Values.mode }}', /template/],
    ['scope: &loop {<<: *loop}', /no finished anchor/],
    [configMap('version: 1\nmod: observe\n'), /line 8: Unknown key "mod"/],
    ['kind: ConfigMap\ndata: {policy.yml: ""}', /line 2: .*"policy.yaml: \|"/],
    [Buffer.from('mode: observe', 'utf16le').toString(), /save it as UTF-8/],
  ])('is refused when it is %j', (text, expected) => expect(refusalOf(text)).toMatch(expected));

  it.each([
    ['size', `# ${'é'.repeat(140_000)}`, /larger than 256 KiB/],
    ['brackets', '['.repeat(100_000), /deeper than 20/],
    ['block nesting', '- '.repeat(100_000), /deeper than 20/],
    ['aliases', `a0: &a0 {x: 1}\n${bomb}`, /over 20000 keys and values/],
    ['problems shown', Array.from({ length: 150 }, (_, n) => `key${n}: 1`).join('\n'), /and 50 more$/],
  ])('stops at the limit on %s', (_, text, expected) => expect(refusalOf(text)).toMatch(expected));

  it('never crashes the parser, however it was damaged', () => {
    const junk = fc.constantFrom('', ':', '- ', '\n', '{', '[', '*a', '&a ', '"', '!', '? ', '<<: ', '~', '---\n', '|');
    const property = fc.property(fc.nat(full.length), fc.nat(30), junk, (at, cut, text) => {
      expect(refusalOf(full.slice(0, at) + text + full.slice(at + cut))).toMatch(/^accepted$|line [1-9]/);
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});
