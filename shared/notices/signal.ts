/** What an AWS event says, whatever its wire form. Times are epoch milliseconds, from the event itself. */

export interface LifecycleHook {
  group: string;
  name: string;
  token?: string;
}

interface InstanceSignal {
  instanceId: string;
  at: number;
}

export interface Interruption extends InstanceSignal {
  kind: 'spot' | 'capacity-reservation';
  deadline: number;
}

export interface Rebalance extends InstanceSignal {
  kind: 'rebalance';
}

export interface HookAction extends InstanceSignal {
  kind: 'terminate-hook' | 'launch-hook';
  hook: LifecycleHook;
  /** False when the instance is not serving and will not be: it leaves, or enters, a warm pool unused. */
  inService: boolean;
}

export interface Maintenance extends InstanceSignal {
  kind: 'maintenance';
  /** The same for every page, copy and update of one scheduled change. `at` is the time of the update. */
  eventArn: string;
  code: string;
  startsAt: number;
  endsAt?: number;
  /** The change is over or called off for this instance. */
  closed: boolean;
}

export interface InstanceState extends InstanceSignal {
  kind: 'instance-down' | 'instance-running';
}

export interface NodegroupUpdate {
  kind: 'nodegroup-update';
  at: number;
  cluster: string;
  nodegroup: string;
  updateId: string;
}

export type NodeSignal = Interruption | Rebalance | HookAction | Maintenance | InstanceState;
export type Signal = NodeSignal | NodegroupUpdate;

export type ParsedEvent = { signals: Signal[] } | { ignored: string };
