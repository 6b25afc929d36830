import type { Verdict } from '../reasons/verdict.js';
import type { Move, Workflow } from './record.js';

/** A ConfigMap holds 1 MiB. */
const MAX_RECORD_BYTES = 900 * 1024;

const SHORT_MESSAGE = 60;

/** In the order in which they are given up. None is needed to undo anything, and a receipt keeps its totals. */
const ECONOMIES: ((move: Move) => Move)[] = [
  (move) => ({
    ...move,
    receipt: { ...move.receipt, pods: move.receipt.pods.filter(({ old }) => old), samples: [], truncated: true },
  }),
  (move) => ({
    ...move,
    ailing: [],
    why: short(move.why),
    verdict: short(move.verdict),
    gaveUp: move.gaveUp && short(move.gaveUp),
  }),
  (move) => ({ ...move, receipt: { ...move.receipt, pods: [] } }),
];

/** The workflow, less whatever detail it takes to store it. */
export function fitted(workflow: Workflow): Workflow {
  let result = workflow;
  for (const economy of ECONOMIES) {
    if (new TextEncoder().encode(JSON.stringify(result)).length <= MAX_RECORD_BYTES) break;
    result = { ...result, status: { ...result.status, moves: result.status.moves.map(economy) } };
  }
  return result;
}

function short({ code, message }: Verdict): Verdict {
  return { code, message: message.length > SHORT_MESSAGE ? `${message.slice(0, SHORT_MESSAGE - 1)}…` : message };
}
