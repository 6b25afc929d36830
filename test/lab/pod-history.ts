import type { PodSpans, Span } from './availability.js';
import { conditionOf, isFinished, isReady, isTerminating } from './pods.js';

/** Times are epoch milliseconds at which the observer saw it; what was already so carries the observer's start. */
export interface PodRecord {
  name: string;
  namespace: string;
  uid: string;
  app?: string;
  hash?: string;
  node?: string;
  createdAt: number;
  readyAt?: number;
  terminatingAt?: number;
  goneAt?: number;
  /** The grace period its deletion was first given. */
  graceSeconds?: number;
  leftBy?: 'eviction' | 'deletion';
}

/** One pod's life, as watch events tell it. */
export class PodHistory {
  readonly record: PodRecord;
  minReadySeconds = 0;
  private readonly readiness: (Span & { transition: number })[] = [];
  private inactiveAt = Infinity;

  constructor(pod: any, now: number) {
    const { name, namespace, uid, labels = {} } = pod.metadata;
    const hash = labels['pod-template-hash'] ?? labels['rollouts-pod-template-hash'];
    this.record = { name, namespace, uid, app: labels.app, hash, createdAt: now };
  }

  see(pod: any, gone: boolean, now: number): void {
    const leaving = gone || isTerminating(pod);
    this.record.node = pod.spec.nodeName;
    if (leaving) this.seeLeaving(pod, now);
    if (gone) this.record.goneAt = now;
    if (leaving || isFinished(pod)) this.inactiveAt = Math.min(this.inactiveAt, now);
    this.seeReadiness(pod, !leaving && isReady(pod), now);
  }

  spans(): PodSpans {
    const { createdAt, goneAt = Infinity } = this.record;
    return {
      // Kubernetes counts minReadySeconds from the condition's own time, which is cut to whole seconds.
      serving: this.readiness.map(({ from, to, transition }) => ({
        from: this.minReadySeconds > 0 ? Math.max(from, transition + this.minReadySeconds * 1000) : from,
        to,
      })),
      active: { from: createdAt, to: this.inactiveAt },
      present: { from: createdAt, to: goneAt },
    };
  }

  private seeLeaving(pod: any, now: number): void {
    if (this.record.terminatingAt !== undefined) return;
    const disruption = conditionOf(pod, 'DisruptionTarget');
    const evicted = disruption?.status === 'True' && disruption.reason === 'EvictionByEvictionAPI';
    this.record.terminatingAt = now;
    this.record.graceSeconds = pod.metadata.deletionGracePeriodSeconds;
    this.record.leftBy = evicted ? 'eviction' : 'deletion';
  }

  private seeReadiness(pod: any, ready: boolean, now: number): void {
    const open = this.readiness.find((span) => span.to === Infinity);
    if (open && !ready) open.to = now;
    if (open || !ready) return;
    this.record.readyAt ??= now;
    const transition = Date.parse(conditionOf(pod, 'Ready').lastTransitionTime);
    this.readiness.push({ from: now, to: Infinity, transition });
  }
}
