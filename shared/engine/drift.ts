import { allowedNow } from '../budgets/arithmetic.js';
import { Mirror } from '../kube/mirror.js';
import { staysOnNode } from '../objects/pods.js';
import type { Node } from '../objects/types.js';
import { nodeInScope } from '../policy/scope.js';
import type { Workflow } from '../workflows/record.js';
import { isDraining, withdrawn, workflowIdOf } from '../workflows/request.js';
import { withNotice } from '../workflows/upkeep.js';
import { DO_NOT_DISRUPT } from '../workloads/restraints.js';
import { type Change, changeAndWake } from './chain.js';
import type { Engine } from './engine.js';
import type { Scene } from './intake.js';

/** Karpenter never picks a node whose budgets allow no eviction, so no taint ever shows that it wants one gone. */
export async function sweepDrift(engine: Engine, { nodes, controls }: Scene, workflows: Workflow[]): Promise<void> {
  const { kube } = engine;
  const { items: claims } = await kube.list('NodeClaim');
  const drifted = new Map(
    claims.map(({ status }) => [
      status?.providerID ?? '',
      status?.conditions?.some(({ type, status }) => type === 'Drifted' && status === 'True') ?? false,
    ]),
  );
  const settled = new Set(
    nodes
      .filter(({ spec }) => spec.providerID && drifted.get(spec.providerID) === false)
      .map(({ metadata }) => metadata.uid),
  );
  const released: Change = (before) =>
    before && withdrawn(before, ({ trigger }) => trigger === 'drift', 'the node is no longer drifted', kube.now());
  for (const workflow of workflows.filter((each) => settled.has(each.node.uid) && released(each) !== each))
    await changeAndWake(engine, workflow.id, released);
  const taken = new Set(workflows.filter((workflow) => isDraining(workflow, kube.now())).map(({ node }) => node.uid));
  const candidates = nodes.filter(
    ({ metadata, spec }) =>
      spec.providerID &&
      drifted.get(spec.providerID) &&
      !taken.has(metadata.uid) &&
      metadata.annotations?.[DO_NOT_DISRUPT] !== 'true' &&
      nodeInScope(controls.policy, { metadata }),
  );
  for (const node of await pinnedAmong(engine, candidates)) {
    const notice = { key: 'drift', trigger: 'drift', response: 'drain' } as const;
    await changeAndWake(engine, workflowIdOf(node.metadata.uid), (before) =>
      withNotice(before, node, notice, kube.now()),
    );
  }
}

async function pinnedAmong({ kube }: Engine, nodes: Node[]): Promise<Node[]> {
  if (nodes.length === 0) return [];
  const mirror = new Mirror(kube, { watch: false });
  await mirror.load([
    { kind: 'PodDisruptionBudget' },
    ...nodes.map(({ metadata }) => ({ kind: 'Pod' as const, node: metadata.name })),
  ]);
  const { inventory } = mirror;
  return nodes.filter(({ metadata }) => {
    const pods = inventory.podsOn(metadata.name).filter((pod) => !staysOnNode(pod));
    // The drain would stick on such a pod, and Karpenter means to wait for it.
    if (pods.some((pod) => pod.metadata.annotations?.[DO_NOT_DISRUPT] === 'true')) return false;
    return pods.some((pod) => inventory.budgetsOver(pod).some((budget) => allowedNow(budget) === 0));
  });
}
