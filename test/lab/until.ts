import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | 0 | '' | null | undefined;

/** Resolves with the condition's first truthy value. A condition that throws fails at once. */
export async function until<T>(
  condition: () => T | Falsy | Promise<T | Falsy>,
  description: string,
  timeoutMs = 60_000,
): Promise<T> {
  const timedOut = new Error(`Waited ${timeoutMs} ms in vain for: ${description}`);
  const deadline = Date.now() + timeoutMs;
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 150)) {
    const value = await condition();
    if (value) return value;
    if (Date.now() >= deadline) throw timedOut;
    await sleep(pause);
  }
}
