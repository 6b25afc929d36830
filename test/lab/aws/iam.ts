/** Evaluates identity policies. Whatever it cannot judge counts against the call. */
import type { Call } from './aws.js';
import type { Resources } from './resources.js';

export function statementsOf(resources: Resources, roleArn: string): any[] {
  const role = resources.ofType('AWS::IAM::Role').find(({ arn }) => arn === roleArn);
  const attached = [...resources.ofType('AWS::IAM::Policy'), ...resources.ofType('AWS::IAM::ManagedPolicy')]
    .map(({ properties }) => properties)
    .filter(({ Roles }) => Roles?.includes(role?.name));
  return [...(role?.properties.Policies ?? []), ...attached].flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
}

export function allows(statements: any[], call: Pick<Call, 'action' | 'resource' | 'region'>): boolean {
  const relevant = statements.filter(({ Effect, Action, Resource }) => {
    const unstated = Effect === 'Deny' ? '*' : [];
    return matches(Action ?? unstated, call.action, 'i') && matches(Resource ?? unstated, call.resource);
  });
  return (
    relevant.every(({ Effect }) => Effect === 'Allow') &&
    relevant.some(({ Condition }) => holds(Condition, call.region))
  );
}

function holds(condition: Record<string, object> | undefined, region: string): boolean {
  return Object.entries(condition ?? {}).every(([operator, tests]) =>
    Object.entries(tests).every(
      ([key, values]) =>
        operator === 'StringEquals' && key === 'aws:RequestedRegion' && [values].flat().includes(region),
    ),
  );
}

function matches(patterns: string | string[], value: string, flags = ''): boolean {
  return [patterns].flat().some((pattern) => {
    const source = pattern
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*');
    return new RegExp(`^${source}$`, flags).test(value);
  });
}
