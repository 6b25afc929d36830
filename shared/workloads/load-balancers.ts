import type { Inventory } from '../objects/inventory.js';
import type { Ingress, Pod, Service } from '../objects/types.js';

export type TargetType = 'ip' | 'instance';

const ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer-';
const GATE_PREFIX = 'target-health.';

/** The ways in which AWS load balancers reach the pod. */
export function targetTypesOf(inventory: Inventory, pod: Pod): Set<TargetType> {
  return new Set(inventory.servicesOver(pod).flatMap((service) => targetTypesFor(inventory, service)));
}

export function hasLoadBalancerGate(pod: Pod): boolean {
  return pod.spec.readinessGates?.some(({ conditionType }) => conditionType.startsWith(GATE_PREFIX)) ?? false;
}

/** A binding says what the controller really did. Annotations only say what was asked for. */
function targetTypesFor(inventory: Inventory, service: Service): TargetType[] {
  const { namespace, name } = service.metadata;
  const bindings = inventory.all('TargetGroupBinding', namespace).filter(({ spec }) => spec.serviceRef.name === name);
  if (bindings.length > 0) return bindings.map(({ spec }) => spec.targetType ?? 'instance');
  const ingresses = inventory.all('Ingress', namespace).filter((ingress) => routesTo(ingress, name));
  return [...ownTargetType(service), ...ingresses.flatMap(ingressTargetType)];
}

function ownTargetType({ metadata: { annotations }, spec }: Service): TargetType[] {
  if (spec.type !== 'LoadBalancer') return [];
  const asked = annotations?.[`${ANNOTATION}nlb-target-type`];
  const defaultsToIp =
    annotations?.[`${ANNOTATION}type`] === 'nlb-ip' || spec.loadBalancerClass === 'eks.amazonaws.com/nlb';
  return [asked === 'ip' || (!asked && defaultsToIp) ? 'ip' : 'instance'];
}

function ingressTargetType({ metadata: { annotations }, spec }: Ingress): TargetType[] {
  const asked = annotations?.['alb.ingress.kubernetes.io/target-type'];
  if (asked) return [asked === 'ip' ? 'ip' : 'instance'];
  return (spec.ingressClassName ?? annotations?.['kubernetes.io/ingress.class']) === 'alb' ? ['instance'] : [];
}

function routesTo({ spec }: Ingress, service: string): boolean {
  const backends = (spec.rules ?? []).flatMap((rule) => rule.http?.paths.map(({ backend }) => backend) ?? []);
  return [spec.defaultBackend, ...backends].some((backend) => backend?.service?.name === service);
}
