import { InputError } from '../../shared/contract/errors.js';
import { changeAll } from '../../shared/engine/chain.js';
import type { Node } from '../../shared/objects/types.js';
import type { Notice } from '../../shared/workflows/notice.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { joined, newWorkflow, underPolicyFile, workflowIdOf } from '../../shared/workflows/request.js';
import { connect, inOrder, openSession, signature } from '../connection.js';
import { Driver } from '../driver.js';
import { EXIT } from '../exit.js';
import { readConfig } from '../files.js';
import { conclude, follow } from '../follow.js';
import { findNodes } from '../targets.js';
import type { CommonOptions, StackOptions } from '../usage/command.js';

interface Options extends CommonOptions, StackOptions {
  selector?: string;
  timeout?: number;
  deadline?: number;
  force?: boolean;
  config?: string;
  reason?: string;
}

export async function run(names: string[], options: Options): Promise<number> {
  const config = await readConfig(options.config);
  const connection = connect(options);
  const { kube, records } = connection;
  const [session, nodes, by] = await inOrder([
    openSession(options, connection),
    findNodes(kube, names, options.selector),
    signature(kube, options.reason),
  ]);
  const { policyError } = session.controls;
  if (policyError && options.deadline === undefined)
    throw new InputError(`${policyError}\nCorrect it first: planned work does not run on an invalid policy.`);
  const driver = await Driver.start(session);
  const notice = noticeFor(options, kube.now());
  const request = (node: Node, before: Workflow | undefined): Workflow => {
    const workflow = joined(before ?? newWorkflow(node, notice.at), node, notice, notice.at, by);
    const byHand = { ...workflow, request: { ...workflow.request, byHand: true } };
    return underPolicyFile(byHand, before, node, config, notice.at);
  };
  const workflows = await changeAll(
    driver.engine,
    nodes.map((node) => [workflowIdOf(node.metadata.uid), (before) => request(node, before)]),
  );
  // Where no sweep runs, nothing else would clear old records away.
  const [followed] = await Promise.all([follow(session, driver, workflows), records.expire().catch(() => {})]);
  const code = conclude(session, followed);
  const isDrained = followed.workflows.every(({ status }) => ['drained', 'machine-gone'].includes(status.verdict.code));
  return code === EXIT.done && !isDrained ? EXIT.stuck : code;
}

function noticeFor({ timeout, deadline, force }: Options, now: number): Notice {
  const notice = { trigger: 'manual', response: 'drain', at: now, timeout, force } as const;
  // A deadline has a key of its own, so that a later drain without one does not cancel it.
  return deadline === undefined
    ? { ...notice, key: 'manual' }
    : { ...notice, key: `manual:${now + deadline}`, deadline: now + deadline };
}
