import { standingsOf } from '../../shared/reclaim/standing.js';
import { connect } from '../connection.js';
import { EXIT } from '../exit.js';
import { type InspectionOptions, inspectNodes } from '../inspection.js';
import type { CommonOptions } from '../usage/command.js';
import { nodeRowOf, renderNodes } from '../views/nodes.js';
import { print } from '../views/output.js';

export async function run(_: string[], options: CommonOptions & InspectionOptions): Promise<number> {
  const { picture, nodes } = await inspectNodes(connect(options).kube, options);
  const rows = standingsOf(picture, nodes).map(nodeRowOf);
  print(options, { threshold: picture.policy.reclaim.threshold, nodes: rows }, (width) => renderNodes(rows, width));
  return EXIT.done;
}
