/** The fixtures come from real runs of the first release. A failure here is mended in the code, never in them. */
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../shared/contract/errors.js';
import { controlsOf } from '../../shared/store/controls.js';
import { contentsOf, textOf } from '../../shared/store/layout.js';
import { decodeSurge } from '../../shared/surge/record.js';
import { decodeMessage } from '../../shared/workflows/message.js';
import { decodeWorkflow } from '../../shared/workflows/record.js';

const FOLDER = new URL('../fixtures/v1/', import.meta.url);
const read = (path: string) => readFileSync(new URL(path, FOLDER), 'utf8');

const FORMATS = [
  ['messages', decodeMessage, 'step message', ['launch', 'tidy', 'workflow', 'workflow-with-hook']],
  ['workflows', decodeWorkflow, 'workflow record', ['done', 'running', 'stuck', 'upgrade']],
  ['surges', decodeSurge, 'surge record', ['floor', 'replicas']],
] as const;

describe.for(FORMATS)('version 1 %s', ([folder, decode, what, names]) => {
  it('are all tested', () => {
    expect(readdirSync(new URL(folder, FOLDER)).sort()).toEqual(names.map((name) => `${name}.json`).sort());
  });

  it.for(names)('open with nothing dropped: %s', (name) => {
    const text = read(`${folder}/${name}.json`);
    expect(decode(text)).toMatchObject(JSON.parse(text));
  });

  it.for(names)('are refused clearly under a later version: %s', (name) => {
    const later = JSON.stringify({ ...JSON.parse(read(`${folder}/${name}.json`)), version: 2 });
    expect(() => decode(later)).toThrow(InputError);
    expect(() => decode(later)).toThrow(`The ${what} has format version 2, from a later presurge. Upgrade this one.`);
  });
});

describe('a version 1 workflow record', () => {
  it.for(FORMATS[1][3])('is written back whole: %s', (name) => {
    const text = read(`workflows/${name}.json`);
    expect(JSON.parse(textOf(decodeWorkflow(text)))).toMatchObject(JSON.parse(text));
  });

  it('is still read beside one of a later version, which is named', () => {
    const record = JSON.parse(read('workflows/running.json'));
    const map = (name: string, version: number): any => ({
      metadata: { name, labels: { 'presurge/record': 'workflow' } },
      data: { 'record.json': JSON.stringify({ ...record, version }) },
    });
    const { workflows, unreadable } = contentsOf([map('wf-later', 2), map(record.id, 1)]);
    expect(workflows.map(({ id }) => id)).toEqual([record.id]);
    expect(unreadable).toEqual([expect.stringMatching(/^wf-later: .* format version 2/)]);
  });
});

describe('the version 1 cluster state', () => {
  const state = () => JSON.parse(read('state/paused.json'));

  it('opens with nothing dropped', () => {
    const { version, ...stored } = state().data;
    const opened = Object.entries(controlsOf(undefined, state())).map(([key, value]) => [key, String(value)]);
    expect([version, Object.fromEntries(opened)]).toMatchObject(['1', stored]);
    expect(Object.keys(stored)).toEqual(expect.arrayContaining(['pausedBy', 'sweptAt', 'lastValidPolicy']));
  });

  it('supplies its policy while the present one is invalid', () => {
    const invalid: any = { data: { 'policy.yaml': 'nodes: [' } };
    expect(controlsOf(invalid, state()).policy.nodes.maxUnavailable).toBe('100%');
  });
});
