import { inspect } from '../shared/engine/inspect.js';
import type { Picture } from '../shared/inspection/picture.js';
import type { Kube } from '../shared/kube/client.js';
import type { Node } from '../shared/objects/types.js';
import { inOrder } from './connection.js';
import { readConfig } from './files.js';
import { findNodes } from './targets.js';

export interface InspectionOptions {
  selector?: string;
  config?: string;
}

/** The cluster, and the nodes in it that the user asked about. Without `names` or a selector that is all of them. */
export async function inspectNodes(
  kube: Kube,
  { selector, config }: InspectionOptions,
  names?: string[],
): Promise<{ picture: Picture; nodes: Node[] }> {
  const policy = (await readConfig(config))?.value;
  const finding = names || selector !== undefined ? findNodes(kube, names ?? [], selector) : undefined;
  const [found, picture] = await inOrder([finding, inspect(kube, policy)]);
  const { inventory } = picture;
  const nodes = found?.flatMap(({ metadata }) => inventory.find('Node', metadata.uid) ?? []) ?? inventory.all('Node');
  return { picture, nodes: nodes.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)) };
}
