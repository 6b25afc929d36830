import * as z from 'zod/mini';
import { MINUTE, SECOND } from '../objects/durations.js';
import { DEFAULT_POLICY } from './defaults.js';
import { editorHints, type Field, list, mapping, nonEmpty, orEmpty, scalar, selector, setting } from './fields.js';
import type { MaintenanceWindow, Override, Policy, WorkloadSettings } from './policy.js';
import * as kinds from './values.js';
import { WEEKDAYS } from './window.js';

const { count, flag, oneOf, SETTING_KINDS, timeout, wait } = kinds;

/** EKS gives up on a node's drain after 15 minutes, so guards must be gone before then. */
const LONGEST_GUARD = 14 * MINUTE;

const ABOUT: Record<keyof WorkloadSettings, string> = {
  method: 'How a replacement is started. evict never starts an extra pod.',
  maxSurge: 'Extra pods at a time. 0 forbids overlap.',
  maxUnavailable: 'Pods down at a time when a workload cannot surge.',
  minPods: 'In planned work a raised count goes up to this, and no eviction without a surge goes below it.',
  surgeTimeout: 'How long a replacement may take to become available.',
  settle: 'The wait between a replacement becoming available and the eviction.',
  jobTimeout: 'How long a running Job may take to finish.',
};

let schema: Field<Policy> | undefined;

/** Built on first use, to keep it out of a function's cold start. */
export function policySchema(): Field<Policy> {
  schema ??= mapping({
    version: setting(kinds.version, DEFAULT_POLICY.version, 'The version of this format.'),
    mode: setting(oneOf(['enforce', 'observe']), DEFAULT_POLICY.mode, 'observe records decisions and changes nothing.'),
    scope: orEmpty(scope(), {}),
    workloads: orEmpty(workloads(), {}),
    overrides: orEmpty(list(override(), 'Settings for some workloads. Later entries win.'), []),
    ceilings: orEmpty(ceilings(), {}),
    drain: orEmpty(drain(), {}),
    nodes: orEmpty(nodes(), {}),
    signals: orEmpty(signals(), {}),
    guards: orEmpty(guards(), {}),
    reclaim: orEmpty(reclaim(), {}),
    records: orEmpty(records(), {}),
  });
  return schema;
}

/** The same schema, for editors. */
export function policyJsonSchema(): object {
  const generated = z.toJSONSchema(policySchema(), {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      const hints = Object.entries(editorHints.get(zodSchema) ?? {}).filter(([, value]) => value !== undefined);
      if (hints.some(([keyword]) => keyword === 'const')) delete jsonSchema.type;
      Object.assign(jsonSchema, Object.fromEntries(hints));
    },
  });
  return { title: 'presurge policy', ...generated };
}

function scope(): Field<Policy['scope']> {
  return mapping({
    namespaces: orEmpty(
      list(scalar(kinds.namespace), 'Only workloads in these are surged or guarded. Empty: all.'),
      [],
    ),
    excludeNamespaces: orEmpty(list(scalar(kinds.namespace), 'Workloads in these are never surged or guarded.'), []),
    nodes: z.optional(selector('Signals for other nodes are ignored.')),
    observeNodes: z.optional(selector('Nodes that are in observe mode whatever mode says.')),
  });
}

type Settings = Required<WorkloadSettings>;

function unset<Name extends keyof Settings>(name: Name): z.ZodMiniOptional<Field<Settings[Name]>> {
  return z.optional(scalar<Settings[Name]>(SETTING_KINDS[name], ABOUT[name]));
}

function preset<Name extends keyof Settings>(name: Name, fallback: Settings[Name]): Field<Settings[Name]> {
  return setting<Settings[Name]>(SETTING_KINDS[name], fallback, ABOUT[name]);
}

function workloads(): Field<WorkloadSettings> {
  const defaults = DEFAULT_POLICY.workloads;
  return mapping({
    method: preset('method', defaults.method),
    maxSurge: unset('maxSurge'),
    maxUnavailable: preset('maxUnavailable', defaults.maxUnavailable),
    minPods: unset('minPods'),
    surgeTimeout: preset('surgeTimeout', defaults.surgeTimeout),
    settle: unset('settle'),
    jobTimeout: preset('jobTimeout', defaults.jobTimeout),
  });
}

function override(): Field<Override> {
  return mapping({
    namespaces: z.optional(nonEmpty(list(scalar(kinds.namespace), 'The namespaces that it applies in. Unset: all.'))),
    selector: z.optional(selector("Matched against the pod's labels. Unset: all.")),
    method: unset('method'),
    maxSurge: unset('maxSurge'),
    maxUnavailable: unset('maxUnavailable'),
    minPods: unset('minPods'),
    surgeTimeout: unset('surgeTimeout'),
    settle: unset('settle'),
    jobTimeout: unset('jobTimeout'),
  });
}

