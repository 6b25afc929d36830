const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

let pending: AbortSignal | undefined;

/**
 * Turns the first Ctrl-C into a request to wind down. A second one ends the process at once. One that comes between
 * two stages of a command is there for the next.
 */
export function interruption(): AbortSignal {
  pending ??= listen();
  return pending;
}

/** Lets the stage that follows an interruption, such as an undo, run until it is interrupted itself. */
export function acknowledgeInterruption(): void {
  pending = undefined;
}

function listen(): AbortSignal {
  const controller = new AbortController();
  const onSignal = (): void => {
    for (const name of SIGNALS) process.off(name, onSignal);
    controller.abort();
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  return controller.signal;
}
