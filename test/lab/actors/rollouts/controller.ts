import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import type { Lab, Scene } from '../../lab.js';
import { safeEnvironment } from '../../safe-environment.js';
import { Supervisor } from '../../supervisor.js';
import type { Actor } from '../actor.js';
import { installDefinition } from '../crds.js';
import { defineStandInKind, startStandIn } from './stand-in.js';

const { PRESURGE_LAB_ROLLOUTS_CONTROLLER: PROGRAM, PRESURGE_LAB_ROLLOUTS_CRDS: CRDS } = process.env;
const definitions = new WeakMap<Lab, Promise<unknown>>();

/** Call it first thing if an HPA is to scale a Rollout: the controller manager can take 30 s to learn of the kind. */
export async function defineRollouts(lab: Lab): Promise<void> {
  if (!PROGRAM !== !CRDS) {
    throw new Error('Set both PRESURGE_LAB_ROLLOUTS_CONTROLLER and PRESURGE_LAB_ROLLOUTS_CRDS, or neither.');
  }
  if (!definitions.has(lab)) definitions.set(lab, CRDS ? installFolder(lab, CRDS) : defineStandInKind(lab));
  await definitions.get(lab);
}

/** Runs the scene's Rollouts: with Argo's own controller if the environment names one, else with the stand-in. */
export async function startRolloutController(lab: Lab, scene: Scene): Promise<Actor> {
  await defineRollouts(lab);
  return PROGRAM ? startArgo(lab, scene, PROGRAM) : startStandIn(lab, scene);
}

function installFolder(lab: Lab, folder: string): Promise<unknown> {
  const files = readdirSync(folder).filter((name) => name.endsWith('-crd.yaml'));
  return Promise.all(files.map((name) => installDefinition(lab, parse(readFileSync(join(folder, name), 'utf8')))));
}

async function startArgo(lab: Lab, scene: Scene, program: string): Promise<Actor> {
  const supervisor = await Supervisor.start();
  supervisor.run('/usr/bin', 'env', [
    ...Object.entries(safeEnvironment).map((pair) => pair.join('=')),
    program,
    `--kubeconfig=${lab.kubeconfig('admin')}`,
    `--namespace=${scene.namespace}`,
    '--namespaced',
    '--leader-elect=false',
    // Argo would bind these on every interface. Given no valid port, it logs that and runs without them.
    '--metricsPort=-1',
    '--healthzPort=-1',
  ]);
  return {
    async stop() {
      try {
        supervisor.assertRunning('env');
      } finally {
        await supervisor.stop();
      }
    },
  };
}
