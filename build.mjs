import { rm } from 'node:fs/promises';
import { build } from 'esbuild';

const FUNCTIONS = ['intake', 'step', 'sweep'];

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  minify: true,
  // The ES module builds of the SDK can be tree-shaken; the CommonJS ones cannot.
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

await rm('dist', { recursive: true, force: true });
await Promise.all([
  ...FUNCTIONS.map((name) =>
    build({
      ...common,
      entryPoints: [`functions/${name}.ts`],
      format: 'cjs',
      outfile: `dist/functions/${name}/index.cjs`,
    }),
  ),
  // Split, so that a command loads only the code it runs.
  build({
    ...common,
    entryPoints: ['cli/presurge.ts'],
    format: 'esm',
    splitting: true,
    outdir: 'dist/cli',
    banner: { js: "import { createRequire as __req } from 'node:module'; const require = __req(import.meta.url);" },
  }),
]);
