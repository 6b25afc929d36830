export const EXIT = { done: 0, fault: 1, usage: 2, stuck: 3, interrupted: 130 } as const;
