import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseEvent } from '../../shared/notices/parse.js';
import { DEFAULT_POLICY } from '../../shared/policy/defaults.js';
import { intentOf } from '../../shared/workflows/intent.js';
import { aborted, joined, newWorkflow } from '../../shared/workflows/request.js';
import { afterSignal } from '../../shared/workflows/signals.js';
import { keptUp, withNotice } from '../../shared/workflows/upkeep.js';

const FOLDER = 'test/fixtures/events';
const SENT = Date.parse('2027-01-05T09:30:01Z');
const MINUTE = 60_000;

const nodeOf = (instanceId: string): any => ({
  metadata: { name: 'node', uid: '00000000-0000-4000-8000-000000000000' },
  spec: { providerID: `aws:///eu-west-1a/${instanceId}` },
  status: { conditions: [{ type: 'Ready', status: 'True' }] },
});

function signalsOf(name: string): any[] {
  const parsed = parseEvent(readFileSync(`${FOLDER}/${name}.json`, 'utf8'));
  return 'signals' in parsed ? parsed.signals : [];
}

const take = (workflow: any, signal: any, now = SENT): any =>
  afterSignal(workflow, { signal, node: nodeOf(signal.instanceId), policy: DEFAULT_POLICY, now });

const ended = (workflow: any, status: object): any => ({
  ...workflow,
  status: { ...workflow.status, revision: workflow.request.revision, endedAt: 2, ...status },
});

/** What a node with no workflow gets from each of the sample's signals. */
function responseTo(name: string): string {
  const responses = signalsOf(name).map((signal) => {
    if (signal.kind === 'nodegroup-update') return 'follow the update';
    if (signal.inService === false) return 'nothing to drain';
    const workflow = take(undefined, signal);
    if (typeof workflow === 'string') return 'nothing';
    const [{ response, deadline, startAt, withdrawnAt }] = workflow.request.notices;
    if (withdrawnAt) return 'cancel';
    if (startAt) return `${response} from ${new Date(startAt).toISOString().slice(0, 16)}`;
    return deadline ? `${response} within ${Math.round((deadline - SENT) / MINUTE) + 0} min` : response;
  });
  return responses.join(', ') || 'nothing';
}

const LATER = 'drain from 2027-01-18T02:00';
const RESPONSES = {
  'asg-instance-refresh-checkpoint': 'nothing',
  'asg-instance-refresh-started': 'nothing',
  'asg-terminate-direct-sqs': 'drain within 15 min',
  'asg-terminate-eks-owned-hook': 'drain within 15 min',
  'asg-terminate-eventbridge': 'drain within 15 min',
  'asg-terminate-from-warm-pool': 'nothing to drain',
  'asg-terminate-sns-wrapped': 'drain within 15 min',
  'asg-terminate-to-warm-pool': 'drain within 15 min',
  'asg-test-notification': 'nothing',
  'asg-test-notification-sns-wrapped': 'nothing',
  'ec2-capacity-block-expiration': 'nothing',
  'ec2-capacity-reservation-interruption': 'drain within 2 min',
  'ec2-rebalance-recommendation': 'protect',
  'ec2-spot-interruption': 'drain within 2 min',
  'ec2-spot-interruption-hibernate': 'drain within 0 min',
  'ec2-state-change': 'nothing',
  'eks-cloudtrail-update-nodegroup-config': 'nothing',
  'eks-cloudtrail-update-nodegroup-version': 'follow the update',
  'eks-cloudtrail-update-nodegroup-version-rejected': 'nothing',
  'eks-native-managed-update-started-partial': 'nothing',
  'health-backup-region-copy': LATER,
  'health-network-maintenance': LATER,
  'health-reboot-multi-entity-page1': `${LATER}, ${LATER}, cancel`,
  'health-reboot-multi-entity-page2': LATER,
  'health-retirement': LATER,
  'health-retirement-arn-entity-no-resources': LATER,
  'health-retirement-closed': 'cancel',
  'lambda-sqs-batch-wrapper': 'drain within 2 min',
};

