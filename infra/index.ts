export type { MetricName, SignalName } from '../shared/contract/stack.js';
export type { AlarmName } from './alarms.js';
export { Presurge } from './presurge.js';
export type { AdoptedHook, GroupOrName, PresurgeProps } from './props.js';
