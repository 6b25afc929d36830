/** Every check, from where an event enters to where it ends. Scripts read these names: never rename one. */
export const CHECKS = [
  'stack',
  'rules',
  'queues',
  'functions',
  'hooks',
  'access-entries',
  'reach',
  'cluster',
  'roles',
  'admission',
  'policy',
  'sweep',
  'drainers',
  'workflows',
] as const;

export type CheckName = (typeof CHECKS)[number];

export interface Result {
  /** `unknown`: the check could not be made, which is no pass. */
  status: 'ok' | 'warning' | 'fault' | 'unknown' | 'skipped';
  message: string;
  fix?: string;
}

export interface Finding extends Result {
  check: CheckName;
}

export function fault(message: string, fix: string): Result {
  return { status: 'fault', message, fix };
}

export function warning(message: string, fix: string): Result {
  return { status: 'warning', message, fix };
}

/** The problems that are there, or else one line that says all is well. */
export function problemsOr(message: string, problems: (Result | false | undefined)[]): Result[] {
  const found = problems.filter((problem) => typeof problem === 'object');
  return found.length > 0 ? found : [{ status: 'ok', message }];
}

export function fails({ status }: Result): boolean {
  return status === 'fault' || status === 'unknown';
}

/** A list that stays short however much is wrong. */
export function some(names: string[], most = 4): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}
