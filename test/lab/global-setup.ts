import { ensureBinaries } from './binaries.js';

/** Installs before any test's clock starts. */
export async function setup(): Promise<void> {
  await ensureBinaries();
}
