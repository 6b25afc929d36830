import { App } from 'aws-cdk-lib/core';
import { Fault } from '../shared/contract/errors.js';
import { stackFromContext } from './stack.js';

try {
  const app = new App({ autoSynth: false });
  stackFromContext(app);
  app.synth();
} catch (error) {
  if (!(error instanceof Fault)) throw error;
  console.error(`presurge: ${error.message}`);
  process.exitCode = 2;
}
