/** Runs a scenario through the deployed stack, killing the worker at chosen writes. */
import { until } from '../lab/until.js';
import { brokenPromises, hasEnded } from './promises.js';
import type { ApiRequest, Meddling } from './proxy.js';
import type { Rig } from './rig.js';
import { eventFor, SCENARIOS, type ScenarioName, type Staged } from './scenarios.js';

/** `before`: the write never arrives. `after`: it is carried out, and its reply is lost. */
export type Moment = 'before' | 'after';

export interface Crash {
  moment: Moment;
  /** Given a write's name and its number among those of that name, from 1. */
  at(write: string, nth: number): boolean;
  waitOutLease?: boolean;
}

export interface Outcome {
  /** Every write that was attempted, and those at which a worker was killed. */
  writes: string[];
  crashes: string[];
  broken: string[];
}

export async function runCrashing(rig: Rig, name: ScenarioName, crash?: Crash): Promise<Outcome> {
  const scene = await rig.lab.scene();
  await scene.node('b');
  const staged: Staged = await SCENARIOS[name].stage(rig, scene);
  const run = { scene, observer: await scene.observe(), nodes: [staged.node], workloads: staged.workloads };
  const { writes, crashes } = arm(rig, crash);
  try {
    await rig.stack.send(eventFor(staged));
    // No sweep runs: a crash alone must not need one.
    await until(() => hasEnded(rig, run), `the ${name} workflow to end`, 80_000).catch(() => {});
    await rig.stack.idle(20_000);
    const broken = [...(await brokenPromises(rig, run)), ...((await staged.check?.()) ?? [])];
    const parked = await rig.stack.queue('deadLetter').messages();
    return { writes, crashes, broken: [...broken, ...parked.map(({ body }) => `parked: ${body}`)] };
  } finally {
    rig.proxy.rule = undefined;
    rig.awsRule = undefined;
    await rig.stack.queue('deadLetter').call('PurgeQueue');
    await staged.stop?.();
  }
}

function arm(rig: Rig, crash: Crash | undefined): Pick<Outcome, 'writes' | 'crashes'> {
  const writes: string[] = [];
  const crashes: string[] = [];
  const dying = new Set<string>();
  const meddle = (caller: string, what: string): Meddling | undefined => {
    // Whatever else the worker has on its way dies with it.
    if (dying.has(caller)) return { before: () => 'drop' };
    const write = `${caller} ${what}`;
    writes.push(write);
    if (!crash?.at(write, writes.filter((other) => other === write).length)) return undefined;
    dying.add(caller);
    const kill = async (): Promise<'drop'> => {
      crashes.push(write);
      await rig.kill(caller, crash);
      dying.delete(caller);
      return 'drop';
    };
    return { [crash.moment]: kill };
  };
  rig.awsRule = meddle;
  rig.proxy.rule = (request) => (request.method === 'GET' ? undefined : meddle(rig.callerOf(request), nameOf(request)));
  return { writes, crashes };
}

/** The order of writes varies from run to run, so each is known by what it does. */
function nameOf({ method, resource, name, body }: ApiRequest): string {
  if (resource === 'leases') return body.spec.holderIdentity ? 'takes the Lease' : 'lets the Lease go';
  if (name?.startsWith('wf-')) return `records ${JSON.parse(body.data['record.json']).status.state}`;
  if (name?.startsWith('surge-')) return method === 'DELETE' ? 'forgets the surge' : 'records the surge';
  if (Array.isArray(body)) return `disowns ${resource}`;
  if (body?.spec?.minReplicas) return `sets the floor to ${body.spec.minReplicas}`;
  if (body?.spec?.replicas) return `raises or restores ${resource.split('/')[0]} to ${body.spec.replicas}`;
  if (resource === 'pods' && method === 'PATCH') return 'hands over';
  return resource === 'pods/eviction' ? 'evicts' : `${method} ${resource}`;
}
