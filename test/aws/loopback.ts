import { onTestFinished, vi } from 'vitest';
import { type Aws, startAws } from '../lab/aws/aws.js';

/** Loopback AWS for one test, with this process's SDK clients pointed at it. */
export async function loopbackAws(): Promise<Aws> {
  const aws = await startAws({ lab: { url: 'https://127.0.0.1:6443', caPem: 'first CA' } });
  for (const [name, value] of Object.entries(aws.env)) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.useRealTimers();
    vi.unstubAllEnvs();
    await aws.stop();
  });
  return aws;
}