it('every sample gets the right response', () => {
  const names = readdirSync(FOLDER).map((file) => file.replace(/\.json$/, ''));
  expect(Object.fromEntries(names.map((name) => [name, responseTo(name)]))).toEqual(RESPONSES);
});

describe('several signals for one instance', () => {
  const names = [
    'ec2-rebalance-recommendation',
    'asg-terminate-eventbridge',
    'ec2-spot-interruption',
    'health-retirement',
  ];
  const signals = names.flatMap(signalsOf);
  const orders = (rest: any[]): any[][] =>
    rest.length === 0
      ? [[]]
      : rest.flatMap((first) => orders(rest.filter((each) => each !== first)).map((tail) => [first, ...tail]));

  it('give the strongest response under the earliest deadline, in any order and however often', () => {
    for (const order of orders(signals)) {
      const workflow = [...order, ...order].reduce((before, signal) => take(before, signal), undefined);
      expect(workflow.request.revision).toBe(4);
      expect(intentOf(workflow, nodeOf('i-0'), SENT)).toMatchObject({
        trigger: 'spot',
        response: 'drain',
        deadline: SENT + 119_000,
        noticeMs: 120_000,
      });
    }
  });

  it('are not revived by a late copy after an abort', () => {
    const stopped = aborted(
      signals.reduce((before, signal) => take(before, signal), undefined),
      'someone',
      SENT,
    );
    for (const signal of signals) expect(take(stopped, signal, SENT + 1_000)).toBe(stopped);
  });

  it('do not carry out a drain that was once tried in observe mode', () => {
    const node = nodeOf('i-0a1b2c3d4e5f60001');
    const tried = joined(
      newWorkflow(node, 0),
      node,
      { key: 'manual', trigger: 'manual', response: 'drain', at: 1, force: true },
      1,
    );
    const observed = ended(tried, { state: 'done', verdict: { code: 'observed', message: '' } });
    expect(intentOf(take(observed, signals[0]), node, SENT)).toMatchObject({ response: 'protect', force: false });
  });

  it('keep a deadline void that the node outlived, even if it stops being Ready later', () => {
    const warned = take(undefined, signals[2]);
    const silent = { ...nodeOf('i-0'), status: {} };
    expect(intentOf(warned, silent, SENT + 60 * MINUTE)?.deadline).toBe(signals[2].deadline);
    expect(
      intentOf(ended(warned, { outlived: signals[2].deadline }), silent, SENT + 60 * MINUTE)?.deadline,
    ).toBeUndefined();
  });

  it('leave a workflow stuck that never got to cordon its node', () => {
    const stuck = ended(take(undefined, signals[2]), { state: 'stuck', response: 'drain' });
    const survey = { policy: DEFAULT_POLICY, lastJoinedAt: 0, readAt: SENT, now: SENT };
    expect(keptUp(stuck, nodeOf('i-0'), survey)).toBe(stuck);
  });

  it('do not let the sweep overrule an abort, whatever came in between', () => {
    const node = nodeOf('i-0');
    const upgrade = { key: 'upgrade:1', trigger: 'upgrade', response: 'drain' } as const;
    const stopped = aborted(withNotice(undefined, node, upgrade, 1), 'someone', 2);
    const assisted = withNotice(stopped, node, { key: 'cordon:', trigger: 'cordon', response: 'assist' }, 3);
    expect(withNotice(assisted, node, upgrade, 4)).toBe(assisted);
  });

  it('stay cancelled when the closing of a scheduled change overtakes its announcement', () => {
    const [[announced], [closed]] = ['health-retirement', 'health-retirement-closed'].map(signalsOf);
    const cancelled = take(undefined, closed, closed.at);
    expect(take(cancelled, announced, closed.at)).toBe(cancelled);
  });

  it('do not take a living node for dead on a late state change', () => {
    const draining = take(undefined, signalsOf('asg-terminate-eventbridge')[0]);
    expect(take(draining, signalsOf('ec2-state-change')[0], SENT + 5 * MINUTE)).toBe(
      'it is late and the node is Ready',
    );
  });
});
