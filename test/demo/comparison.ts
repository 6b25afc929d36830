import { aligned } from '../../cli/views/text.js';
import { faultOf, secondsToWhole, shortOfCapacity, type Trial, type WorkloadResult } from '../bench/trial.js';
import { indented, paint, say, sayHeading } from './screen.js';

const MEASURES: Record<string, (workload: WorkloadResult) => string> = {
  'Lowest serving count': ({ lowestServing, initialServing }) =>
    judged(lowestServing === initialServing, `${lowestServing} of ${initialServing}`),
  'Seconds of outage': ({ lowestServing, secondsAtZero }) => judged(lowestServing > 0, secondsAtZero.toFixed(1)),
  'Final replica count': ({ finalReplicas, initialServing }) =>
    judged(finalReplicas === initialServing, String(finalReplicas)),
};

/** Prints both trials side by side. Returns whether presurge kept its promise. */
export function compare(presurge: Trial, rivalName: string, rival: Trial): boolean {
  const trials = [presurge, rival];
  const byWorkload = Object.entries(MEASURES).flatMap(([measure, cell]) =>
    presurge.workloads.map(({ app }, index) => [
      index === 0 ? measure : '',
      paint.cyan(app),
      ...trials.map(({ workloads }) => cell(workloads[index] as WorkloadResult)),
    ]),
  );
  const rows = [
    ['', '', paint.bold('presurge'.padEnd(14)), paint.bold(rivalName)],
    ...byWorkload,
    ['Pods left behind', '', ...trials.map(leftBehind)],
    ['Time taken', '', ...trials.map(timeTaken)],
  ];
  sayHeading("As the lab's observer measured them");
  say(...indented(aligned(rows)));
  const lost = shortOfCapacity(presurge).map(({ app }) => app);
  const fault = lost.length > 0 ? `lost capacity in ${lost.join(', ')}` : faultOf(presurge);
  say('', fault ? paint.red(`✗ presurge failed: ${fault}`) : paint.green('✓ presurge moved every pod with no outage.'));
  return !fault;
}

function leftBehind({ stranded }: Trial): string {
  return judged(stranded.length === 0, stranded.map(({ app }) => app).join(', ') || 'none');
}

function timeTaken(trial: Trial): string {
  const seconds = secondsToWhole(trial);
  if (seconds && !trial.failure) return paint.green(`${seconds.toFixed(1)} s`);
  return paint.red(`gave up after ${((trial.endedAt - trial.startedAt) / 1000).toFixed(1)} s`);
}

function judged(isGood: boolean, text: string): string {
  return isGood ? paint.green(text) : paint.red(text);
}
