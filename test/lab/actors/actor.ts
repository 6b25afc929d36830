import { ApiError } from '../api.js';
import type { Lab } from '../lab.js';

export interface Actor {
  /** Throws if the actor met a fault along the way. */
  stop(): Promise<void>;
}

export interface Wakers {
  /** Collections whose every change starts a pass. */
  watch?: string[];
  /** Default 500. */
  everyMs?: number;
}

/** Runs `pass` again and again, never twice at once. A pass that loses a race is simply repeated. */
export async function startActor(
  lab: Lab,
  pass: (stopping: AbortSignal) => Promise<unknown>,
  { watch = [], everyMs = 500 }: Wakers = {},
): Promise<Actor> {
  const stopping = new AbortController();
  let passes: Promise<unknown> = Promise.resolve();
  let queued = false;
  let fault: unknown;
  const note = (error) => {
    if (fault || stopping.signal.aborted || isPassing(error)) return;
    fault = error;
    console.error('A lab actor failed:', error);
  };
  const wake = () => {
    if (queued) return;
    queued = true;
    passes = passes.then(() => {
      queued = false;
      return stopping.signal.aborted || pass(stopping.signal).catch(note);
    });
  };
  const watches = await Promise.all(watch.map((path) => lab.api.watch(path, wake)));
  const timer = setInterval(wake, everyMs).unref();
  return {
    async stop() {
      stopping.abort();
      clearInterval(timer);
      for (const each of watches) each.stop();
      await passes;
      if (fault) throw fault;
    },
  };
}

function isPassing(error): boolean {
  if (error instanceof ApiError) return [404, 409, 429, 503].includes(error.status);
  return ['ECONNREFUSED', 'ECONNRESET', 'EPIPE'].includes(error.code);
}

export function controllerReference({ apiVersion, kind, metadata }): object {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true, blockOwnerDeletion: true };
}
