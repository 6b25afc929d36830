export function apart(app: string, topologyKey = 'kubernetes.io/hostname') {
  const term = { topologyKey, labelSelector: { matchLabels: { app } } };
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
}

export function spread(app: string) {
  const constraint = { maxSkew: 1, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'DoNotSchedule' };
  return { topologySpreadConstraints: [{ ...constraint, labelSelector: { matchLabels: { app } } }] };
}

export const SCRATCH = { volumes: [{ name: 'cache', emptyDir: {} }] };
