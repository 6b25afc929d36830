import { describe, expect, it } from 'vitest';
import { MAX_BYTES as MAX_POLICY_BYTES } from '../../shared/policy/documents.js';
import { RECORD_KEY, storedWorkflow } from '../../shared/store/layout.js';
import { decodeMessage, MAX_MESSAGE_LENGTH, messageFor } from '../../shared/workflows/message.js';
import { decodeWorkflow, MAX_HISTORY, type Workflow } from '../../shared/workflows/record.js';
import { replayed } from '../../shared/workflows/request.js';
import { withNotice } from '../../shared/workflows/upkeep.js';
import { announce, pass, runOut } from '../planner/history.js';
import type { Shape } from '../planner/objects.js';
import { World } from '../planner/world.js';

const CONFIG_MAP_BYTES = 1024 * 1024;
const ROOMY = 0.9 * CONFIG_MAP_BYTES;
const PODS = 250;
const SCHEDULER_SAYS = `0/900 nodes are available: 1 Insufficient cpu, ${'1 node(s) had untolerated taint {team: a}, '.repeat(40)}`;

/** A node with 250 workloads, which is its worst case: each pod has a row of its own. */
function fullNode(nameLength: number, shape: Shape = { kind: 'Deployment', places: [0] }) {
  const world = new World([{}], Array(PODS).fill(shape), {
    namespace: 'n'.repeat(63),
    node: (index) => `${index}`.padEnd(nameLength, 'n'),
    // Its ReplicaSet's name is eleven longer.
    app: (index) => `${index}-`.padEnd(Math.min(nameLength, 242), 'w'),
  });
  announce(world, 0, 'planned');
  const workflow = () => [...world.workflows.values()][0];
  const change = (next: Workflow) => world.workflows.set(next.id, next);
  return { world, workflow, change };
}

function storedText(workflow: Workflow): string {
  return storedWorkflow(workflow, 0, 0).data[RECORD_KEY];
}

/** Every replacement stays Pending until the workflow is stuck. Returns the largest size on the way. */
function runToStuck(world: World, workflow: () => Workflow): number {
  let largest = 0;
  for (let round = 0; round === 0 || workflow().status.state !== 'stuck'; round++) {
    expect(round).toBeLessThan(30);
    const { actions, wakeAt } = pass(world);
    world.reap();
    world.reconcile();
    const pending = world.starting().filter(({ status }) => !status.conditions);
    for (const pod of pending)
      pod.status.conditions = [{ type: 'PodScheduled', status: 'False', message: SCHEDULER_SAYS }];
    world.now =
      actions.length + pending.length > 0
        ? world.now + 100
        : Math.max(world.now + 100, Math.min(wakeAt, world.now + 200_000));
    largest = Math.max(largest, Buffer.byteLength(storedText(workflow())));
  }
  return largest;
}

describe('the record of a node with 250 workloads fits its ConfigMap', () => {
  it.for([63, 253])('when names have %i characters, and all stick, are replayed thrice and then move', (length) => {
    const { world, workflow, change } = fullNode(length);
    for (let run = 0; run < 3; run++) {
      expect(runToStuck(world, workflow)).toBeLessThan(ROOMY);
      expect(workflow().status.moves.filter(({ verdict }) => verdict.code === 'no-capacity')).toHaveLength(PODS);
      change(replayed(workflow(), 'x'.repeat(300), world.now));
    }
    runOut(world);
    const text = storedText(workflow());
    expect(Buffer.byteLength(text)).toBeLessThan(ROOMY);
    const { status } = decodeWorkflow(text);
    expect([status.verdict.code, status.moves.length]).toEqual(['drained', PODS]);
    expect(status.history.length).toBeLessThanOrEqual(MAX_HISTORY);
    expect([status.history[0].code, status.history.at(-1)?.code]).toEqual(['started', 'drained']);
  });

  it('beside the largest policy file, when every workload has many unready pods elsewhere', () => {
    const { world, workflow, change } = fullNode(63, { kind: 'Deployment', places: [0, ...Array(60).fill(1)] });
    for (const { pods } of world.apps) for (const pod of pods.slice(1)) pod.status = { phase: 'Pending' };
    const policy = '# padding\n'.repeat(Math.floor(MAX_POLICY_BYTES / 10));
    change({ ...workflow(), request: { ...workflow().request, policy } });
    pass(world);
    pass(world);
    expect(workflow().status.moves.map(({ ailing }) => ailing.length)).toEqual(Array(PODS).fill(60));
    expect(Buffer.byteLength(storedText(workflow()))).toBeLessThan(ROOMY);
  });
});

describe('a workflow that gets notices without end', () => {
  it('keeps a bounded log and list of them, and a step message that opens', () => {
    const [node] = new World([{}], []).nodes;
    let workflow: Workflow | undefined;
    for (let at = 1; at <= 1_000; at++) {
      const hook = {
        group: 'g'.repeat(255),
        name: `${at}`.padEnd(255, 'h'),
        token: 't'.repeat(36),
        heartbeatSeconds: 30,
      };
      workflow = withNotice(
        workflow,
        node,
        { key: `hook:${at}`, trigger: 'terminate-hook', response: 'drain', hook },
        at,
      );
    }
    const { request } = workflow as Workflow;
    expect([request.log.length, request.notices.length, request.notices.at(-1)?.key]).toEqual([
      MAX_HISTORY,
      40,
      'hook:1000',
    ]);
    expect(decodeMessage(JSON.stringify(messageFor(workflow as Workflow, 1)))).toHaveProperty('hooks.length', 40);
  });
});

it('refuses a step message past its limit', () => {
  const message = JSON.stringify({ version: 1, faults: 0, kind: 'tidy' });
  expect(decodeMessage(message.padEnd(MAX_MESSAGE_LENGTH)).kind).toBe('tidy');
  expect(() => decodeMessage(message.padEnd(MAX_MESSAGE_LENGTH + 1))).toThrow('longer than 64 KiB');
});
