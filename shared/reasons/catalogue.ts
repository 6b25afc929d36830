/** Every reason code. Codes are stored in records and read by scripts: add to them, never rename one. */

export interface Reason {
  meaning: string;
  /** What the operator can do. Absent where nothing needs doing. */
  remedy?: string;
}

const METHODS = {
  'count-is-free': {
    meaning: 'Nobody else manages the replica count and the budget allows it, so the count is raised.',
  },
  'method-chosen': { meaning: 'The policy or an annotation names the method.' },
  'count-autoscaled': { meaning: 'An HPA or KEDA sets the replica count.' },
  'count-managed': { meaning: 'An operator, a GitOps tool or server-side apply sets the replica count.' },
  'count-contested': {
    meaning: 'Someone else wrote the replica count during the surge. Their value stands.',
    remedy: 'Have that writer ignore the field manager `presurge`, or move the pod by hand.',
  },
  'baseline-lost': {
    meaning: 'presurge raised this count and its record of the earlier value is gone. It does not guess.',
    remedy: 'Set the count to what it should be, for example with `kubectl scale`.',
  },
  'budget-form': {
    meaning: 'A `maxUnavailable` or percentage budget grows with the count, so the count is left alone.',
  },
  'closes-budget': {
    meaning: "In an upgrade a raised count takes up the budget's room, so EKS has to wait for the replacement.",
  },
  storm: {
    meaning: 'Many workloads leave under a deadline at once, and a raised count would start a needless pod for each.',
  },
  'mid-rollout': { meaning: 'A rollout is under way, so a higher count could start the wrong version.' },
  'rollout-rounding': { meaning: 'A higher count would not add just the pod that this ReplicaSet needs.' },
  'handover-unsafe': { meaning: 'A handover cannot work here, so the count or its floor is raised.' },
  'write-refused': {
    meaning: 'The cluster refused a change, through RBAC or an admission policy.',
    remedy: 'Allow the change for this identity, then replay.',
  },
  'no-safe-method': {
    meaning: 'In this state no method can start a replacement first.',
    remedy: 'Resume, promote or abort the Rollout, or set `presurge/method: evict` to accept a gap; then replay.',
  },
  'recreate-strategy': {
    meaning: 'The `Recreate` strategy says that two copies must not run together.',
    remedy: 'Use `RollingUpdate` if they may.',
  },
  'zero-surge': { meaning: '`maxSurge: 0` forbids an extra pod.', remedy: 'Allow a `maxSurge` of 1 or more.' },
  'single-attach-volume': {
    meaning: 'The pod has a volume that only one node can mount.',
    remedy: 'Use a `ReadWriteMany` volume, or accept the gap.',
  },
  'stateful-set': {
    meaning: 'An extra StatefulSet pod has another identity and does not stand in for this one.',
    remedy: 'Set `presurge/method: replicas` if any member can serve for any other.',
  },
  'unknown-controller': { meaning: 'presurge does not know how this controller reacts to an extra pod.' },
  'opted-out': {
    meaning: 'The method is `evict`, or the namespace is out of scope.',
    remedy: 'Remove the opt-out if the workload may run an extra pod.',
  },
  'not-replaced': { meaning: 'No replacement is due: a Job, a bare pod, or a ReplicaSet that is being retired.' },
} as const;

