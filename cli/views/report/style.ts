export const STYLE = `
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --ink: #1b2028; --soft: #59626f; --rule: #d9dde3;
  --good: #14713d; --bad: #c0262d; --warn: #8a5a00; --ready: #8fd0a8; --short: #e5484d; --starting: #f2cb6b;
  --old: #7c8798; --new: #3b82e0; --stopping: #cbb6ea; --stripe: #8b94a1; }
@media (prefers-color-scheme: dark) { :root { --page: #12151a; --panel: #1b2027; --ink: #e5e9ef; --soft: #9ba5b3;
  --rule: #303742; --good: #5fd38d; --bad: #ff8589; --warn: #eab64b; --ready: #2e8055; --starting: #b58a24;
  --new: #5a9cf5; --stopping: #72599c; --stripe: #737d8b; } }
* { box-sizing: border-box; min-width: 0; }
body { margin: 0 auto; padding: 32px 20px; max-width: 1180px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; font-variant-numeric: tabular-nums; }
h1 { margin: 2px 0 4px; font-size: 24px; }
h2 { margin: 28px 0 8px; font-size: 16px; }
p { margin: 4px 0; }
.soft, th, .columns, .legend, .pod { color: var(--soft); }
.headline { margin: 20px 0; padding: 12px 16px; border-left: 4px solid; border-radius: 4px; background: var(--panel); }
.headline strong { font-size: 17px; }
.headline p { color: var(--ink); }
.below { color: var(--bad); } .unknown { color: var(--warn); } .held { color: var(--good); }
.not-replaced { color: var(--soft); }
.legend { display: flex; flex-wrap: wrap; gap: 4px 16px; margin: 0 0 12px; padding: 0; font-size: 12px; }
.legend li { display: flex; align-items: center; gap: 5px; }
.columns, .workload > summary { display: grid; grid-template-columns: 10px 112px 1fr 64px 94px 88px 88px 150px;
  gap: 2px 10px; align-items: center; padding: 6px 0; }
.columns { position: sticky; top: 0; z-index: 1; background: var(--page); border-bottom: 1px solid var(--rule); font-size: 12px; }
.columns::before { content: ''; }
.figure { text-align: right; padding-right: 8px; }
.workload { border-bottom: 1px solid var(--rule); content-visibility: auto; contain-intrinsic-size: auto 33px; }
summary { cursor: pointer; }
.workload > summary:hover { background: var(--panel); }
.workload > summary::before { content: '▸'; color: var(--soft); }
.workload[open] > summary::before { content: '▾'; }
.name { font-weight: 600; }
.body { margin: 0 0 12px; padding: 10px 16px; border-radius: 6px; background: var(--panel); }
.remark { font-weight: 600; }
.timeline { display: grid; grid-template-columns: minmax(110px, 28%) 1fr; column-gap: 8px; margin-top: 12px; }
.timeline > svg, .strip { width: 100%; display: block; overflow: visible; }
.timeline > svg:not(.lane) { margin-bottom: 8px; }
.pod { display: flex; gap: 8px; font-size: 12px; line-height: 17px; white-space: nowrap; }
.pod b { flex: 0 0 28px; }
.pod span { overflow: hidden; text-overflow: ellipsis; direction: rtl; }
.defs { position: absolute; width: 0; height: 0; }
text { fill: var(--soft); font-size: 11px; } text.title { fill: var(--ink); font-size: 12px; }
rect { shape-rendering: crispEdges; }
.ready { fill: var(--ready); } .short { fill: var(--short); } .starting { fill: var(--starting); }
.plot .short { fill-opacity: 0.4; }
.old { fill: var(--old); } .new { fill: var(--new); } .stopping { fill: var(--stopping); }
.idle { fill: var(--rule); } .stripe { fill: var(--stripe); shape-rendering: auto; } .unobserved { fill: url(#hatch); }
.omitted { fill: transparent; stroke: var(--soft); stroke-dasharray: 2 3; }
.count { stroke: var(--ink); stroke-width: 2; } .tick { stroke: var(--soft); }
table { border-collapse: collapse; }
th, td { padding: 3px 16px 3px 0; text-align: left; vertical-align: top; }
th { font-size: 12px; font-weight: 400; }
th, td:not(:last-child) { white-space: nowrap; }
.history { margin-top: 28px; } .history summary { font-size: 16px; font-weight: 700; }
@media (max-width: 860px) {
  .columns, .workload > summary { grid-template-columns: 10px repeat(4, 1fr); }
  summary .result, .name, .strip { grid-column: 2 / -1; }
  .figure { text-align: left; } .name + .figure { grid-column: 2; }
  .columns span:not(.figure) { display: none; }
  .timeline text.title { display: none; }
}
`;
