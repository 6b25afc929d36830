import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseEvent } from '../../shared/notices/parse.js';
import { DEFAULT_POLICY } from '../../shared/policy/defaults.js';
import { intentOf } from '../../shared/workflows/intent.js';
import { aborted } from '../../shared/workflows/request.js';
import { afterSignal } from '../../shared/workflows/signals.js';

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
