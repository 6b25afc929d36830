/** Shows the functions' log lines as they come. */
import { wrapped } from '../../cli/views/text.js';
import type { Stack } from '../lab/aws/deploy.js';
import type { LogLine } from '../lab/aws/lambda.js';
import { paint, say, WIDTH } from './screen.js';

const WIDTHS = { time: 8, subject: 15, stage: 12 };
const MARGIN = WIDTHS.time + 2 + WIDTHS.subject + WIDTHS.stage;

/** Shows every error, and of the lines worth showing, the first of each stage. */
export async function showingSteps<T>(
  stack: Stack,
  work: () => Promise<T>,
  isWorthShowing: (line: LogLine) => boolean = () => true,
): Promise<T> {
  const startedAt = Date.now();
  const shown = new Set<string>();
  const stopListening = stack.onLog((line) => {
    const key = `${line.workflow} ${line.workload} ${line.stage}`;
    if (line.level !== 'ERROR' && (!line.workflow || shown.has(key) || !isWorthShowing(line))) return;
    shown.add(key);
    say(...linesOf(line, startedAt));
  });
  return work().finally(stopListening);
}

function linesOf(
  { function: source, level, node = '', workload, stage = source, message }: LogLine,
  startedAt: number,
): string[] {
  const time = `${((Date.now() - startedAt) / 1000).toFixed(1)} s`.padStart(WIDTHS.time);
  const subject = `${workload?.split('/').at(-1) ?? node} `.padEnd(WIDTHS.subject);
  const tone = level !== 'INFO' ? paint.red : ['done', 'finish'].includes(stage) ? paint.green : paint.yellow;
  const [first = '', ...rest] = wrapped(message, ' '.repeat(MARGIN), WIDTH);
  const lead = `${paint.dim(time)}  ${workload ? paint.cyan(subject) : subject}${tone(stage.padEnd(WIDTHS.stage))}`;
  return [lead + first.trimStart(), ...rest];
}
