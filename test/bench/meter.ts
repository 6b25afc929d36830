import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import type { Cloud } from '../lab/aws/cloud.js';

export interface Meter {
  /** What the API server has sent so far, as it went over the wire. */
  bytes: number;
  /** For the command line. */
  kubeconfig: string;
}

/** Puts a counting TCP relay between presurge and the API server. Start it before the functions first run. */
export async function startMeter({ lab, aws }: Cloud): Promise<Meter> {
  const meter = { bytes: 0, kubeconfig: join(lab.folder, 'metered.kubeconfig') };
  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: '127.0.0.1', port: Number(new URL(lab.url).port), noDelay: true });
    pipeline(client, server, client, () => {});
    server.on('data', (chunk) => {
      meter.bytes += chunk.length;
    });
  });
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const direct = await readFile(lab.kubeconfig('presurge'), 'utf8');
  await writeFile(meter.kubeconfig, direct.replace(lab.url, url), { mode: 0o600 });
  aws.attach({ url, caPem: lab.caPem });
  return meter;
}
