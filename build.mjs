import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';

const { build, transform } = await import('esbuild').catch(() => {
  // npm builds a git dependency without its devDependencies when the install is global.
  console.error(
    'The build needs the devDependencies: run "npm ci". For a global install from a git URL, run ' +
      '"npm pack URL" and then "npm install --global" with the file that it writes.',
  );
  process.exit(1);
});

const FUNCTIONS = ['intake', 'step', 'sweep'];
const BIN = 'dist/cli/presurge.cjs';
const OUTPUT = { platform: 'node', target: 'node20', minify: true };

process.chdir(import.meta.dirname);

function folderOf(dependency) {
  return dirname(createRequire(import.meta.url).resolve(`${dependency}/package.json`));
}

async function bundle(options) {
  const { outputFiles } = await build({
    bundle: true,
    ...OUTPUT,
    // The ES module builds of the SDK can be tree-shaken; the CommonJS ones cannot.
    mainFields: ['module', 'main'],
    alias: {
      // So it is with yaml, whose ES module build is the one for browsers.
      yaml: join(folderOf('yaml'), 'browser/index.js'),
      // log-update's choice takes a tenth of a second to compile its pattern for emoji.
      'string-width': 'fast-string-width',
    },
    absWorkingDir: import.meta.dirname,
    logLevel: 'warning',
    write: false,
    ...options,
  });
  return outputFiles;
}

/** Gives the importers that match `within` other source for these modules. Each import that it lacks fails the build. */
function replacing(within, sources) {
  const names = Object.keys(sources).map((name) => name.replaceAll('.', '\\.'));
  const setup = (plugin) => {
    plugin.onResolve({ filter: new RegExp(`^(${names.join('|')})$`) }, ({ path, importer }) =>
      within.test(importer) ? { path, namespace: 'replaced' } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'replaced' }, ({ path }) => ({
      contents: sources[path],
      resolveDir: import.meta.dirname,
    }));
  };
  return { name: 'replacing', setup };
}

// Lambda puts the role's credentials in the environment, so profiles, SSO and instance metadata are dead weight.
const LAMBDA_CREDENTIALS = replacing(/@aws-sdk/, {
  '@aws-sdk/credential-provider-node': "export { fromEnv as defaultProvider } from '@aws-sdk/credential-provider-env';",
});

// KubeConfig imports the generated API and a fetch library, for methods that presurge never calls.
const LEAN_KUBECONFIG = replacing(/client-node.dist.config\.js$/, {
  './gen/index.js': 'export let createConfiguration, ServerConfiguration;',
  'node-fetch': 'export let Headers;',
  'socks-proxy-agent':
    "export function SocksProxyAgent(...args) { return new (require('socks-proxy-agent').SocksProxyAgent)(...args); }",
});

// Split, so that a start parses only the code that it needs. esbuild splits only ES modules, and CommonJS loads
// faster, so each chunk is converted.
async function program(options) {
  const chunks = await bundle({ format: 'esm', splitting: true, outExtension: { '.js': '.cjs' }, ...options });
  const asCommonJs = { ...OUTPUT, format: 'cjs', supported: { 'dynamic-import': false } };
  return Promise.all(
    chunks.map(async ({ path, text }) => ({ path, contents: (await transform(text, asCommonJs)).code })),
  );
}

function lambda(name) {
  const entryPoints = { index: `functions/${name}.ts` };
  return program({ entryPoints, outdir: `dist/functions/${name}`, plugins: [LAMBDA_CREDENTIALS] });
}

async function commandLine() {
  const files = await program({ entryPoints: ['cli/presurge.ts'], outdir: dirname(BIN), plugins: [LEAN_KUBECONFIG] });
  const bin = files.find((file) => file.path === resolve(BIN));
  // The entry goes last, so that it never names a chunk that is not there yet.
  return [...files.filter((file) => file !== bin), { ...bin, mode: 0o755 }];
}

// One CommonJS copy serves both `require` and `import`, so an app that mixes them has one class.
async function construct() {
  const files = await bundle({
    entryPoints: ['infra/index.ts'],
    format: 'cjs',
    minify: false,
    external: ['aws-cdk-lib', 'constructs'],
    outfile: 'dist/index.cjs',
    define: { 'import.meta.url': '__moduleUrl' },
    banner: { js: "'use strict';\nconst __moduleUrl = require('node:url').pathToFileURL(__filename);" },
  });
  return [...files, { path: 'dist/index.mjs', contents: "export * from './index.cjs';\n" }];
}

async function declarations() {
  const tsc = join(folderOf('typescript'), 'bin/tsc');
  const out = await mkdtemp(join(tmpdir(), 'presurge-types-'));
  try {
    await promisify(execFile)(process.execPath, [tsc, '-p', 'infra/tsconfig.build.json', '--outDir', out]);
    const emitted = (await filesUnder(out)).map(async (path) => ({
      path: join('dist/types', relative(out, path)),
      contents: await readFile(path),
    }));
    return [
      ...(await Promise.all(emitted)),
      { path: 'dist/types/package.json', contents: '{ "type": "commonjs" }\n' },
      { path: 'dist/index.d.mts', contents: "export * from './types/infra/index.js';\n" },
    ];
  } finally {
    await rm(out, { recursive: true });
  }
}

async function filesUnder(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => resolve(entry.parentPath, entry.name));
}

// Tests and other builds may be using dist/, so each file is replaced in one step.
async function publish(files) {
  for (const { path, contents, mode } of files) {
    const draft = `${path}.${process.pid}.tmp`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, contents, { mode });
    await rename(draft, path);
  }
  return files.map((file) => resolve(file.path));
}

// A file newer than this build belongs to another one that is running.
async function removeStale(current) {
  for (const path of await filesUnder('dist')) {
    if (current.has(path)) continue;
    const stats = await stat(path).catch(() => undefined);
    if (stats && stats.mtimeMs < performance.timeOrigin) await rm(path, { force: true });
  }
}

const parts = [...FUNCTIONS.map(lambda), commandLine(), construct(), declarations()];
const results = await Promise.allSettled(parts.map((part) => part.then(publish)));
const failures = results.filter((result) => result.status === 'rejected');
// esbuild has printed its own errors already.
for (const { reason } of failures) if (!reason.errors) console.error(reason.stdout || reason);
if (failures.length > 0) process.exitCode = 1;
else await removeStale(new Set(results.flatMap((result) => result.value)));
