import { HANDOVER_MARK } from '../../contract/names.js';
import type { Kind } from '../../objects/kinds.js';
import { allOf, anyOf, field, isController, literal, oldAndNew, refersToOneOf } from './cel.js';
import type { Check, Confinement } from './confinement.js';
import { pinnedExcept } from './pins.js';

const PARENTS: Kind[] = ['Deployment', 'Rollout'];
const NO_FORCE = 'presurge must give a running pod a grace period of at least 1 second';

const variables = {
  ...oldAndNew('Controller', (root) => `${ownersOf(root)}.filter(owner, ${isController('owner')})`),
  ...oldAndNew('Others', (root) => `${ownersOf(root)}.filter(owner, !${isController('owner')})`),
  keepsController: 'variables.oldController == variables.newController',
  handsOver: allOf(isMarkedReplicaSet('variables.oldController', 'object'), isParent('variables.newController')),
  handsBack: allOf(
    isMarkedReplicaSet('variables.newController', 'oldObject'),
    `!(${literal(HANDOVER_MARK)} in variables.newAnnotations)`,
    anyOf(isParent('variables.oldController'), 'variables.keepsController'),
  ),
};

const checks: Check[] = [
  {
    expression: 'sets.equivalent(variables.oldOthers, variables.newOthers)',
    message: "presurge may change no owner reference except the controller's",
  },
  {
    expression: anyOf(
      'variables.keepsController && variables.oldAnnotations == variables.newAnnotations',
      'variables.handsOver',
      'variables.handsBack',
    ),
    message: `presurge may only hand a pod from the ReplicaSet named in ${HANDOVER_MARK} to a Deployment or Rollout, and back`,
  },
];

export const HANDOVERS: Confinement = {
  name: 'handovers',
  kinds: ['Pod'],
  operations: ['UPDATE'],
  ...pinnedExcept({ metadata: ['ownerReferences'], 'metadata.annotations': [HANDOVER_MARK] }, { variables, checks }),
};

export const EVICTIONS: Confinement = {
  name: 'evictions',
  kinds: ['Pod'],
  subresource: 'eviction',
  operations: ['CREATE'],
  checks: [{ expression: `${field('object', 'deleteOptions.gracePeriodSeconds', '1')} >= 1`, message: NO_FORCE }],
};

export const DELETIONS: Confinement = {
  name: 'deletions',
  kinds: ['Pod'],
  operations: ['DELETE'],
  checks: [
    {
      // In the last three cases the API server itself puts a zero in the options, before admission.
      expression: anyOf(
        `${field('request', 'options.gracePeriodSeconds', '1')} >= 1`,
        '!has(oldObject.spec.nodeName)',
        `${field('oldObject', 'status.phase', "''")} in ['Succeeded', 'Failed']`,
        `${field('oldObject', 'spec.terminationGracePeriodSeconds', '1')} == 0`,
      ),
      message: NO_FORCE,
    },
  ],
};

function ownersOf(root: string): string {
  return field(root, 'metadata.ownerReferences', '[]');
}

function isParent(controller: string): string {
  return `${controller}.exists(owner, ${refersToOneOf('owner', PARENTS)})`;
}

/** Whether the controller is the ReplicaSet that the mark on `root` names. */
function isMarkedReplicaSet(controller: string, root: string): string {
  const mark = `${root}.metadata.?annotations[?${literal(HANDOVER_MARK)}].orValue('')`;
  const isNamed = `${mark} == owner.name + '/' + owner.uid`;
  return `${controller}.exists(owner, ${allOf(refersToOneOf('owner', ['ReplicaSet']), isNamed)})`;
}
