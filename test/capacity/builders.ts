export const HOSTNAME = 'kubernetes.io/hostname';

export function node(name, { cpu = '4', labels = {}, spec = {}, allocatable = {}, ready = true } = {}): any {
  const resources = { cpu, memory: '16Gi', pods: '110', ...allocatable };
  return {
    metadata: { name, uid: name, labels: { [HOSTNAME]: name, ...labels } },
    spec,
    status: {
      capacity: resources,
      allocatable: resources,
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    },
  };
}

export function container(cpu, more = {}): any {
  return { name: 'main', image: 'app:1', resources: { requests: { cpu } }, ...more };
}

let serial = 0;

export function pod(nodeName, { app = 'web', cpu = '1', metadata = {}, status = {}, ...spec }: any = {}): any {
  const name = `${app}-${++serial}`;
  return {
    metadata: { name, uid: name, namespace: 'shop', labels: { app }, ...metadata },
    spec: { nodeName, containers: [container(cpu)], ...spec },
    status: { phase: 'Running', ...status },
  };
}

export function affinity(kind, app, topologyKey = HOSTNAME, more = {}): any {
  const term = { labelSelector: { matchLabels: { app } }, topologyKey, ...more };
  return { affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
}

export function spread(app, topologyKey, more = {}): any {
  const constraint = {
    maxSkew: 1,
    topologyKey,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: { app } },
  };
  return { topologySpreadConstraints: [{ ...constraint, ...more }] };
}

export function nodeAffinity(...nodeSelectorTerms): any {
  return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
}
