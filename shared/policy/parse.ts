import { type Document, isScalar } from 'yaml';
import type * as z from 'zod/mini';
import { POLICY_KEY, POLICY_NAME } from '../contract/names.js';
import { quote } from '../objects/quote.js';
import { Documents, invalidPolicy } from './documents.js';
import type { Policy } from './policy.js';
import { policySchema } from './schema.js';

/** Reads a policy, or the manifest of the ConfigMap that holds one. Throws an InputError that lists every problem. */
export function parsePolicy(text: string): Policy {
  const file = new Documents(text);
  const configMap = configMapIn(file);
  return validate(configMap ? unwrap(file, configMap) : file);
}

function configMapIn({ all }: Documents): Document.Parsed | undefined {
  const configMaps = all.filter((document) => document.get('kind') === 'ConfigMap');
  if (all.length === 1) return configMaps[0];
  const named = configMaps.filter((document) => document.getIn(['metadata', 'name']) === POLICY_NAME);
  return named.length === 1 ? named[0] : undefined;
}

function unwrap(file: Documents, configMap: Document.Parsed): Documents {
  if (file.duplicateKeys.length > 0) throw invalidPolicy(file.duplicateKeys);
  const entry = configMap.getIn(['data', POLICY_KEY], true);
  if (!isScalar(entry)) {
    const line = file.lineOfPath(configMap, ['data', POLICY_KEY]);
    throw invalidPolicy([
      { line, message: `A ConfigMap holds the policy as text: write "${POLICY_KEY}: |" under data.` },
    ]);
  }
  // Only a literal block keeps its lines. Other styles are counted from the start of the value.
  return new Documents(String(entry.value ?? ''), entry.type === 'BLOCK_LITERAL' ? file.lineOf(entry) : 0);
}

function validate(file: Documents): Policy {
  const [document, second] = file.all;
  if (!document) return policySchema().parse({});
  if (second)
    throw file.refusal(second.contents, 'A second document starts here: a policy is one, so remove the "---".');
  refuseLaterVersion(file, document);
  const result = policySchema().safeParse(file.dataOf(document));
  if (result.success && file.duplicateKeys.length === 0) return result.data;
  const problems = (result.error?.issues ?? [])
    .flatMap(findingsOf)
    .map(({ path, message }) => ({ line: file.lineOfPath(document, path), message }));
  throw invalidPolicy([...file.duplicateKeys, ...problems]);
}

/** Said alone, because a later version's keys would otherwise all look misspelt. */
function refuseLaterVersion(file: Documents, document: Document.Parsed): void {
  const version = Number(document.get('version'));
  if (version > 1) {
    const message = `This is a version ${version} policy and this presurge reads version 1: upgrade presurge.`;
    throw invalidPolicy([{ line: file.lineOfPath(document, ['version']), message }]);
  }
}

function findingsOf(issue: z.core.$ZodIssue): { path: PropertyKey[]; message: string }[] {
  const where = issue.path.length > 0 ? `${formatPath(issue.path)}: ` : '';
  if (issue.code !== 'unrecognized_keys') return [{ path: issue.path, message: where + issue.message }];
  const messages = issue.message.split('\n');
  return issue.keys.map((key, index) => ({ path: [...issue.path, key], message: where + messages[index] }));
}

function formatPath(path: PropertyKey[]): string {
  const steps = path.map((step) => {
    if (typeof step === 'number') return `[${step}]`;
    return /^\w{1,64}$/.test(String(step)) ? `.${String(step)}` : `[${quote(String(step))}]`;
  });
  return steps.join('').replace(/^\./, '');
}
