// How the stand-in moves an update along. Each function edits the status that the pass will write.
import { isHalted, isWhole, playSteps, targetSizes } from './targets.js';

export function beginUpdate(status, hash: string): void {
  Object.assign(status, { currentPodHash: hash, stableRS: status.stableRS ?? hash, currentStepIndex: 0, abort: false });
  status.blueGreen = {};
  unpause(status);
}

export function progress(rollout, status, newest): void {
  const { canary, blueGreen } = rollout.spec.strategy;
  const isReady = isWhole(newest, targetSizes(rollout, status)[0]);
  if (status.abort) unpause(status);
  const mayAdvance = status.stableRS !== status.currentPodHash && !status.abort && !rollout.spec.paused;
  if (canary?.trafficRouting) shiftTraffic(rollout, status, newest, isReady);
  if (mayAdvance && canary && !isHalted(rollout, status)) advanceCanary(canary, status, isReady);
  if (mayAdvance && blueGreen && isReady) advanceBlueGreen(blueGreen, status);
  if (canary && status.stableRS === status.currentPodHash) status.currentStepIndex = canary.steps?.length ?? 0;
  if (blueGreen) {
    status.blueGreen = { ...status.blueGreen, activeSelector: status.stableRS, previewSelector: status.currentPodHash };
  }
}

export function phaseOf(rollout, status, newest): string {
  if (status.abort) return 'Degraded';
  if (rollout.spec.paused || status.pauseConditions) return 'Paused';
  return status.stableRS === status.currentPodHash && isWhole(newest) ? 'Healthy' : 'Progressing';
}

function shiftTraffic(rollout, status, newest, isReady: boolean): void {
  const { full, traffic } = playSteps(rollout, status);
  const isShut = status.abort || status.stableRS === status.currentPodHash || !newest.status.availableReplicas;
  if (!isShut && !isReady) return;
  const weight = isShut ? 0 : traffic;
  status.canary = { weights: { canary: { weight }, stable: { weight: full - weight } } };
}

function advanceCanary({ steps = [] }: any, status, isReady: boolean): void {
  const step = steps[status.currentStepIndex];
  if (!(step?.pause ? sitOut(status, 'CanaryPauseStep', step.pause.duration) : isReady)) return;
  if (step) status.currentStepIndex++;
  else status.stableRS = status.currentPodHash;
}

function advanceBlueGreen({ autoPromotionEnabled = true }, status): void {
  if (status.blueGreen.scaleUpPreviewCheckPoint) {
    status.stableRS = status.currentPodHash;
    status.blueGreen = {};
  } else if (autoPromotionEnabled || sitOut(status, 'BlueGreenPause')) {
    status.blueGreen.scaleUpPreviewCheckPoint = true;
  }
}

/** True once the pause is over: its seconds have passed, or a user has promoted by clearing the condition. */
function sitOut(status, reason: string, seconds = Number.POSITIVE_INFINITY): boolean {
  if (!status.controllerPause) {
    Object.assign(status, {
      controllerPause: true,
      pauseConditions: [{ reason, startTime: new Date().toISOString() }],
    });
  }
  const [pause] = status.pauseConditions ?? [];
  if (pause && Date.now() - Date.parse(pause.startTime) < Number.parseFloat(`${seconds}`) * 1000) return false;
  unpause(status);
  return true;
}

function unpause(status): void {
  delete status.pauseConditions;
  delete status.controllerPause;
}