const WAITS = {
  planning: { meaning: 'Reading the node and its workloads.' },
  'awaiting-replacement': { meaning: 'The replacement is starting.' },
  settling: { meaning: 'The replacement is Ready; `minReadySeconds` or the settle time has yet to pass.' },
  'awaiting-budget': {
    meaning: 'The disruption budget allows no eviction now.',
    remedy: 'Bring the pods that the budget covers back to health, or loosen it; then replay.',
  },
  'awaiting-siblings': {
    meaning: 'As many pods of the workload are down as `maxUnavailable` allows.',
    remedy: "Bring the workload's other pods back to health, then replay.",
  },
  'awaiting-job': {
    meaning: 'A running Job gets time to finish.',
    remedy: 'Replay when it has finished, or drain with `--force`.',
  },
  'awaiting-ordinary-pods': { meaning: 'Critical pods leave after the others.' },
  'awaiting-deregistration': { meaning: 'Load balancers with instance targets get time to drop the node.' },
  'awaiting-drainer': { meaning: 'presurge evicts nothing here: it waits for the other drainer.' },
  evicting: { meaning: 'The pod is being evicted.' },
  deleting: { meaning: 'The machine is about to die and the eviction is still refused, so the pod is deleted.' },
  'eviction-refused': {
    meaning: 'The API server or a webhook refused the eviction.',
    remedy: 'Deal with the refusal, then replay.',
  },
  stopping: { meaning: 'The old pod is shutting down.' },
  'awaiting-detach': { meaning: 'Volumes of evicted pods are still attached to the node.' },
  restoring: { meaning: 'The surge is being taken back.' },
  scheduled: { meaning: 'The maintenance is announced and its drain is not due yet.' },
  'node-cap': {
    meaning: 'As many nodes are in planned work as `nodes.maxUnavailable` allows. Stuck ones count.',
    remedy: 'Replay or abort stuck workflows, or raise `nodes.maxUnavailable`.',
  },
  'replacements-pending': {
    meaning: 'No further node is taken while replacements wait for room.',
    remedy: 'Add capacity.',
  },
  'outside-window': { meaning: 'The maintenance window is closed.', remedy: '`presurge drain NODE` goes ahead now.' },
  paused: { meaning: 'Planned work is paused.', remedy: 'Run `presurge resume`.' },
  'policy-invalid': {
    meaning: 'The policy cannot be read, so no planned work starts.',
    remedy: 'Correct the ConfigMap `presurge-policy`; `presurge doctor` names the line.',
  },
  'awaiting-upgrade': { meaning: 'The node is guarded, and moves when there is room or when EKS turns to it.' },
} as const;

const BLOCKERS = {
  'no-capacity': {
    meaning: 'No node has room for the replacement.',
    remedy: 'Add a node that fits the pod, then replay.',
  },
  'replacement-not-ready': {
    meaning: 'The replacement did not become Ready.',
    remedy: "Fix what stops new pods from starting (see the replacement's events), then replay.",
  },
  'old-pod-in-the-way': {
    meaning: 'Anti-affinity, topology spread or quota leaves no place for a pod beside the old one.',
    remedy: 'Add a node in a free domain, relax the rule, or raise the quota; then replay.',
  },
  'tolerates-cordon': {
    meaning: 'The pod tolerates the cordon, so its replacement came to the same node.',
    remedy: 'Narrow its tolerations so that they leave out `node.kubernetes.io/unschedulable`, then replay.',
  },
  'do-not-evict': {
    meaning: 'The pod is annotated `do-not-disrupt` or `safe-to-evict: "false"`.',
    remedy: 'Remove the annotation and replay, or drain with `--force`.',
  },
  'no-controller': {
    meaning: 'Nothing would recreate this pod.',
    remedy: 'Move it by hand, annotate it `cluster-autoscaler.kubernetes.io/safe-to-evict: "true"`, or use `--force`.',
  },
  'budgets-overlap': {
    meaning: 'Kubernetes refuses to evict a pod that two budgets select.',
    remedy: 'Narrow the selectors so that one budget covers each pod, then replay.',
  },
  'budget-uncomputable': {
    meaning: 'The disruption controller cannot work the budget out, so it allows nothing.',
    remedy: 'Narrow its selector to pods of scalable workloads, or use an integer `minAvailable`; then replay.',
  },
  'budget-unsatisfiable': {
    meaning: 'The budget would allow no eviction even with every permitted extra pod.',
    remedy: 'Loosen the budget or add replicas, then replay.',
  },
  'below-minimum': {
    meaning: 'The ReplicaSet has, or would be left with, fewer pods than `minPods`.',
    remedy: 'Add replicas (for a canary, set `minPodsPerReplicaSet`), or lower `minPods`.',
  },
  'load-balancer-held': {
    meaning: 'Leaving the load balancer would cut off another pod on the node that cannot move.',
    remedy: 'Clear what blocks the other pod, then replay.',
  },
} as const;

