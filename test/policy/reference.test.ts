import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { parsePolicy } from '../../shared/policy/parse.js';
import { policyJsonSchema } from '../../shared/policy/schema.js';
import { SETTING_ANNOTATIONS } from '../../shared/policy/settings.js';

const page = readFileSync('docs/policy.md', 'utf8');
const schema: any = policyJsonSchema();

it('publishes the JSON Schema that the code generates (update it with vitest -u)', async () => {
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../docs/policy.schema.json');
});

it.each([
  ['the full policy', readFileSync('test/fixtures/v1/policy.yaml', 'utf8'), true],
  ['empty sections', 'scope:\noverrides:', true],
  ['a misspelt key', 'drain: {timout: 1m}', false],
  ['a duration without a unit', 'drain: {timeout: 60}', false],
  ['a window without an end', 'nodes: {window: {start: "01:00"}}', false],
])('lets an editor judge %s', (_, text, valid) => {
  expect(new Ajv({ allowUnionTypes: true }).validate(schema, parse(text))).toBe(valid);
});

it('documents every key with its default, and every annotation', () => {
  const rows = page.split('\n');
  for (const [section, { properties = {} }] of Object.entries<any>(schema.properties)) {
    for (const [key, { default: fallback }] of Object.entries<any>(properties)) {
      const row = rows.find((line) => line.startsWith(`| \`${section}.${key}\` |`));
      expect(row, `${section}.${key}`).toContain(
        fallback === undefined || Array.isArray(fallback) ? key : `| \`${fallback}\` |`,
      );
    }
  }
  for (const annotation of SETTING_ANNOTATIONS.keys()) expect(page).toContain(`\`${annotation}\``);
});

it('shows only examples that parse', () => {
  const examples = [...page.matchAll(/```yaml\n([^`]+)```/g)].map(([, text]) => parsePolicy(text));
  expect(examples.length).toBeGreaterThan(0);
});
