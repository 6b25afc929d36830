import type { Share } from '../../shared/capacity/utilisation.js';
import { remedyBefore } from '../../shared/inspection/remedies.js';
import { append } from '../../shared/objects/multimap.js';
import { plural } from '../../shared/reasons/verdict.js';
import { type Keeper, percent, type Standing } from '../../shared/reclaim/standing.js';
import { aligned, colors, wrapped } from './text.js';

export interface NodeRow extends Omit<Standing, 'node' | 'keptBy'> {
  name: string;
  keptBy: (Keeper & { remedy?: string })[];
}

const BADGES: Record<Standing['state'], string> = {
  empty: colors.green('○ empty'),
  underused: colors.yellow('◔ underused'),
  'in-use': '● in use',
  'out-of-service': colors.blue('■ closed'),
};
const MOST_NAMED = 3;

export function nodeRowOf({ node, keptBy, ...rest }: Standing): NodeRow {
  return { name: node.metadata.name, ...rest, keptBy: keptBy.map((each) => ({ ...each, remedy: remedyBefore(each) })) };
}

export function renderNodes(rows: NodeRow[], width: number): string[] {
  if (rows.length === 0) return ['The cluster has no nodes.'];
  const legend = 'Requests are CPU/memory. MOVABLE and PODS leave out DaemonSet and mirror pods.';
  return [...table(rows, width), '', ...wrapped(legend, '', width), ...fixes(rows, width)];
}

export function renderSelection({ chosen, kept }: Record<'chosen' | 'kept', NodeRow[]>, width: number): string[] {
  const staying = [colors.bold(`Underused, but staying: ${plural(kept.length, 'node')}`), ...table(kept, width)];
  const going = [
    colors.bold(`To reclaim: ${plural(chosen.length, 'node')}`),
    ...table(
      chosen.map((row) => ({ ...row, keptBy: [] })),
      width,
    ),
  ];
  return [
    ...(kept.length > 0 ? [...staying, ...fixes(kept, width), ''] : []),
    ...(chosen.length > 0 ? going : [kept.length > 0 ? 'Nothing to reclaim.' : 'No node is underused.']),
  ];
}

function table(rows: NodeRow[], width: number): string[] {
  const both = ({ cpu, memory }: Share): string => `${percent(cpu)}/${percent(memory)}`;
  const [head = '', ...lines] = aligned([
    ['NODE', 'STATE', 'ALL', 'MOVABLE', 'PODS'],
    ...rows.map(({ name, state, utilisation: { all, movable }, pods }) => [
      ...[name, BADGES[state], both(all), both(movable), String(pods.movable)],
    ]),
  ]);
  return [colors.dim(head), ...rows.flatMap((row, index) => [lines[index] ?? '', ...keepers(row, width)])];
}

/** One entry for each code. With several workloads the names say more than the messages. */
function keepers({ keptBy }: NodeRow, width: number): string[] {
  const byCode = new Map<string, Keeper[]>();
  for (const keeper of keptBy) if (keeper.code !== 'well-used') append(byCode, keeper.code, keeper);
  return [...byCode].flatMap(([code, all], index) => {
    const names = all.flatMap(({ subject }) => subject ?? []);
    const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
    const who = names.length > 0 ? `${names.slice(0, MOST_NAMED).join(', ')}${more}. ` : '';
    const isLast = index === byCode.size - 1;
    const text = `${code}: ${who}${all.length === 1 ? all[0]?.message : ''}`.trim();
    const [first = '', ...rest] = wrapped(text, isLast ? '     ' : '  │  ', width);
    return [`  ${isLast ? '└─' : '├─'} ${first.slice(5)}`, ...rest];
  });
}

function fixes(rows: NodeRow[], width: number): string[] {
  const remedies = new Map(rows.flatMap(({ keptBy }) => keptBy.map(({ code, remedy }) => [code, remedy])));
  return [...remedies].flatMap(([code, remedy]) => {
    const [first = '', ...rest] = remedy ? wrapped(`Fix ${code}: ${remedy}`, '  ', width) : [];
    return remedy ? [first.trimStart(), ...rest] : [];
  });
}
