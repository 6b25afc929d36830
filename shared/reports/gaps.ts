import type { Status, Workflow } from '../workflows/record.js';
import { disjoint, type Span, within } from './spans.js';

export const CAUSES = {
  'before-start': 'from the notice until presurge first looked',
  'no-process': 'no process was watching, between slices or after a crash',
  'between-runs': 'the workflow was stuck or had ended, until it ran again',
  'not-followed': 'the workload was not being followed',
} as const;

/** A stretch that presurge did not observe. */
export interface Gap extends Span {
  cause: keyof typeof CAUSES;
}

const ENDS = ['done', 'stuck', 'aborted', 'scheduled'];

/** The workflow's gaps in the window, and the wait that led up to it. */
export function gapsOf({ request, status }: Workflow, window: Span): Gap[] {
  const askedAt = request.notices.map(({ at }) => at).filter((at) => at <= window.from);
  const lead: Gap[] =
    askedAt.length > 0 ? [{ from: Math.max(...askedAt), to: window.from, cause: 'before-start' }] : [];
  const unwatched = status.unobserved.map(([from, to]): Gap => ({ from, to, cause: 'no-process' }));
  return disjoint([...lead, ...within([...betweenRuns(status, window), ...unwatched], window)]);
}

function betweenRuns({ history }: Status, window: Span): Gap[] {
  const ofNode = history.filter(({ subject }) => subject === undefined);
  return ofNode.flatMap(({ at, stage = '' }, index): Gap[] => {
    if (!ENDS.includes(stage)) return [];
    const restart = ofNode.slice(index).find(({ code }) => code === 'started');
    return [{ from: at, to: restart?.at ?? window.to, cause: 'between-runs' }];
  });
}
