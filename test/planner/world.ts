/**
 * A cluster reduced to what the planner's decisions turn on, so that thousands of interleavings take a second.
 * It shows what the planner decides. What Kubernetes does is tested on the lab.
 */
import { allowedAt } from '../../shared/budgets/arithmetic.js';
import { Forecast } from '../../shared/capacity/forecast.js';
import { Inventory } from '../../shared/objects/inventory.js';
import { KINDS, type Kind } from '../../shared/objects/kinds.js';
import type { Action } from '../../shared/planner/actions.js';
import { patchForMarks } from '../../shared/planner/marks.js';
import { NO_MEMORY, type Snapshot } from '../../shared/planner/snapshot.js';
import { DEFAULT_POLICY } from '../../shared/policy/defaults.js';
import type { Surge } from '../../shared/surge/record.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { countOwnedBy, nodeNamed, object, podOf, referenceTo, type Shape, workloadOf } from './objects.js';

export const HANDED_OVER = 'presurge/handed-over';

export interface App {
  shape: Shape;
  top: any;
  set: any;
  budget?: any;
  guard?: any;
  pods: any[];
  /** The controller is taken to act on a count or a hand-back before these turn Ready. */
  startingAtWrite?: any[];
}

export interface Naming {
  namespace: string;
  node(index: number): string;
  app(index: number): string;
}

const SHORT: Naming = { namespace: 'shop', node: (index) => `node-${index}`, app: (index) => `app-${index}` };

export class World {
  now = Date.UTC(2030, 0, 1);
  watchingSince = this.now;
  policy = { ...DEFAULT_POLICY, nodes: { maxUnavailable: 10 } };
  readonly nodes: any[];
  readonly apps: App[];
  readonly workflows = new Map<string, Workflow>();
  readonly surges = new Map<string, Surge>();
  private serial = 0;

  /** One node for each set of labels, and one more that stays. */
  constructor(leaving: object[], shapes: Shape[], naming = SHORT) {
    this.nodes = [...leaving, {}].map((labels, index) => nodeNamed(naming.node(index), labels));
    this.apps = shapes.map((shape, index) => {
      const parts = workloadOf(naming.app(index), naming.namespace, shape);
      const nodeAt = (place: number): string => this.nodes[Math.min(place, leaving.length)].metadata.name;
      const pods = shape.places.map((place) => podOf(parts.set, shape, ++this.serial, nodeAt(place)));
      for (const pod of pods) this.start(pod, this.now - 3_600_000);
      return { shape, ...parts, pods };
    });
    this.reconcile();
  }

  /** `kinds` are those that have been read so far. */
  snapshot(kinds = Object.keys(KINDS) as Kind[]): Snapshot {
    const inventory = new Inventory();
    // The world changes its pods in place. To the planner, as from the API, each version is a new object.
    const copyOf = (pod: any) => ({ ...pod });
    const objects = [
      ...this.nodes,
      ...this.apps.flatMap(({ top, set, budget, guard, pods }) => [top, set, budget, guard, ...pods.map(copyOf)]),
    ];
    for (const each of objects) if (kinds.includes(each?.kind)) inventory.put(each.kind, each);
    for (const kind of kinds) inventory.markLoaded({ kind });
    const pods = this.apps.flatMap((app) => app.pods.map(copyOf));
    return {
      ...{ now: this.now, watchingSince: this.watchingSince, inventory, memory: NO_MEMORY },
      workflows: [...this.workflows.values()],
      surges: [...this.surges.values()],
      policyFor: () => this.policy,
      forecast: () => new Forecast({ nodes: this.nodes, pods, quotas: [], claims: [], volumes: [] }),
    };
  }

