import { createHash } from 'node:crypto';
import { formatDuration } from '../../../shared/objects/durations.js';
import { plural } from '../../../shared/reasons/verdict.js';
import { CAUSES } from '../../../shared/reports/gaps.js';
import type { Report } from '../../../shared/reports/report.js';
import { lengthOf } from '../../../shared/reports/spans.js';
import type { WorkloadReport } from '../../../shared/reports/workload.js';
import { stateOf } from '../../../shared/workflows/state.js';
import { historyOf, iso, triggerOf } from '../summary.js';
import { HATCH, strip, timeline } from './chart.js';
import { html, Markup } from './markup.js';
import { STYLE } from './style.js';
import { caveatsOf, FIGURES, figuresOf, headlineOf, RESULT_WORDS, remarksOn, stepsOf } from './words.js';

/** The worst workloads start unfolded. */
const MOST_UNFOLDED = 4;

const LEGEND = {
  ready: 'serving',
  short: 'short of the count',
  starting: 'not serving yet',
  old: 'old pod, Ready',
  new: 'new pod, Ready',
  stopping: 'stopping',
  unobserved: 'not observed',
};

/** One self-contained page. Its policy allows its own style sheet and nothing else. */
export function renderPage(report: Report, now: number): string {
  const hash = createHash('sha256').update(STYLE).digest('base64');
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${report.workflow.node.name}: availability report</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>${HATCH}
${header(report, now)}
<main>${report.workloads.length > 0 && workloads(report)}${gaps(report)}${history(report)}</main>
</body>
</html>
`.source;
}

function header(report: Report, now: number): Markup {
  const { workflow, window, workloads } = report;
  const times = `${utc(window.from)} UTC, for ${formatDuration(lengthOf([window]))}`;
  const facts = [workflow.id, workflow.node.instanceId, triggerOf(workflow), times].filter(Boolean).join(' · ');
  return html`<header><p class="soft">presurge availability report</p><h1>${workflow.node.name}</h1>
<p class="soft">${facts}</p><p><b>${stateOf(workflow)}</b>: ${workflow.status.verdict.message}</p>
<div class="headline ${workloads[0]?.result}"><strong>${headlineOf(report)}</strong>${caveatsOf(report, now).map((text) => html`<p>${text}</p>`)}</div></header>`;
}

function workloads(report: Report): Markup {
  const isTruncated = report.workloads.some(({ truncated }) => truncated);
  const keys = Object.entries({ ...LEGEND, ...(isTruncated && { omitted: 'left out of the record' }) }).map(
    ([kind, words]) =>
      html`<li><svg width="16" height="12"><rect class="${kind}" width="16" height="12"/></svg>${words}</li>`,
  );
  return html`<ul class="legend"><li><svg width="16" height="12"><line class="count" x2="16" y1="6" y2="6"/></svg>count</li>${keys}</ul>
<section><div class="columns"><span>Result</span><span>Workload</span>${FIGURES.map(figure)}<span>Timeline</span></div>
${report.workloads.map((each, index) => workload(each, report, index < MOST_UNFOLDED))}</section>`;
}

function workload(row: WorkloadReport, report: Report, isUnfolded: boolean): Markup {
  const { result, label, kind, podsToMove, method, why } = row;
  const remarks = remarksOn(row, report).filter((text) => text !== why.message);
  return html`<details class="workload"${isUnfolded && html` open`}><summary><span class="result ${result}">${RESULT_WORDS[result]}</span><span class="name">${label}</span>${figuresOf(row).map(figure)}${strip(row, report.window)}</summary>
<div class="body">${remarks.map((text) => html`<p class="remark">${text}</p>`)}<p class="soft">${kind}, ${plural(podsToMove, 'pod')} to move by ${method}. ${why.message}</p>
${timeline(row, report.window)}${row.steps.length > 0 && html`<p class="soft">Time in steps: ${stepsOf(row)}</p>`}</div></details>
`;
}

function figure(text: string): Markup {
  return html`<span class="figure">${text}</span>`;
}

function gaps(report: Report): Markup {
  const rows = report.gaps.map((gap) => [utc(gap.from), formatDuration(lengthOf([gap])), CAUSES[gap.cause]]);
  return html`<h2>Not observed</h2><p class="soft">presurge sees a workload only while it drives the workflow. The figures say nothing of the time before or after${rows.length > 0 && ', or of these stretches'}.</p>${rows.length > 0 && table(['From (UTC)', 'Length', 'Why'], rows)}`;
}

function history({ workflow }: Report): Markup {
  const rows = historyOf(workflow).map(({ at, stage = '', subject, text }) => [
    utc(at).slice(11),
    stage,
    subject ? `${subject}: ${text}` : text,
  ]);
  return html`<details class="history"><summary>History</summary>${table(['UTC', 'Step', 'What happened'], rows)}</details>`;
}

function table(titles: string[], rows: string[][]): Markup {
  return html`<table><tr>${titles.map((title) => html`<th>${title}</th>`)}</tr>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</table>`;
}

function utc(time: number): string {
  return iso(time)?.slice(0, 19).replace('T', ' ') ?? '';
}
