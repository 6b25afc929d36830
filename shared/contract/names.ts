/** Names that presurge puts on cluster objects. They are stored data: never rename one. */

export const HOME_NAMESPACE = 'presurge-system';
export const POLICY_NAME = 'presurge-policy';
export const POLICY_KEY = 'policy.yaml';
export const EDIT_POLICY = `kubectl -n ${HOME_NAMESPACE} edit configmap ${POLICY_NAME}`;
export const LEASE_NAME = 'presurge';
export const FIELD_MANAGER = 'presurge';
/** The Kubernetes group that the stack's access entries put the functions in. */
export const ACCESS_GROUP = 'presurge';

export const PREFIX = 'presurge/';

/** Node annotation: the id of the workflow that has marked the node. */
export const WORKFLOW_MARK = `${PREFIX}workflow`;
/** Node annotation, present only while the cordon is ours: the node's boot id when it was set. */
export const CORDON_MARK = `${PREFIX}cordoned`;
/** Node taint that keeps replacements off a node that is due to go but is not cordoned. */
export const LEAVING_TAINT = `${PREFIX}leaving`;
/** Pod annotation: the ReplicaSet that owned the pod before its handover, as `NAME/UID`. */
export const HANDOVER_MARK = `${PREFIX}handed-over`;
/** Label on a temporary budget of ours. */
export const GUARD_LABEL = `${PREFIX}guard`;
export const GUARD_NAME_PREFIX = 'presurge-guard-';

/** Node label that takes a node out of load balancers. Ours has the value `EXCLUDED_BY_US`. */
export const EXCLUDE_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
export const EXCLUDED_BY_US = 'presurge';
