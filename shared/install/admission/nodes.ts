import { CORDON_MARK, EXCLUDE_LABEL, EXCLUDED_BY_US, LEAVING_TAINT, WORKFLOW_MARK } from '../../contract/names.js';
import { anyOf, field, literal, oldAndNew } from './cel.js';
import type { Check, Confinement } from './confinement.js';
import { pinnedExcept } from './pins.js';

const OUR_TAINT = literal(LEAVING_TAINT);
const OUR_EXCLUSION = `[${literal(EXCLUDED_BY_US)}]`;

const variables = {
  ...oldAndNew('Cordon', (root) => field(root, 'spec.unschedulable', 'false')),
  ...oldAndNew('Mark', (root) => `${literal(CORDON_MARK)} in ${field(root, 'metadata.annotations', '{}')}`),
  ...oldAndNew('Taints', (root) => field(root, 'spec.taints', '[]')),
  // A list of none or one, because an empty value is an exclusion too.
  ...oldAndNew('Exclusion', (root) => {
    const label = `${root}.metadata.?labels[?${literal(EXCLUDE_LABEL)}]`;
    return `${label}.hasValue() ? [${label}.value()] : []`;
  }),
  cordons: '!variables.oldCordon && variables.newCordon',
};

const checks: Check[] = [
  {
    expression: '!variables.cordons || variables.newMark',
    message: `presurge may cordon a node only together with the annotation ${CORDON_MARK}`,
  },
  {
    expression: '!variables.newMark || variables.oldMark || variables.cordons',
    message: `presurge may add ${CORDON_MARK} only as it cordons the node`,
  },
  {
    expression: '!variables.oldCordon || variables.newCordon || variables.oldMark',
    message: 'presurge may lift only its own cordon',
  },
  {
    expression: `sets.equivalent(${othersIn('variables.oldTaints')}, ${othersIn('variables.newTaints')})`,
    message: `presurge may change no taint except ${LEAVING_TAINT}`,
  },
  {
    expression:
      "variables.newTaints.all(taint, taint.effect in ['NoSchedule', 'PreferNoSchedule'] || taint in variables.oldTaints)",
    message: 'presurge may taint a node only with NoSchedule or PreferNoSchedule',
  },
  {
    expression: anyOf(
      'variables.oldExclusion == variables.newExclusion',
      `variables.oldExclusion + variables.newExclusion == ${OUR_EXCLUSION}`,
    ),
    message: `presurge may add or remove ${EXCLUDE_LABEL} only with the value ${EXCLUDED_BY_US}`,
  },
];

export const NODES: Confinement = {
  name: 'nodes',
  kinds: ['Node'],
  operations: ['UPDATE'],
  ...pinnedExcept(
    {
      'metadata.annotations': [WORKFLOW_MARK, CORDON_MARK],
      'metadata.labels': [EXCLUDE_LABEL],
      spec: ['unschedulable', 'taints'],
    },
    { variables, checks },
  ),
};

function othersIn(taints: string): string {
  return `${taints}.filter(taint, taint.key != ${OUR_TAINT})`;
}
