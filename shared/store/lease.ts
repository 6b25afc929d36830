import { randomUUID } from 'node:crypto';
import { HOME_NAMESPACE, LEASE_NAME } from '../contract/names.js';
import { LEASE_SECONDS } from '../contract/stack.js';
import { type Kube, retrying } from '../kube/client.js';
import { hasStatus, unless } from '../kube/errors.js';
import type { Lease as LeaseObject } from '../objects/types.js';

const ADDRESS = { namespace: HOME_NAMESPACE, name: LEASE_NAME };
const RENEW_MS = 2_500;
/** The holder stops this long before anyone else may start, which covers requests in flight and clocks that differ. */
const MARGIN_MS = 3_000;

/** Who holds the Lease now, if anyone does. */
export async function leaseHolder(kube: Kube): Promise<string | undefined> {
  return holderOf(await kube.get('Lease', ADDRESS), kube.now());
}

/** The right to be the cluster's one writer. */
export class Lease {
  private validUntil = 0;
  private object: LeaseObject | undefined;
  private timer: NodeJS.Timeout | undefined;
  private renewal: Promise<unknown> = Promise.resolve();
  private readonly holder: string;

  constructor(
    private readonly kube: Kube,
    identity: string,
  ) {
    this.holder = `${identity}/${randomUUID().slice(0, 8)}`;
  }

  /** By the wall clock, which also runs while a process is frozen or a laptop sleeps. */
  get isHeld(): boolean {
    return Date.now() < this.validUntil;
  }

  /** False if someone else has it. Once taken, it is renewed until `release`. */
  async acquire(): Promise<boolean> {
    const isTaken = await retrying(async () => {
      this.object = await this.kube.get('Lease', ADDRESS);
      const holder = holderOf(this.object, this.kube.now());
      return (holder === undefined || holder === this.holder) && this.claim().catch(unless(409));
    });
    if (isTaken) this.renewIn(RENEW_MS);
    return isTaken === true;
  }

  async release(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    await this.renewal;
    if (!this.isHeld) return;
    this.validUntil = 0;
    // If this fails, the Lease runs out by itself.
    await this.patch({ holderIdentity: null }).catch(() => {});
  }

  private async claim(): Promise<true> {
    const sentAt = Date.now();
    const renewTime = new Date(this.kube.now()).toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: this.holder, leaseDurationSeconds: LEASE_SECONDS, renewTime };
    this.object = await (this.object
      ? this.patch(spec)
      : this.kube.create('Lease', HOME_NAMESPACE, { metadata: ADDRESS, spec }));
    this.validUntil = sentAt + LEASE_SECONDS * 1000 - MARGIN_MS;
    return true;
  }

  private patch(spec: object): Promise<LeaseObject> {
    return this.kube.patch('Lease', ADDRESS, {
      metadata: { resourceVersion: this.object?.metadata.resourceVersion },
      spec,
    });
  }

  private renewIn(delayMs: number): void {
    this.timer = setTimeout(() => {
      if (!this.isHeld) return;
      this.renewal = this.renew().then((isRenewed) => this.timer && this.renewIn(isRenewed ? RENEW_MS : RENEW_MS / 10));
    }, delayMs);
  }

  private async renew(): Promise<boolean> {
    try {
      return await this.claim();
    } catch (error) {
      if (!hasStatus(error, 404, 409)) return false;
      // Either a reply to an earlier renewal was lost, or the Lease is no longer ours.
      const found = await this.kube.get('Lease', ADDRESS).catch(() => this.object);
      if (found?.spec.holderIdentity === this.holder) this.object = found;
      else this.validUntil = 0;
      return false;
    }
  }
}

function holderOf(lease: LeaseObject | undefined, now: number): string | undefined {
  const { holderIdentity, renewTime = '', leaseDurationSeconds = 0 } = lease?.spec ?? {};
  return now < Date.parse(renewTime) + leaseDurationSeconds * 1000 ? holderIdentity || undefined : undefined;
}
