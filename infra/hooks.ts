import { CfnLifecycleHook } from 'aws-cdk-lib/aws-autoscaling';
import type { Construct } from 'constructs';
import type { OwnHook, Transition } from './hook-plan.js';

/** Heartbeats come about each minute, so several may be missed before the instance is let go. */
const HEARTBEAT_TIMEOUT_SECONDS = 300;

const TRANSITIONS: Record<Transition, string> = {
  terminate: 'autoscaling:EC2_INSTANCE_TERMINATING',
  launch: 'autoscaling:EC2_INSTANCE_LAUNCHING',
};

/** The hook needs no target and no role: Auto Scaling puts every lifecycle action on the default bus. */
export function createHook(scope: Construct, hook: OwnHook): CfnLifecycleHook {
  return new CfnLifecycleHook(scope, hook.id, {
    autoScalingGroupName: hook.group,
    lifecycleHookName: hook.name,
    lifecycleTransition: TRANSITIONS[hook.transition],
    heartbeatTimeout: HEARTBEAT_TIMEOUT_SECONDS,
    defaultResult: 'CONTINUE',
  });
}
