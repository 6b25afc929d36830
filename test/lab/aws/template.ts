import { execFile } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { SignalName } from '../../../shared/contract/stack.js';
import { CLUSTER } from './account.js';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const CACHE = join(ROOT, 'node_modules/.cache/presurge/templates');
const PROGRAM = 'test/lab/aws/synthesize.ts';

export interface Template {
  Resources: Record<string, { Type: string; Properties?: any }>;
  Outputs?: Record<string, { Value: unknown; Description?: string }>;
}

/** The construct's props that are plain data. */
export interface StackProps {
  cluster?: string;
  signals?: SignalName[];
  autoScalingGroups?: string[];
  launchHook?: boolean;
  adoptedHooks?: { group: string; name: string }[];
  /** Notify `TOPIC_ARN`. */
  topic?: boolean;
  /** Notify the address in `WEBHOOK_SECRET_ARN`. */
  webhook?: boolean;
  /** Add a role with `grantOperate`. */
  operator?: boolean;
}

/** CDK takes seconds to load, so a template is kept on disk until something that it is made from changes. */
export async function synthesize(props: StackProps = {}): Promise<Template> {
  const json = JSON.stringify({ cluster: CLUSTER, ...props });
  const file = join(CACHE, `${fingerprint(json)}.json`);
  if (!existsSync(file)) {
    mkdirSync(CACHE, { recursive: true });
    // Test files run side by side: none may read half a template.
    const draft = `${file}.${randomUUID()}`;
    const env = { ...process.env, CDK_DISABLE_CLI_TELEMETRY: 'true', AWS_EC2_METADATA_DISABLED: 'true' };
    await promisify(execFile)(process.execPath, ['--import', 'tsx', PROGRAM, json, draft], { cwd: ROOT, env });
    renameSync(draft, file);
  }
  return JSON.parse(readFileSync(file, 'utf8'));
}

function fingerprint(props: string): string {
  const sources = ['infra', 'shared/contract'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, String(name))),
  );
  const files = [...sources.filter((name) => name.endsWith('.ts')).sort(), PROGRAM, 'test/lab/aws/account.ts'];
  const hash = createHash('sha256').update(props);
  for (const file of [...files, 'node_modules/aws-cdk-lib/package.json']) {
    hash.update(file).update(readFileSync(join(ROOT, file)));
  }
  return hash.digest('hex').slice(0, 24);
}