function ceilings(): Field<Policy['ceilings']> {
  const defaults = DEFAULT_POLICY.ceilings;
  return mapping(
    {
      maxSurge: preset('maxSurge', defaults.maxSurge),
      maxUnavailable: preset('maxUnavailable', defaults.maxUnavailable),
      minPods: preset('minPods', defaults.minPods),
      surgeTimeout: preset('surgeTimeout', defaults.surgeTimeout),
      settle: preset('settle', defaults.settle),
      jobTimeout: preset('jobTimeout', defaults.jobTimeout),
    },
    'The most that an annotation may ask for.',
  );
}

function drain(): Field<Policy['drain']> {
  const defaults = DEFAULT_POLICY.drain;
  return mapping({
    timeout: setting(timeout, defaults.timeout, 'When planned work becomes stuck.'),
    deleteAtCutOff: setting(
      flag,
      defaults.deleteAtCutOff,
      'Delete a pod still refused when its machine is about to die.',
    ),
    volumeDetachTimeout: setting(wait, defaults.volumeDetachTimeout, 'How long to wait for volumes to detach.'),
    deregistration: setting(
      wait,
      defaults.deregistration,
      'The wait after a node leaves instance-target load balancers.',
    ),
    settleWithoutGate: setting(
      wait,
      defaults.settleWithoutGate,
      'The settle time for IP targets with no readiness gate.',
    ),
    capacityRetries: setting(
      count(0),
      defaults.capacityRetries,
      'Retries of a workflow that stuck for lack of capacity.',
    ),
  });
}

function nodes(): Field<Policy['nodes']> {
  const defaults = DEFAULT_POLICY.nodes;
  return mapping({
    maxUnavailable: setting(kinds.unavailable, defaults.maxUnavailable, 'Nodes at a time in work without a deadline.'),
    window: z.optional(window()),
  });
}

function window(): Field<MaintenanceWindow> {
  return mapping(
    {
      days: z.prefault(nonEmpty(list(scalar(kinds.weekday), 'The days on which it opens.')), [...WEEKDAYS]),
      start: scalar(kinds.timeOfDay, 'When it opens, as HH:MM.'),
      end: scalar(kinds.timeOfDay, 'When it closes. An end that is not after the start falls on the next day.'),
      timeZone: setting(kinds.timeZone, 'UTC', 'An IANA name, such as Europe/Berlin.'),
    },
    'When work without a deadline may start.',
  );
}

function signals(): Field<Policy['signals']> {
  const defaults = DEFAULT_POLICY.signals;
  const responses = oneOf(['protect', 'drain', 'ignore']);
  return mapping({
    rebalance: setting(responses, defaults.rebalance, 'The response to a rebalance recommendation.'),
    protectFor: setting(timeout, defaults.protectFor, 'How long a node stays protected if no warning follows.'),
    terminateTimeout: setting(timeout, defaults.terminateTimeout, 'How long a terminate hook is held.'),
    launchTimeout: setting(timeout, defaults.launchTimeout, 'How long a launch hook waits for its node.'),
    healthLead: setting(wait, defaults.healthLead, 'How long before an AWS Health change the node is drained.'),
    assist: setting(flag, defaults.assist, "Surge what a budget blocks in someone else's drain."),
    assistTimeout: setting(timeout, defaults.assistTimeout, 'How long such a surge stays.'),
    karpenterDrift: setting(flag, defaults.karpenterDrift, 'Drain drifted nodes that a budget keeps from Karpenter.'),
  });
}

function guards(): Field<Policy['guards']> {
  const defaults = DEFAULT_POLICY.guards;
  return mapping({
    enabled: setting(flag, defaults.enabled, 'Set temporary budgets where a second drainer is expected.'),
    limit: setting(kinds.duration(SECOND, LONGEST_GUARD), defaults.limit, 'The longest they hold it up; at most 14m.'),
    capacityWait: setting(wait, defaults.capacityWait, 'The longest they hold it up while replacements have no room.'),
  });
}

function reclaim(): Field<Policy['reclaim']> {
  const defaults = DEFAULT_POLICY.reclaim;
  return mapping({
    enabled: setting(flag, defaults.enabled, 'Let the sweep drain underused nodes whose pods fit elsewhere.'),
    threshold: setting(kinds.fraction, defaults.threshold, 'Nodes below this utilisation are underused.'),
    maxNodes: setting(count(1), defaults.maxNodes, 'Nodes reclaimed at a time.'),
    removalTimeout: setting(timeout, defaults.removalTimeout, 'How long a drained node waits for its autoscaler.'),
    cooldown: setting(wait, defaults.cooldown, 'How long a node that nobody removed is left alone.'),
  });
}

function records(): Field<Policy['records']> {
  return mapping({
    retention: setting(
      timeout,
      DEFAULT_POLICY.records.retention,
      'How long the record of a finished workflow is kept.',
    ),
  });
}
