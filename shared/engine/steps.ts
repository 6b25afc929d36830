import { InputError, messageOf } from '../contract/errors.js';
import { MINUTE, SECOND } from '../objects/durations.js';
import { instanceIdOf, isNodeReady } from '../objects/nodes.js';
import { OPEN_RECORDS } from '../store/layout.js';
import { decodeMessage, messageFor, type StepMessage, type WorkflowMessage } from '../workflows/message.js';
import { slackOf } from '../workflows/pace.js';
import type { Workflow } from '../workflows/record.js';
import { isOpen, stateOf } from '../workflows/state.js';
import { backoffMs } from './backoff.js';
import { continueChain, parkOnce } from './chain.js';
import type { Engine } from './engine.js';
import { tendHooks } from './hooks.js';
import { runSlice } from './slice.js';

/** With their backoff, this many faults in a row take about three minutes. */
const MAX_FAULTS = 8;

/** Between tries while another process holds the Lease. It drives every workflow, so these matter only if it dies. */
const BUSY_MS = { deadline: 10 * SECOND, planned: 20 * SECOND };
const HOOK_POLL_MS = 5 * SECOND;

/** The one slice that a batch shares. `open` is what was left to do after it. */
type SliceResult = { ran: false } | { ran: true; open: Workflow[] };

interface Batch {
  engine: Engine;
  slice(): Promise<SliceResult>;
  /** Workflows that a message of this batch has taken on. */
  claimed: Set<string>;
  /** Whether a successor was queued with no delay, to start the next slice. */
  isRelayed: boolean;
}

/** Handles one batch of step messages. Each result is rejected only if its message has to be delivered again. */
export async function handleSteps(engine: Engine, bodies: string[]): Promise<PromiseSettledResult<void>[]> {
  let slice: Promise<SliceResult> | undefined;
  const batch: Batch = { engine, slice: () => (slice ??= sliceFor(engine)), claimed: new Set(), isRelayed: false };
  const results = await Promise.allSettled(bodies.map((body) => handleBody(batch, body)));
  // The sweep would make up for a failure here.
  await slice?.then((result) => relay(batch, result)).catch(() => {});
  return results;
}

async function sliceFor(engine: Engine): Promise<SliceResult> {
  if (!(await runSlice(engine))) return { ran: false };
  // Read after the Lease is let go, so that a workflow whose message found it taken cannot be missed.
  const { workflows } = await engine.records.list(OPEN_RECORDS.selector);
  return { ran: true, open: workflows.filter(isOpen) };
}

/** Other workflows' messages wait some seconds between tries, so work in full swing gets one that does not. */
async function relay({ engine, isRelayed }: Batch, result: SliceResult): Promise<void> {
  const hot = result.ran && !isRelayed && result.open.find((workflow) => slackOf(workflow, engine.kube.now()) === 0);
  if (hot && engine.isDeployed) await continueChain(engine, messageFor(hot, hot.chain.sequence + 1), 0);
}

async function handleBody(batch: Batch, body: string): Promise<void> {
  const { engine } = batch;
  let message: StepMessage | undefined;
  try {
    message = decodeMessage(body);
    if (message.kind === 'tidy') return void (await batch.slice());
    if (message.kind === 'launch') return await awaitLaunch(engine, message);
    message.hooks = await tendHooks(engine, message.hooks, false);
    await handleWorkflow(batch, message);
  } catch (error) {
    if (message && !(error instanceof InputError)) return retryOrPark(engine, message, error);
    engine.telemetry.log('error', `Parking a step message: ${messageOf(error)}`);
    await engine.queue.park(body, messageOf(error));
  }
}

async function handleWorkflow(batch: Batch, message: WorkflowMessage): Promise<void> {
  const { engine, claimed } = batch;
  const { id } = message;
  let workflow = await engine.records.get(id);
  if (!isCurrent(message, workflow) || claimed.has(id)) return;
  claimed.add(id);
  if (isOpen(workflow)) {
    const result = await batch.slice();
    const busyMs =
      message.hooks.length > 0 ? HOOK_POLL_MS : BUSY_MS[message.deadline === undefined ? 'planned' : 'deadline'];
    if (!result.ran) return engine.queue.send([{ message: { ...message, faults: 0 }, delayMs: busyMs }]);
    workflow = result.open.find((each) => each.id === id) ?? (await engine.records.get(id));
  }
  if (isCurrent(message, workflow)) await conclude(batch, workflow, message);
}

/** A successor can arrive before its sender has moved the record on, so a newer number is valid too. */
function isCurrent(message: WorkflowMessage, workflow: Workflow | undefined): workflow is Workflow {
  return workflow?.node.uid === message.node.uid && message.sequence >= workflow.chain.sequence;
}

async function conclude(batch: Batch, workflow: Workflow, previous: WorkflowMessage): Promise<void> {
  const { engine } = batch;
  const now = engine.kube.now();
  const state = stateOf(workflow);
  const next = messageFor(workflow, previous.sequence + 1, previous);
  next.hooks = await tendHooks(engine, next.hooks, state === 'done');
  const delays = next.hooks.length > 0 ? [HOOK_POLL_MS] : [];
  if (isOpen(workflow)) delays.push(slackOf(workflow, now));
  // Nothing is parked while its deadline is open.
  if (state === 'stuck' && now < (next.deadline ?? 0)) delays.push((next.deadline ?? 0) - now);
  if (delays.length > 0) {
    await continueChain(engine, next, Math.min(...delays));
    batch.isRelayed ||= delays.includes(0);
  } else if (state === 'stuck') {
    const { code, message } = workflow.status.verdict;
    await parkOnce(engine, next, `${code}: ${message}`);
  }
}

async function awaitLaunch(engine: Engine, message: Extract<StepMessage, { kind: 'launch' }>): Promise<void> {
  // The hook needs its heartbeats, and its answer in the end, whether or not the cluster can be reached.
  const nodes = await engine.kube.list('Node').then(
    ({ items }) => items,
    () => [],
  );
  const isUp = nodes.some((node) => instanceIdOf(node) === message.hook.instanceId && isNodeReady(node));
  const [hook] = await tendHooks(engine, [message.hook], isUp);
  if (hook) await engine.queue.send([{ message: { ...message, hook }, delayMs: HOOK_POLL_MS }]);
}

async function retryOrPark(engine: Engine, message: StepMessage, error: unknown): Promise<void> {
  const { kube, queue, telemetry } = engine;
  const faults = message.faults + 1;
  const own = message.kind === 'workflow' ? message : undefined;
  const isPressed = own !== undefined && (kube.now() < (own.deadline ?? 0) || own.hooks.length > 0);
  telemetry.log('error', messageOf(error), { workflow: own?.id, node: own?.node.name, faults });
  if (faults >= MAX_FAULTS && !isPressed) {
    const reason = `${faults} faults in a row: ${messageOf(error)}`;
    return own && engine.isDeployed ? parkOnce(engine, own, reason) : queue.park(JSON.stringify(message), reason);
  }
  const delayMs = isPressed ? SECOND : backoffMs(faults, 2 * SECOND, MINUTE);
  // The record says when the retry is due, or the sweep would take it for lost and start the count again.
  if (own && !isPressed) await continueChain(engine, { ...own, faults, sequence: own.sequence + 1 }, delayMs);
  else await queue.send([{ message: { ...message, faults }, delayMs }]);
}
