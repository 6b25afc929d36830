import pLimit from 'p-limit';
import { HOME_NAMESPACE } from '../contract/names.js';
import { CLUSTER_PERMISSIONS, HOME_PERMISSIONS, type Permission, resourcePath } from '../install/permissions.js';
import { type Kube, retrying } from './client.js';

interface Question extends Omit<Permission, 'verbs'> {
  verb: string;
  namespace?: string;
}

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
  if (await isAllowed(kube, { group: '*', resource: '*', verb: '*' })) return [];
  const questions = [
    ...CLUSTER_PERMISSIONS,
    ...HOME_PERMISSIONS.map((each) => ({ ...each, namespace: HOME_NAMESPACE })),
  ]
    .flatMap(({ verbs, ...subject }): Question[] => verbs.map((verb) => ({ ...subject, verb })))
    .filter(matters);
  const answers = await pLimit(8).map(questions, (question) => isAllowed(kube, question));
  return questions
    .filter((_, index) => !answers[index])
    .map(
      (question) =>
        `${question.verb} ${resourcePath(question)}${question.namespace ? ` in ${question.namespace}` : ''}`,
    );
}

async function isAllowed(kube: Kube, resourceAttributes: Question): Promise<boolean> {
  const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
  const review = await retrying(() =>
    kube.json<{ status: { allowed: boolean } }>({ method: 'POST', path, body: { spec: { resourceAttributes } } }),
  );
  return review.status.allowed;
}
