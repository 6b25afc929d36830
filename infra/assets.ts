import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Fault } from '../shared/contract/errors.js';
import type { FunctionName } from './sizing.js';

/** The folder of a function's prebuilt bundle. This file runs from infra/ or from dist/, both at the package's top. */
export function bundleFolder(name: FunctionName): string {
  const folder = fileURLToPath(new URL(`../dist/functions/${name}`, import.meta.url));
  if (existsSync(join(folder, 'index.cjs'))) return folder;
  throw new Fault(
    `The ${name} function is not built: ${folder} has no index.cjs. Install scripts were probably skipped. ` +
      'Install presurge again without --ignore-scripts, or run "npm run build" in its checkout.',
  );
}
