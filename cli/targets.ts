/** What the operands of a command refer to. */
import { InputError } from '../shared/contract/errors.js';
import type { Kube } from '../shared/kube/client.js';
import { instanceIdOf } from '../shared/objects/nodes.js';
import { quote } from '../shared/objects/quote.js';
import { formatSelector, parseSelector } from '../shared/objects/selector-text.js';
import type { Node } from '../shared/objects/types.js';
import { nearest } from '../shared/policy/spelling.js';
import type { Workflow } from '../shared/workflows/record.js';
import type { Connection } from './connection.js';

const NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;
const ID = /^wf-[0-9a-f]{10}$/;

/** Nodes by name (`node/NAME` too, as kubectl prints them) or instance id, and by label. All must exist. */
export async function findNodes(kube: Kube, operands: string[], selector: string | undefined): Promise<Node[]> {
  if (operands.length === 0 && selector === undefined) throw new InputError('Name a node, or select some with -l.');
  if (operands.length > 0 && selector !== undefined)
    throw new InputError('Name nodes or select them with -l, not both.');
  if (selector !== undefined) return selectNodes(kube, selector);
  const names = [...new Set(operands.map((operand) => operand.replace(/^nodes?\//, '')))];
  const [only = '', another] = names;
  const single = !another && NAME.test(only) ? await kube.get('Node', { name: only }) : undefined;
  if (single) return [single];
  const { items } = await kube.list('Node');
  return [
    ...new Set(
      names.map(
        (name) =>
          items.find((node) => node.metadata.name === name || instanceIdOf(node) === name) ?? unknownNode(name, items),
      ),
    ),
  ];
}

/** A workflow by its id, or the newest one of a node by the node's name or instance id. */
export async function findWorkflow({ records }: Connection, operand: string): Promise<Workflow> {
  const found = ID.test(operand) ? await records.get(operand) : newestFor((await records.list()).workflows, operand);
  if (!found) throw new InputError(`There is no workflow for ${quote(operand)}. \`presurge status --all\` lists them.`);
  return found;
}

export function lastActivityOf({ request, status }: Workflow): number {
  return Math.max(request.log.at(-1)?.at ?? 0, status.since);
}

function newestFor(workflows: Workflow[], operand: string): Workflow | undefined {
  const name = operand.replace(/^nodes?\//, '');
  const openedAt = ({ request }: Workflow): number => request.log[0]?.at ?? 0;
  return workflows
    .filter(({ node }) => node.name === name || node.instanceId === name)
    .sort((a, b) => openedAt(b) - openedAt(a))[0];
}

async function selectNodes(kube: Kube, selector: string): Promise<Node[]> {
  // An unset shell variable must not select the whole cluster.
  const labelSelector = formatSelector(parseSelector(selector));
  if (labelSelector === '') throw new InputError('The selector is empty, which would mean every node. Give labels.');
  const { items } = await kube.list('Node', { labelSelector });
  if (items.length === 0)
    throw new InputError(`No node matches ${quote(selector)}. See \`kubectl get nodes --show-labels\`.`);
  return items;
}

function unknownNode(name: string, nodes: Node[]): never {
  const close =
    nodes.length > 0
      ? nearest(
          name.slice(0, 253),
          nodes.map(({ metadata }) => metadata.name),
        )
      : undefined;
  const hint = close && close.edits <= 3 ? `Did you mean ${close.word}?` : '`kubectl get nodes` lists them.';
  throw new InputError(`Node ${quote(name)} not found in this cluster. ${hint}`);
}
