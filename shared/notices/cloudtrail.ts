import * as z from 'zod/mini';
import { quote } from '../objects/quote.js';
import { badField, read, text, time } from './fields.js';
import type { ParsedEvent } from './signal.js';

const call = z.object({ detail: z.object({ eventName: text, errorCode: z.nullish(text) }) });
const versionUpdate = z.object({
  time,
  detail: z.object({
    // Published examples disagree on which key holds the cluster's name.
    requestParameters: z.object({ name: z.nullish(text), clusterName: z.nullish(text), nodegroupName: text }),
    responseElements: z.object({ update: z.object({ id: text }) }),
  }),
});

export function parseEksCall(event: unknown): ParsedEvent {
  const { eventName, errorCode } = read(call, event).detail;
  if (eventName !== 'UpdateNodegroupVersion') {
    return { ignored: `EKS call ${quote(eventName)} does not start a node group version update` };
  }
  if (errorCode) return { ignored: `EKS rejected the update with ${quote(errorCode)}` };

  const { time: at, detail } = read(versionUpdate, event);
  const { name, clusterName, nodegroupName: nodegroup } = detail.requestParameters;
  const cluster = name ?? clusterName;
  if (!cluster) throw badField('detail.requestParameters.name', 'is missing');
  return {
    signals: [{ kind: 'nodegroup-update', at, cluster, nodegroup, updateId: detail.responseElements.update.id }],
  };
}
