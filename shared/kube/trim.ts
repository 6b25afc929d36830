import type { Kind, Objects } from '../objects/kinds.js';
import type { Deployment, Node, Pod } from '../objects/types.js';

type Container = Pod['spec']['containers'][number];

/** Drops the bulk that no decision reads, environment variables above all. Trimmed objects are never written back. */
export function trim<K extends Kind>(kind: K, object: Objects[K]): Objects[K] {
  if (kind === 'Pod') trimPod(object as Pod);
  if (kind === 'Node') Object.assign((object as Node).status ?? {}, { images: undefined });
  if (kind === 'Deployment' || kind === 'ReplicaSet' || kind === 'StatefulSet') {
    (object as Deployment).spec.template.spec = undefined;
  }
  return object;
}

function trimPod(pod: Pod): void {
  pod.metadata.managedFields = undefined;
  pod.spec.containers = pod.spec.containers.map(trimContainer);
  pod.spec.initContainers = pod.spec.initContainers?.map(trimContainer);
  pod.spec.volumes = pod.spec.volumes?.filter((volume) => !volume.projected && !volume.configMap && !volume.secret);
}

function trimContainer({ name, resources, ports, restartPolicy }: Container): Container {
  return { name, resources, ports, restartPolicy };
}
