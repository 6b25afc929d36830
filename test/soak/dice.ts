import { createHash } from 'node:crypto';

/** Choices that follow from a seed alone. */
export class Dice {
  private rolls = 0;

  constructor(readonly seed: string | number) {}

  /** From `low` up to, but not including, `high`. */
  between(low: number, high: number): number {
    const roll =
      createHash('md5')
        .update(`${this.seed}/${this.rolls++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32;
    return low + Math.floor(roll * (high - low));
  }

  chance(percent: number): boolean {
    return this.between(0, 10_000) < percent * 100;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length)];
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.between(0, rest.length), 1)[0]);
  }
}
