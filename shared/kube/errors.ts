import { Fault, messageOf } from '../contract/errors.js';

/** The body of a refusal from the API server. */
export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { kind?: string; causes?: { reason?: string; message?: string }[] };
}

const FIXES: Record<number, string> = {
  401: 'The cluster refused the credentials: sign in again, or check the EKS access entry.',
  403: 'Use an identity that has this permission; `presurge install --print` lists all that presurge needs.',
};

export class ApiError extends Fault {
  /** The server's own words, without advice. */
  readonly detail: string;

  constructor(
    readonly status: number,
    readonly body: Status,
  ) {
    const detail = body.message ?? `HTTP ${status}`;
    super([`${detail.replace(/\.$/, '')}.`, FIXES[status]].filter(Boolean).join(' '));
    this.detail = detail;
  }
}

/** No answer came, so a write may or may not have happened. */
export class Unreachable extends Fault {
  constructor(server: string, cause: unknown) {
    const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    super(
      `Cannot reach the cluster at ${server}: ${why}. Check the address, the network and the kubeconfig's context.`,
    );
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function isTransient(error: unknown): boolean {
  return error instanceof Unreachable || (error instanceof ApiError && (error.status === 429 || error.status >= 500));
}

/** For `.catch`: the listed statuses give undefined, and everything else is thrown again. */
export function unless(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
    return undefined;
  };
}
