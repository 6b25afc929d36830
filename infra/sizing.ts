import { SLICE_SECONDS } from '../shared/contract/stack.js';

export type FunctionName = 'intake' | 'step' | 'sweep';

/** CPU follows memory. The functions on a notice's path get it for speed; the sweep's is most of the idle compute. */
export const SIZES: Record<FunctionName, { memoryMb: number; timeoutSeconds: number }> = {
  intake: { memoryMb: 1024, timeoutSeconds: 15 },
  step: { memoryMb: 1024, timeoutSeconds: SLICE_SECONDS + 10 },
  sweep: { memoryMb: 512, timeoutSeconds: 50 },
};

export interface Redelivery {
  visibilitySeconds: number;
  /** How long a failing message is retried before it is dead-lettered. */
  retrySeconds: number;
}

/** AWS advises six times the function's timeout, but a crash would then cost a whole spot notice. */
export const REDELIVERY: Record<'events' | 'steps', Redelivery> = {
  events: { visibilitySeconds: SIZES.intake.timeoutSeconds + 3, retrySeconds: 900 },
  steps: { visibilitySeconds: SIZES.step.timeoutSeconds + 3, retrySeconds: 600 },
};
