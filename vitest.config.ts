import { defineConfig } from 'vitest/config';
import { safeEnvironment } from './test/lab/safe-environment.js';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/lab/global-setup.ts'],
    env: safeEnvironment,
    pool: 'forks',
    maxWorkers: 3,
    maxConcurrency: 8,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
