/** What people and machines do in the middle of a drain. Each changes what can be promised, and says how. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from '../faults/rig.js';
import type { Run } from '../faults/run.js';
import { setDemand } from '../lab/actors/demand.js';
import { stateChange } from '../lab/aws/events.js';
import { isTerminating, podPath } from '../lab/pods.js';
import { presurge } from '../product/cli.js';
import type { Script } from './script.js';

type Act = (rig: Rig, run: Run, amount: number) => Promise<unknown>;

export const ACTS: Record<NonNullable<Script['meddling']>['what'], Act> = {
  async scale({ lab }, { scene, workloads: [workload] }, amount) {
    const path = `${scene.path('Deployment', workload.name)}/scale`;
    for (;;) {
      const { metadata, spec } = await lab.api.get(path);
      // Writing the value that is there leaves no trace that anyone could honour.
      const replicas = amount === spec.replicas ? amount + 1 : amount;
      const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { replicas } };
      const reply = await lab.api.request(
        'PATCH',
        `${path}?fieldManager=kubectl`,
        patch,
        'application/merge-patch+json',
      );
      if (reply.status === 409) continue;
      return Object.assign(workload, {
        count: replicas,
        floor: Math.min(workload.floor, replicas),
        ceiling: undefined,
      });
    }
  },

  async 'roll out'(_, { scene, workloads: [workload] }) {
    workload.ceiling = undefined;
    await scene.patch('Deployment', workload.name, {
      spec: { template: { metadata: { annotations: { release: '2' } } } },
    });
  },

  async 'delete a pod'({ lab }, { scene, workloads: [workload] }, amount) {
    const pods = (await scene.pods(workload.name)).filter((pod) => !isTerminating(pod));
    workload.floor--;
    await lab.api.delete(podPath(pods[amount % pods.length]));
  },

  async 'delete the workload'({ lab }, { scene, workloads: [workload] }) {
    Object.assign(workload, { count: undefined, floor: 0 });
    await lab.api.delete(scene.path('Deployment', workload.name));
  },

  async 'load changes'({ lab }, { scene, workloads: [workload] }, amount) {
    Object.assign(workload, { count: amount, floor: Math.min(workload.floor, amount), ceiling: undefined });
    await setDemand(lab, scene, workload.name, amount);
  },

  async 'node dies'({ lab, stack }, { scene, nodes: [node] }, amount) {
    node.diedAt = Date.now();
    await lab.kubelets.killNode(node);
    // The event may never come.
    if (amount > 1) await stack.send(stateChange(node.instanceId, 'terminated'));
    await sleep(amount * 300);
    await lab.api.delete(scene.path('Node', node.name));
    await sleep(1_000);
    // As the pod garbage collector would, a minute later.
    for (const pod of await scene.podsOn(node)) await lab.api.delete(podPath(pod), { gracePeriodSeconds: 0 });
  },

  async abort(rig, { nodes: [node] }) {
    const args = ['abort', rig.recordOf(node).id, '--stack', rig.stack.name];
    const command = presurge(rig.lab, args, { user: 'presurge', env: rig.aws.env });
    while (command.child.exitCode === null && !rig.recordOf(node).request.abortedBy) await sleep(50);
    command.child.kill('SIGKILL');
  },
};