  active({ pods }: App): any[] {
    return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  serving(app: App): any[] {
    const since = this.now - (app.shape.minReadySeconds ?? 0) * 1000;
    return this.active(app).filter(
      (pod) => isReady(pod) && Date.parse(pod.status.conditions[0].lastTransitionTime) <= since,
    );
  }

  starting(): any[] {
    return this.apps.flatMap((app) => this.active(app)).filter((pod) => !isReady(pod));
  }

  start(pod: any, at = this.now): void {
    pod.status = {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: new Date(at).toISOString() }],
    };
  }

  /** Terminating pods finish. */
  reap(): void {
    for (const app of this.apps) app.pods = this.active(app);
  }

  /** The controllers catch up. `pick` settles what Kubernetes leaves to chance: which node, and which of equal pods. */
  reconcile(pick = 0): void {
    const open = this.nodes.filter(
      ({ spec }) => !spec.unschedulable && !spec.taints?.some(({ effect }) => effect === 'NoSchedule'),
    );
    for (const app of this.apps) {
      const { set, top, shape } = app;
      const owned = this.active(app).filter(({ metadata }) => !metadata.annotations?.[HANDED_OVER]);
      set.spec.replicas = top.spec.replicas;
      const rank = (pod: any): number => Number(isReady(pod)) + Number(!app.startingAtWrite?.includes(pod));
      const victims = (pick % 2 ? owned : owned.toReversed()).toSorted((a, b) => rank(a) - rank(b));
      for (const pod of victims.slice(0, Math.max(0, owned.length - set.spec.replicas))) this.terminate(pod);
      const present = shape.kind === 'StatefulSet' ? app.pods.length : owned.length;
      for (let count = present; count < set.spec.replicas; count++) {
        app.pods.push(podOf(set, shape, ++this.serial, open.at(-1 - (pick % open.length)).metadata.name));
      }
      const own = this.active(app).filter(({ metadata }) => !metadata.annotations?.[HANDED_OVER]);
      top.status = { ...top.status, observedGeneration: top.metadata.generation };
      set.status = {
        ...set.status,
        observedGeneration: set.metadata.generation,
        replicas: own.length,
        readyReplicas: own.filter(isReady).length,
      };
      for (const budget of [app.budget, app.guard]) if (budget) budget.status = this.standing(app, budget);
    }
  }

  apply(action: Action): void {
    if ('surge' in action) {
      if (action.type === 'record-surge') this.surges.set(action.surge.workload.uid, action.surge);
      else this.surges.delete(action.surge.workload.uid);
      return;
    }
    if (action.type === 'mark-node') merge(action.object, patchForMarks(action.object, action.marks));
    const app = this.appOf(action);
    const target: any = app?.pods.find(({ metadata }) => metadata.uid === action.object?.metadata.uid) ?? action.object;
    if (action.type === 'hand-over' || action.type === 'hand-back') {
      const isOver = action.type === 'hand-over';
      const mark = isOver ? `${app.set.metadata.name}/${app.set.metadata.uid}` : null;
      merge(target.metadata, {
        ownerReferences: [referenceTo(isOver ? app.top : app.set)],
        annotations: { [HANDED_OVER]: mark },
      });
    }
    if (action.type === 'tune' || action.type === 'hand-back')
      app.startingAtWrite = app.pods.filter((pod) => !isReady(pod));
    if (action.type === 'tune') {
      const metadata = {
        generation: target.metadata.generation + 1,
        managedFields: [{ manager: 'kubectl' }, ...countOwnedBy('presurge')],
      };
      merge(target, { metadata, spec: action.values });
    }
    if (action.type === 'disown') target.metadata.managedFields = [{ manager: 'kubectl' }];
    if (action.type === 'delete' || (action.type === 'evict' && this.admitsEviction(app, target)))
      this.terminate(target);
    if (action.type === 'lift-guard') app.guard = undefined;
    if (action.type === 'set-guard') {
      const { name, namespace, selector, minAvailable } = action.guard;
      const spec = { selector, minAvailable, unhealthyPodEvictionPolicy: 'AlwaysAllow' };
      app.guard = object('PodDisruptionBudget', name, namespace, {
        metadata: { labels: { 'presurge/guard': 'true' } },
        spec,
      });
    }
  }

  appOf(action: Action): App {
    const uid =
      'surge' in action
        ? action.surge.workload.uid
        : action.type === 'set-guard'
          ? action.guard.owner.uid
          : action.object.metadata.uid;
    return this.apps.find(({ top, set, guard, pods }) =>
      [top, set, guard, ...pods].some((each) => each?.metadata.uid === uid),
    ) as App;
  }

  private standing(app: App, { spec }: any): object {
    const healthy = this.active(app).filter(isReady).length;
    const expectedPods = typeof spec.minAvailable === 'number' ? app.pods.length : app.top.spec.replicas;
    const desiredHealthy = 1_000 - allowedAt(spec, 1_000, expectedPods);
    const disruptionsAllowed = allowedAt(spec, healthy, expectedPods);
    return { observedGeneration: 1, expectedPods, desiredHealthy, currentHealthy: healthy, disruptionsAllowed };
  }

  private admitsEviction({ budget, guard }: App, pod: any): boolean {
    const status = (budget ?? guard)?.status;
    if (!status || !isReady(pod)) return true;
    if (!(status.disruptionsAllowed > 0)) return false;
    status.disruptionsAllowed--;
    return true;
  }

  private terminate({ metadata }: any): void {
    metadata.deletionTimestamp = new Date(this.now + 30_000).toISOString();
  }
}

function isReady(pod: any): boolean {
  return pod.status.phase === 'Running';
}

function merge(target: any, patch: object = {}): void {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete target[key];
    else if (typeof value !== 'object' || Array.isArray(value)) target[key] = value;
    else {
      target[key] ??= {};
      merge(target[key], value);
    }
  }
}
