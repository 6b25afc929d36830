import type { Api } from './api.js';
import { pathOf } from './paths.js';
import { podPath } from './pods.js';
import { until } from './until.js';
import type { OnEvent, Watch } from './watch.js';

export const LAB_NAMESPACE = 'lab-system';

/** A pod that no scheduler picks up. */
export const MARKER_POD = {
  metadata: { generateName: 'marker-' },
  spec: { schedulerName: 'none', containers: [{ name: 'marker', image: 'marker' }] },
};

/** The lab's one watch on all pods, shared by the kubelets, the scenes and the observers. */
export class PodFeed {
  private readonly listeners = new Set<OnEvent>();
  private watch!: Watch;

  constructor(private readonly api: Api) {}

  async start(): Promise<void> {
    this.watch = await this.api.watch(pathOf('Pod'), (event) => {
      if (event.object.metadata.namespace === LAB_NAMESPACE) return;
      for (const listener of this.listeners) listener(event);
    });
  }

  get relists(): number {
    return this.watch.relists;
  }

  pods(namespace?: string): any[] {
    return [...this.watch.objects.values()].filter(({ metadata }) =>
      namespace ? metadata.namespace === namespace : metadata.namespace !== LAB_NAMESPACE,
    );
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: OnEvent): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** A watch is ordered: once a pod written now has arrived, so has everything before it. */
  async caughtUp(): Promise<void> {
    const marker = await this.api.create(pathOf('Pod', LAB_NAMESPACE), MARKER_POD);
    await until(() => this.watch.objects.has(marker.metadata.uid), 'the pod watch to catch up');
    await this.api.delete(podPath(marker));
  }
}
