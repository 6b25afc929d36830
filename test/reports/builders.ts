import { verdict } from '../../shared/reasons/verdict.js';
import type { Move, Receipt, Sample, Status, Workflow } from '../../shared/workflows/record.js';

export const T0 = Date.UTC(2026, 4, 4, 9, 0, 0);
export const NODE = 'ip-10-142-203-117.ap-southeast-2.compute.internal';
export const HOSTILE = '</title></style></svg><img src=x onerror=alert(1)>"\'&amp;\u001b[2J\u009b31m\r\n\u202e';

export const at = (seconds: number) => T0 + seconds * 1000;

/** From rows of seconds, serving, running and count. */
export function receipt(rows: Sample[], rest: Partial<Receipt> = {}): Receipt {
  const samples = rows.map(([seconds, ...counts]): Sample => [at(seconds), ...counts]);
  const lowest = Math.min(...rows.map(([, serving]) => serving));
  return { lowest, belowMs: 0, extraPodMs: 0, stepMs: {}, samples, pods: [], ...rest };
}

export function move(name: string, rest: Partial<Move> = {}): Move {
  const reference = { apiVersion: 'apps/v1', name, uid: name };
  const pods = [
    { name: `${name}-64b97995bb-x2k8q`, uid: '1', old: true, readyAt: at(0), stoppingAt: at(6), goneAt: at(8) },
    { name: `${name}-64b97995bb-r9mlb`, uid: '2', old: false, createdAt: at(1), readyAt: at(5) },
  ];
  // biome-ignore format: one sample a column
  const samples: Sample[] = [[0, 1, 1, 1], [1, 1, 2, 1], [5, 2, 2, 1], [6, 1, 1, 1], [10, 1, 1, 1]];
  return {
    namespace: 'payments-production',
    controller: { ...reference, kind: 'ReplicaSet' },
    workload: { ...reference, kind: 'Deployment' },
    ...{ count: 1, pods: 1, left: 0, method: 'replicas', why: verdict('count-is-free'), step: 'finish', since: at(8) },
    ...{ verdict: verdict('moved'), waitingSince: at(1), progress: [T0, 1], ailing: [], refused: {} },
    receipt: receipt(samples, {
      extraPodMs: 5_000,
      stepMs: { surge: 1_000, 'await-ready': 4_000, evict: 3_000 },
      pods,
    }),
    ...rest,
  };
}

/** It has waited for its replacement since second 1. */
export function waiting(name: string, rest: Partial<Move> = {}): Move {
  // biome-ignore format: one sample a column
  const open = receipt([[0, 1, 1, 1], [1, 1, 2, 1]], { current: [at(1), 1, 2, 1], stepMs: { surge: 1_000 } });
  const wait = { step: 'await-ready', since: at(1), until: at(70), verdict: verdict('awaiting-replacement') } as const;
  return move(name, { ...wait, left: 1, receipt: open, ...rest });
}

/** It lost its pod at second 2, and had none at the end. */
export function fallen(name: string): Move {
  // biome-ignore format: one sample a column
  const down = receipt([[0, 1, 1, 1], [2, 0, 0, 1], [10, 0, 0, 1]], { belowMs: 8_000 });
  return move(name, { method: 'evict', why: verdict('recreate-strategy'), receipt: down });
}

/** Done after ten seconds. */
export function workflow(moves: Move[], status: Partial<Status> = {}, node = NODE): Workflow {
  const notice = { key: 'manual', trigger: 'manual', response: 'drain', at: at(-2) } as const;
  return {
    ...{ version: 1, id: 'wf-3f2a9c01d4', node: { name: node, uid: 'u' }, chain: { sequence: 1, dueAt: T0 } },
    request: { revision: 1, notices: [notice], capacityRetries: 0, log: [{ at: at(-2), text: 'manual notice' }] },
    status: {
      ...{ revision: 1, state: 'done', step: 'finish', verdict: verdict('drained'), trigger: 'manual', since: at(10) },
      ...{ startedAt: T0, endedAt: at(10), seenAt: at(10), volumes: [], moves, history: [], unobserved: [] },
      ...status,
    },
  };
}

/** Last written at second 10. */
export function running(moves: Move[], status: Partial<Status> = {}, node = NODE): Workflow {
  const wait = { step: 'await-ready', since: at(1), until: at(70), verdict: verdict('awaiting-replacement') } as const;
  return workflow(moves, { state: 'running', endedAt: undefined, ...wait, ...status }, node);
}

/** Every free text of the record is an attack on a page and on a terminal. */
export function hostile(): Workflow {
  const why = { code: HOSTILE as never, message: HOSTILE };
  const row = fallen(HOSTILE);
  row.receipt.pods = [{ name: HOSTILE, uid: HOSTILE, node: HOSTILE, old: true, readyAt: T0 }];
  const named = { namespace: HOSTILE, role: HOSTILE, why, verdict: why, workload: { ...row.workload, kind: HOSTILE } };
  const history = [{ at: T0, text: HOSTILE, subject: HOSTILE, stage: HOSTILE }];
  const record = workflow([{ ...row, ...named }, waiting('web', named)], { verdict: why, history }, HOSTILE);
  return { ...record, id: HOSTILE, node: { ...record.node, instanceId: HOSTILE } };
}
