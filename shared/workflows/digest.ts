import { formatDuration } from '../objects/durations.js';
import { remedyFor } from '../reasons/verdict.js';
import type { Workflow } from './record.js';

export interface Digest {
  subject: string;
  lines: string[];
}

const ORDER = ['stuck', 'aborted', 'done', 'started'] as const;
type News = (typeof ORDER)[number];

/** One message for all that started or ended in the interval, worst first. Undefined if nothing did. */
export function digestOf(cluster: string, workflows: Workflow[], after: number, upTo: number): Digest | undefined {
  const isWithin = (time: number | undefined): boolean => time !== undefined && time > after && time <= upTo;
  const newsOf = ({ status }: Workflow): News | undefined => {
    // Every cordon in the cluster opens an assist, and most have nothing to do.
    if (status.response !== 'drain' && status.moves.length === 0) return undefined;
    if (isWithin(status.endedAt)) return ORDER.find((state) => state === status.state);
    return isWithin(status.startedAt) ? 'started' : undefined;
  };
  const groups = ORDER.map((news) => ({ news, members: workflows.filter((each) => newsOf(each) === news) })).filter(
    ({ members }) => members.length > 0,
  );
  if (groups.length === 0) return undefined;
  return {
    subject: `presurge on ${cluster}: ${groups.map(({ news, members }) => `${members.length} ${news}`).join(', ')}`,
    lines: groups.flatMap(({ news, members }) => members.map((workflow) => lineFor(news, workflow))),
  };
}

function lineFor(news: News, { id, node, status }: Workflow): string {
  const head = `${news}: ${node.name} (${status.trigger}, ${id})`;
  if (news === 'started') return head;
  if (news === 'stuck') return `${head}. ${status.verdict.message} ${remedyFor(status.verdict) ?? ''}`.trim();
  const endedAt = status.endedAt ?? 0;
  return `${head} after ${formatDuration(endedAt - (status.startedAt ?? endedAt))}. ${status.verdict.message}`;
}
