import { changeAndWake } from '../../shared/engine/chain.js';
import { isCordonedByUs } from '../../shared/objects/nodes.js';
import { plural } from '../../shared/reasons/verdict.js';
import { isActive, stands } from '../../shared/workflows/notice.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { aborted } from '../../shared/workflows/request.js';
import { hasEnded, stateOf } from '../../shared/workflows/state.js';
import { nameOf } from '../../shared/workloads/group.js';
import { openSession, type Session, signature } from '../connection.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { conclude, follow } from '../follow.js';
import { findWorkflow } from '../targets.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';
import { print } from '../views/output.js';
import { wrapped } from '../views/text.js';

export async function run(
  [operand = '']: string[],
  options: CommonOptions & StackOptions & { reason?: string },
): Promise<number> {
  const session = await openSession(options);
  const { kube } = session;
  const [found, by] = await Promise.all([findWorkflow(session, operand), signature(kube, options.reason)]);
  const driver = await Driver.start(session);
  const workflow = await changeAndWake(driver.engine, found.id, (newest) => newest && aborted(newest, by, kube.now()));
  const followed = await follow(session, driver, [workflow ?? found]);
  const [ended = found] = followed.workflows;
  const remains = await remainsOf(session, ended);
  conclude(session, followed, { remains });
  if (options.output === 'text') {
    print(options, undefined, (width) => [
      '',
      remains.length > 0 ? 'What remains:' : 'Nothing remains.',
      ...remains.flatMap((text) => wrapped(text, '  ', width)),
    ]);
  }
  if (followed.isInterrupted) return EXIT.interrupted;
  return stateOf(ended) === 'stuck' ? EXIT.stuck : EXIT.done;
}

/** What an abort cannot take back, or must not. */
async function remainsOf({ kube }: Session, workflow: Workflow): Promise<string[]> {
  const { node, status, request } = workflow;
  const isUndone = hasEnded(workflow) && status.state !== 'stuck';
  const present = await kube.get('Node', { name: node.name });
  const cordoned = present?.metadata.uid === node.uid && present.spec.unschedulable ? present : undefined;
  const cause =
    cordoned && isCordonedByUs(cordoned) ? 'presurge could not lift its cordon' : "the cordon is not presurge's";
  const isDoomed = request.notices.some(({ trigger, deadline = 0 }) => trigger !== 'manual' && deadline > kube.now());
  const isScheduled = request.notices.some((notice) => stands(notice, kube.now()) && !isActive(notice, kube.now()));
  const moved = status.moves.filter(({ pods, left }) => pods > left);
  return [
    ...(isUndone ? [] : ['The undo is unfinished, so surges or guards may still stand. Run the abort again.']),
    ...(cordoned ? [`${node.name} stays cordoned, because ${cause}. \`kubectl uncordon\` lifts it.`] : []),
    ...(isDoomed ? ['AWS will still take the machine away, with whatever runs on it.'] : []),
    ...(isScheduled ? ['Its drain before the scheduled maintenance stands. A second abort cancels that too.'] : []),
    ...moved.map((move) => `${nameOf(move)}: ${plural(move.pods - move.left, 'pod')} had already moved.`),
  ];
}
