/** Timelines as SVG. Times become percentages of the width, so that they stretch and the text does not. */
import { formatDuration, HOUR, MINUTE, SECOND } from '../../../shared/objects/durations.js';
import { CAUSES } from '../../../shared/reports/gaps.js';
import { lengthOf, outside, type Span, within } from '../../../shared/reports/spans.js';
import { isBelow } from '../../../shared/reports/totals.js';
import type { Level, WorkloadReport } from '../../../shared/reports/workload.js';
import type { PodLife } from '../../../shared/workflows/record.js';
import { html, type Markup } from './markup.js';

/** Percent of the width at each end, for the time before and after, which nobody observed. */
const MARGIN = 2.5;
/** So that a dip of a millisecond still shows. */
const THINNEST = 0.2;
const PLOT_HEIGHT = 96;
/** Two periods of the hatching, so that it runs on from lane to lane. */
const LANE_HEIGHT = 17;
const TICKS = [
  ...[10, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 6, 12].map((count) => count * HOUR),
];

export const HATCH = html`<svg class="defs" aria-hidden="true"><pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect class="stripe" width="2" height="6"/></pattern></svg>`;

/** The whole run in one line. */
export function strip(workload: WorkloadReport, window: Span): Markup {
  const kindOf = ({ sample }: Level): string => (sample[3] === 0 ? 'idle' : isBelow(sample) ? 'short' : 'ready');
  const bars = workload.levels.map((level) => box(kindOf(level), level, window, 0, 12));
  return html`<svg class="strip" height="12" aria-hidden="true">${bars}${blanks(workload, window, 12)}</svg>`;
}

export function timeline(workload: WorkloadReport, window: Span): Markup {
  const pods = workload.pods.toSorted((a, b) => Number(b.old) - Number(a.old));
  return html`<div class="timeline">${workload.result !== 'not-replaced' && plot(workload, window)}${pods.map((pod) => lane(pod, workload, window))}<span></span>${axis(window)}</div>`;
}

function plot(workload: WorkloadReport, window: Span): Markup {
  const { levels, count, lowest } = workload;
  const top = Math.max(1, count, ...levels.flatMap(({ sample: [, ...counts] }) => counts));
  const y = (pods: number): number => Math.round(PLOT_HEIGHT - (pods / top) * (PLOT_HEIGHT - 10));
  const shapes = levels.map((level) => {
    const [, serving, running, wanted] = level.sample;
    const title = `${serving} serving of ${wanted}, ${running} running, for ${formatDuration(lengthOf([level]))}`;
    const band = (kind: string, low: number, high: number): Markup | false =>
      high > low && box(kind, level, window, y(high), y(low) - y(high), title);
    const rule = html`<line class="count" x1="${xOf(level.from, window)}%" x2="${xOf(level.to, window)}%" y1="${y(wanted)}" y2="${y(wanted)}"/>`;
    return [
      band('ready', 0, serving),
      band('starting', Math.max(serving, wanted), running),
      band('short', serving, wanted),
      rule,
    ];
  });
  const marks = [...new Set([count, 0, top])]
    .filter((pods) => pods === count || Math.abs(y(pods) - y(count)) > 11)
    .map(
      (pods) =>
        html`<text x="100%" y="${Math.min(y(pods) + 4, PLOT_HEIGHT)}" text-anchor="end">${pods === count && 'count '}${pods}</text>`,
    );
  return html`<svg height="${PLOT_HEIGHT}"><text class="title" y="14">Serving pods</text>${marks}</svg><svg class="plot" height="${PLOT_HEIGHT}" role="img" aria-label="Serving pods over time: lowest ${lowest} of ${count}">${shapes}${blanks(workload, window, PLOT_HEIGHT)}</svg>`;
}

function lane(pod: PodLife, workload: WorkloadReport, window: Span): Markup {
  const gone = pod.goneAt ?? window.to;
  const stopping = pod.stoppingAt ?? gone;
  const ready = pod.readyAt ?? stopping;
  const phases = [
    { kind: 'starting', from: pod.createdAt ?? workload.first?.[0] ?? window.from, to: ready },
    { kind: pod.old ? 'old' : 'new', from: ready, to: stopping },
    { kind: 'stopping', from: stopping, to: gone },
  ];
  const bars = within(phases, window)
    .flatMap((phase) => outside(phase, workload.gaps))
    .map((phase) => box(phase.kind, phase, window, 3, LANE_HEIGHT - 6));
  return html`<span class="pod" title="${pod.name} on ${pod.node ?? 'no node'}"><b>${pod.old ? 'old' : 'new'}</b><span><bdi>${pod.name}</bdi></span></span><svg class="lane" height="${LANE_HEIGHT}" aria-hidden="true">${bars}${blanks({ ...workload, omitted: [] }, window, LANE_HEIGHT)}</svg>`;
}

function axis(window: Span): Markup {
  const length = lengthOf([window]);
  const step = TICKS.find((each) => length / each <= 6) ?? Math.ceil(length / (6 * 24 * HOUR)) * 24 * HOUR;
  const ticks = Array.from({ length: Math.floor(length / step) + 1 }, (_, index) => {
    const x = xOf(window.from + index * step, window);
    return html`<line class="tick" x1="${x}%" x2="${x}%" y2="4"/><text x="${x}%" y="16" text-anchor="middle">${formatDuration(index * step)}</text>`;
  });
  return html`<svg height="20" aria-hidden="true">${ticks}</svg>`;
}

/** Everything that the timeline cannot vouch for. */
function blanks({ gaps, omitted, first }: WorkloadReport, window: Span, height: number): Markup {
  const unseen = gaps.map((gap) =>
    box(
      'unobserved gap',
      gap,
      window,
      0,
      height,
      `Not observed for ${formatDuration(lengthOf([gap]))}: ${CAUSES[gap.cause]}`,
    ),
  );
  const leftOut = omitted.map((span) => box('omitted', span, window, 0, height, 'Left out of the record'));
  return html`<rect class="unobserved" width="${xOf(first?.[0] ?? window.from, window)}%" height="${height}"/><rect class="unobserved" x="${100 - MARGIN}%" width="${MARGIN}%" height="${height}"/>${leftOut}${unseen}`;
}

function box(kind: string, span: Span, window: Span, y: number, height: number, title?: string): Markup {
  const x = xOf(span.from, window);
  const width = Math.max(THINNEST, xOf(span.to, window) - x).toFixed(2);
  return html`<rect class="${kind}" x="${x}%" y="${y}" width="${width}%" height="${height}">${title !== undefined && html`<title>${title}</title>`}</rect>`;
}

function xOf(time: number, { from, to }: Span): number {
  return Number((MARGIN + ((time - from) / Math.max(1, to - from)) * (100 - 2 * MARGIN)).toFixed(2));
}
