import pLimit from 'p-limit';
import { HOME_NAMESPACE } from '../contract/names.js';
import { CLUSTER_PERMISSIONS, HOME_PERMISSIONS, type Permission, resourcePath } from '../install/permissions.js';
import { type Kube, retrying } from './client.js';

interface Question extends Omit<Permission, 'verbs'> {
  verb: string;
  namespace?: string;
}

interface Rule {
  verbs: string[];
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
}

/** A namespace with no roles of its own, so that its rules are the cluster-wide ones. */
const NOWHERE = 'presurge-nowhere';
const REVIEWS = '/apis/authorization.k8s.io/v1';

const ALWAYS_READ = [
  'nodes',
  'pods',
  'deployments',
  'replicasets',
  'poddisruptionbudgets',
  'horizontalpodautoscalers',
  'services',
];

/** What every drain needs. A refused write to one workload only changes that workload's method. */
export function isEssential({ resource, subresource, verb, namespace }: Question): boolean {
  if (namespace || subresource === 'eviction' || resource === 'nodes') return true;
  return ALWAYS_READ.includes(resource) && (verb === 'list' || verb === 'watch');
}

/** The permissions of presurge's role that the caller lacks, each as "VERB RESOURCE". */
export async function missingPermissions(
  kube: Kube,
  matters: (question: Question) => boolean = () => true,
): Promise<string[]> {
  // Listing the rules settles nearly every question in two requests. EKS access policies are missing from such a list.
  const [everywhere, atHome] = await Promise.all([rulesIn(kube, NOWHERE), rulesIn(kube, HOME_NAMESPACE)]);
  const questions = [
    ...CLUSTER_PERMISSIONS,
    ...HOME_PERMISSIONS.map((each) => ({ ...each, namespace: HOME_NAMESPACE })),
  ]
    .flatMap(({ verbs, ...subject }): Question[] => verbs.map((verb) => ({ ...subject, verb })))
    .filter(
      (question) =>
        matters(question) && !(question.namespace ? atHome : everywhere).some((rule) => grants(rule, question)),
    );
  if (questions.length > 1 && (await isAllowed(kube, { group: '*', resource: '*', verb: '*' }))) return [];
  const answers = await pLimit(8).map(questions, (question) => isAllowed(kube, question));
  return questions
    .filter((_, index) => !answers[index])
    .map(
      (question) =>
        `${question.verb} ${resourcePath(question)}${question.namespace ? ` in ${question.namespace}` : ''}`,
    );
}

async function rulesIn(kube: Kube, namespace: string): Promise<Rule[]> {
  const call = { method: 'POST', path: `${REVIEWS}/selfsubjectrulesreviews`, body: { spec: { namespace } } } as const;
  return (
    (await retrying(() => kube.json<{ status: { resourceRules: Rule[] | null } }>(call))).status.resourceRules ?? []
  );
}

function grants({ verbs, apiGroups, resources, resourceNames }: Rule, question: Question): boolean {
  const covers = (list: string[] | undefined, value: string): boolean =>
    list?.some((each) => each === '*' || each === value) ?? false;
  const coversName = !resourceNames?.length || resourceNames.includes(question.name ?? '');
  return (
    covers(verbs, question.verb) &&
    covers(apiGroups, question.group) &&
    covers(resources, resourcePath(question)) &&
    coversName
  );
}

async function isAllowed(kube: Kube, resourceAttributes: Question): Promise<boolean> {
  const path = `${REVIEWS}/selfsubjectaccessreviews`;
  const review = await retrying(() =>
    kube.json<{ status: { allowed: boolean } }>({ method: 'POST', path, body: { spec: { resourceAttributes } } }),
  );
  return review.status.allowed;
}