const OUTCOMES = {
  moved: { meaning: 'The pods have left the node.' },
  drained: { meaning: 'Every pod that can leave has left. The node stays cordoned.' },
  protected: { meaning: 'No workload depends on this node alone. The taint is lifted if no warning follows.' },
  assisted: { meaning: 'The other drainer has emptied the node.' },
  'assist-expired': { meaning: 'Nobody evicted the pods in time, so the surge was taken back.' },
  tidied: { meaning: 'Marks whose record was lost were taken back. A cordon stays.' },
  'machine-gone': { meaning: 'The instance stopped or the Node was deleted.' },
  released: { meaning: "No notice stands any more. presurge's marks are off the node." },
  observed: {
    meaning: 'In `observe` mode presurge records what it would do and changes nothing.',
    remedy: 'Set `mode: enforce` in the policy.',
  },
  aborted: { meaning: 'Someone aborted the workflow or uncordoned its node, and it was undone.' },
  'timed-out': { meaning: 'The time limit passed.', remedy: 'Replay, or drain with a longer `--timeout`.' },
  'deadline-missed': {
    meaning: 'Pods had not been told to stop when the deadline came.',
    remedy: 'Check that they run elsewhere; see `presurge report`.',
  },
  'undo-failed': {
    meaning: 'A surge could not be taken back. The sweep keeps trying.',
    remedy: 'Deal with the refusal, then run `presurge cleanup`.',
  },
} as const;

const FINDINGS = {
  'bad-annotation': { meaning: 'A `presurge/` annotation was ignored or capped.', remedy: 'Correct the annotation.' },
  'cannot-tell': {
    meaning: 'The forecast cannot tell whether the replacement would start.',
    remedy: 'Check by hand that a new pod of this workload can start on another node.',
  },
  'room-contested': {
    meaning: 'There may not be room for every replacement, and the order of scheduling decides which go without.',
    remedy: 'Add a node before the drain.',
  },
  'anti-affinity-full': {
    meaning: 'Required anti-affinity allows one pod in each domain, and every domain has one.',
    remedy: 'Make the rule `preferredDuringSchedulingIgnoredDuringExecution`, or keep a spare node in a free domain.',
  },
  unguarded: {
    meaning: 'No budget makes another drainer wait, so it could evict the pods before their replacements serve.',
    remedy: 'Add a budget that allows no disruption. presurge meets it by surging.',
  },
  'no-readiness-gate': {
    meaning: 'A load balancer targets the pods by IP, and they turn Ready before it sends them traffic.',
    remedy: 'Label the namespace `elbv2.k8s.aws/pod-readiness-gate-inject=enabled` and restart the pods.',
  },
  'local-storage': {
    meaning: 'cluster-autoscaler removes no node whose pods have an `emptyDir` on disk or a `hostPath`.',
    remedy:
      'If the data may be lost, list the volumes in `cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes`.',
  },
  'system-pod': {
    meaning: 'cluster-autoscaler leaves a `kube-system` pod with no budget alone for its first hour.',
    remedy: 'Give it a budget, or annotate it `cluster-autoscaler.kubernetes.io/safe-to-evict: "true"`.',
  },
  'pinned-by-budget': {
    meaning: 'A budget allows no eviction, so an autoscaler never picks the node.',
    remedy: '`presurge reclaim` surges such pods off an underused node.',
  },
  'scale-down-disabled': {
    meaning: 'The node is annotated `scale-down-disabled` or `do-not-disrupt`.',
    remedy: 'Remove the annotation if the node may go.',
  },
  'well-used': { meaning: 'The pods that could move request `reclaim.threshold` of the node, or more.' },
  'out-of-service': { meaning: 'The node is cordoned, not Ready, or being removed already.' },
  'out-of-scope': { meaning: "The policy's `scope.nodes` leaves the node out." },
  'cooling-down': { meaning: 'The node was reclaimed and stayed, so it is left alone for `reclaim.cooldown`.' },
  'reclaim-cap': {
    meaning: 'As many nodes are being reclaimed, or wait for their autoscaler, as `reclaim.maxNodes` allows.',
    remedy: 'Wait for the autoscaler to remove them, or raise `reclaim.maxNodes`.',
  },
} as const;

export const REASON_GROUPS = {
  'Why a method was chosen': METHODS,
  'What is being waited for': WAITS,
  'What blocks a pod': BLOCKERS,
  'How a workflow ended': OUTCOMES,
  'What only plan, audit, nodes and reclaim report': FINDINGS,
};

const ALL = { ...METHODS, ...WAITS, ...BLOCKERS, ...OUTCOMES, ...FINDINGS };

export type ReasonCode = keyof typeof ALL;
export const REASONS: Record<ReasonCode, Reason> = ALL;
